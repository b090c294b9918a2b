"""An embedder for any model that sentence-transformers loads, on a GPU where there is one.

It needs the extra `sentence-transformers`.
"""

import gc
import os
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import PartError
from stackroom.models import model_cache
from stackroom.system import locations, programs

_SHORTEST_TEXT_TO_SPLIT = 16


class TorchEmbedder:
    def __init__(self, model: str, query_prefix: str | None, passage_prefix: str | None) -> None:
        if not find_spec("sentence_transformers"):
            command = programs.install_command("sentence-transformers")
            raise PartError(f"it needs an extra: run `{command}`")
        if not model_cache.is_prepared(model):
            raise PartError(
                f"the model is not on this machine; run `stackroom models fetch {model}`"
            )
        self._folder = model_cache.torch_folder(model)
        usual = model_cache.usual_prefixes(model)
        self._query_prompt = _prompt(query_prefix, usual.query)
        self._passage_prompt = _prompt(passage_prefix, usual.passage)

        weight_files = self._folder.glob("*.safetensors")
        weight_sizes = sorted((file.name, file.stat().st_size) for file in weight_files)
        key = locations.key(model, weight_sizes, self._query_prompt, self._passage_prompt)
        self.name = f"torch-{key}"

        self._loaded: Any = None
        self._lock = threading.Lock()  # the model's tokenizer is not safe to share between threads

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A text that is too long for the model gets the sum of the vectors of its pieces."""
        pieces: list[str] = []
        first_piece_of_each_text = []
        with self._lock:
            model = self._model()
            for text in texts:
                first_piece_of_each_text.append(len(pieces))
                pieces += self._pieces_that_fit(model, text)
            vectors = model.encode_document(
                pieces,
                prompt=self._passage_prompt,
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        sums = np.add.reduceat(vectors, first_piece_of_each_text)
        return np.asarray(sums, np.float32)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        with self._lock:
            model = self._model()
            vector = model.encode_query(text, prompt=self._query_prompt, show_progress_bar=False)
        return np.asarray(vector)

    def close(self) -> None:
        """Unloads the model. A later call loads it again."""
        if self._loaded is not None:
            self._loaded = None
            gc.collect()  # the model's parts refer to each other, and would keep its weights mapped

    def _model(self) -> Any:
        model = self._loaded
        if model is None:
            os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
            from sentence_transformers import SentenceTransformer

            model = SentenceTransformer(str(self._folder), local_files_only=True)
            self._loaded = model
        return model

    def _pieces_that_fit(self, model: Any, text: str) -> list[str]:
        """Halves the text until each piece fits, since the library would cut a long one short."""
        if len(text) < _SHORTEST_TEXT_TO_SPLIT or not model.max_seq_length:
            return [text]
        prompt = self._passage_prompt or ""
        tokens = model.tokenizer.encode(prompt + text, verbose=False)
        if len(tokens) <= model.max_seq_length:
            return [text]
        middle = len(text) // 2
        first_half = self._pieces_that_fit(model, text[:middle])
        second_half = self._pieces_that_fit(model, text[middle:])
        return first_half + second_half


def _prompt(chosen_prefix: str | None, usual_prefix: str) -> str | None:
    """The prompt to pass to the library. None lets it use the one that the model declares."""
    if chosen_prefix is not None:
        return chosen_prefix
    return usual_prefix or None
