"""Any model that sentence-transformers loads, on a GPU where there is one. It needs the extra of that name."""

import os
import threading
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stackroom import locations
from stackroom.errors import PartError
from stackroom.models import model_cache


class TorchEmbedder:
    def __init__(self, model: str, query_prefix: str | None, passage_prefix: str | None) -> None:
        if not find_spec("sentence_transformers"):
            raise PartError(
                "it needs an extra: run `pip install '.[sentence-transformers]'` in Stackroom's checkout"
            )
        self._folder = model_cache.torch_folder(model)
        if not model_cache.is_prepared(model):
            raise PartError(
                f"the model is not on this machine; run `stackroom models fetch {model}`"
            )
        usual = model_cache.usual_prefixes(model)
        self._query_prefix = (usual[0] or None) if query_prefix is None else query_prefix
        self._passage_prefix = (usual[1] or None) if passage_prefix is None else passage_prefix
        weights = sorted(
            (file.name, file.stat().st_size) for file in Path(self._folder).glob("*.safetensors")
        )
        self.name = (
            f"torch-{locations.key(model, weights, self._query_prefix, self._passage_prefix)}"
        )
        self._lock = threading.Lock()  # its tokenizer is not safe to share

    @cached_property
    def _model(self) -> Any:
        os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(str(self._folder), local_files_only=True)

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with self._lock:
            pieces = [self._fitting(text) for text in texts]
            flat = [piece for some in pieces for piece in some]
            vectors = self._model.encode_document(
                flat,
                prompt=self._passage_prefix,
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        return np.asarray(
            np.add.reduceat(vectors, np.cumsum([0, *map(len, pieces[:-1])])), np.float32
        )

    def embed_query(self, text: str) -> NDArray[np.float32]:
        with self._lock:
            return np.asarray(
                self._model.encode_query(text, prompt=self._query_prefix, show_progress_bar=False)
            )

    def _fitting(self, text: str) -> list[str]:
        """The library would cut a long text short, so it is halved until it fits."""
        tokens = self._model.tokenizer.encode(f"{self._passage_prefix or ''}{text}", verbose=False)
        if len(text) < 16 or len(tokens) <= (self._model.max_seq_length or len(tokens)):
            return [text]
        return [*self._fitting(text[: len(text) // 2]), *self._fitting(text[len(text) // 2 :])]
