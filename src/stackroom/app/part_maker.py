"""Makes the parts that the settings name: readers, chunker, embedder, reranker and backend."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Protocol, TypeVar

from stackroom import plugins
from stackroom.backends import remote
from stackroom.backends.chroma import ChromaBackend
from stackroom.backends.embedded import EmbeddedBackend
from stackroom.backends.memory import MemoryBackend
from stackroom.backends.qdrant import QdrantBackend
from stackroom.chunking.structure import StructureChunker
from stackroom.chunking.window import WindowChunker
from stackroom.errors import PartError
from stackroom.models import model_cache
from stackroom.models.hashing import HashingEmbedder
from stackroom.models.model_process import ModelProcess
from stackroom.models.onnx_models import (
    CharacterTokenizer,
    CrossEncoder,
    ModelTokenizer,
    OnnxEmbedder,
)
from stackroom.models.served.embedder import ServedEmbedder
from stackroom.models.served.reranker import ServedReranker
from stackroom.models.served.tokenizer import ServedTokenizer
from stackroom.models.spec import PreparedModel
from stackroom.models.torch_embedder import TorchEmbedder
from stackroom.net.endpoint import Endpoint, bearer, openai_base
from stackroom.parts import Chunker, Embedder, Reranker, Tokenizer
from stackroom.readers.parser import CustomReader
from stackroom.seal import policy, porter
from stackroom.seal.errands import connecting
from stackroom.settings import (
    DEFAULT_EMBEDDER,
    ENGLISH_EMBEDDER,
    TORCH,
    Settings,
    local_model,
    named_plugins,
)
from stackroom.storage.index import Index
from stackroom.storage.upkeep.forgetting import ServedCollection, remember_collection
from stackroom.storage.vectors.vector_index import PlacedBackend
from stackroom.system import locations


class _Closable(Protocol):
    def close(self) -> None: ...


_Part = TypeVar("_Part", bound=_Closable)


def backend_on_server(
    settings: Settings, collection: str, owner: str, embedder: str
) -> ChromaBackend | QdrantBackend:
    """A collection on the server that the settings name. `owner` and `embedder` mark it."""
    errand = policy.reaching_backend(settings)
    assert errand
    url, key = settings.backend_url or "http://localhost", settings.backend_api_key
    name = "" if settings.backend_url else f"the supervised {settings.backend} server"
    if settings.backend == "chroma":
        return ChromaBackend(Endpoint(url, errand, bearer(key), name), collection, owner, embedder)
    server = Endpoint(url, errand, {"api-key": key} if key else {}, name)
    return QdrantBackend(server, collection, owner, embedder, settings.shards, settings.replicas)


class PartMaker:
    """It remembers what it has made, so that `close` can let go of their files and connections."""

    def __init__(self, settings: Settings, closed: threading.Event) -> None:
        self._settings = settings
        self._closed = closed
        self._to_close = ExitStack()
        self._models: list[ModelProcess | ModelTokenizer] = []
        self._served_embedder: ServedEmbedder | None = None

    def close(self) -> None:
        self.unload_models()
        self._to_close.close()

    def unload_models(self) -> None:
        for model in self._models:
            model.unload()

    def plugin(self, kind: str) -> Any:
        """The part of this kind if the settings take it from a plugin, or else None."""
        for named_kind, name in named_plugins(self._settings):
            if named_kind == kind:
                return plugins.approved(kind, name).make(self._settings)
        return None

    def readers(self) -> list[CustomReader]:
        approved = [plugins.approved("reader", name) for name in self._settings.readers]
        return [CustomReader(plugin.make(self._settings), plugin.origin) for plugin in approved]

    def chunker(self, tokenizer: Tokenizer | None) -> Chunker:
        settings = self._settings
        if settings.chunker == "window":
            tokenizer = tokenizer or self._tokenizer()
            return WindowChunker(tokenizer, settings.window_tokens, settings.window_overlap)
        return self.plugin("chunker") or StructureChunker(settings.chunk_size)

    def embedder(self) -> Embedder:
        settings = self._settings
        prefixes = settings.query_prefix, settings.passage_prefix
        if settings.embedder_url:
            self._served_embedder = ServedEmbedder(*self._embedding_server(), *prefixes)
            return self._served_embedder
        model = local_model(settings, "embedder")
        if not model:
            return self.plugin("embedder") or HashingEmbedder(settings.dimensions)
        if model.startswith(TORCH):
            return self._own(TorchEmbedder(model, *prefixes))
        return self._in_a_process(OnnxEmbedder, model, *prefixes)

    def embedder_may_be_loading(self) -> bool:
        """Whether to wait longer for a slow embedder. A time budget that the user set is firm."""
        if "time_budget" in self._settings.model_fields_set or not self._served_embedder:
            return False
        return self._served_embedder.may_be_loading()

    def reranker(self) -> Reranker:
        settings = self._settings
        if settings.reranker_url:
            server = self._model_server(settings.reranker_url, settings.reranker_api_key)
            model = None if settings.reranker == "none" else settings.reranker
            return ServedReranker(server, model)
        return self.plugin("reranker") or self._in_a_process(CrossEncoder, settings.reranker)

    def backend(
        self, index: Index, embedder: str, owner: str, collection: str | None
    ) -> PlacedBackend:
        """`embedder` and `owner` are keys, of it and of the index. They mark a collection."""
        if policy.reaching_backend(self._settings):
            return self._remote_backend(index, embedder, owner, collection)
        if not index.database.folder:
            return PlacedBackend("memory", MemoryBackend())
        place = f"vectors-{embedder}"
        embedded = EmbeddedBackend(index.database.folder / place)
        return PlacedBackend(place, embedded, embedded.close)

    def fetch_models(self, with_embedder: bool) -> None:
        embedder = local_model(self._settings, "embedder")
        if embedder and with_embedder:
            self._fetch(embedder)
        reranker = local_model(self._settings, "reranker")
        if reranker:
            with suppress(PartError):  # searches will say that it is missing; vectors need not wait
                self._fetch(reranker)

    def _remote_backend(
        self, index: Index, embedder: str, index_key: str, name: str | None
    ) -> PlacedBackend:
        settings = self._settings
        owner = locations.key(remote.machine_id(), locations.cache(), index_key)
        mark = name or f"stackroom-{locations.key(owner, embedder)}", owner, embedder
        backend = backend_on_server(settings, *mark)
        place = f"{settings.backend}-{locations.key(settings.backend_url, mark)}"
        collection = ServedCollection(settings.backend, settings.backend_url, *mark)
        remember_collection(index.catalog, place, collection)
        return PlacedBackend(place, backend, backend.close)

    def _tokenizer(self) -> Tokenizer:
        settings = self._settings
        if settings.tokenizer != "characters" and settings.embedder_url:
            may_estimate = settings.tokenizer != "server"
            return ServedTokenizer(*self._embedding_server(), may_estimate)
        model = local_model(settings, "embedder")
        if settings.tokenizer == "model" and model and not model.startswith(TORCH):
            tokenizer = ModelTokenizer(model, lambda: self._fetched(model))
            self._models.append(tokenizer)
            return tokenizer
        return CharacterTokenizer()

    def _embedding_server(self) -> tuple[Endpoint, str | None]:
        """The server, and the model to ask it for if the settings name one."""
        settings = self._settings
        server = self._model_server(settings.embedder_url or "", settings.embedder_api_key)
        is_built_in = settings.embedder in (DEFAULT_EMBEDDER, ENGLISH_EMBEDDER)
        return server, None if is_built_in else settings.embedder

    def _model_server(self, url: str, key: str | None) -> Endpoint:
        errand = connecting(url, self._settings.allow_remote)
        return self._own(Endpoint(openai_base(url), errand, bearer(key)))

    def _fetch(self, model: str) -> None:
        if not model_cache.is_prepared(model):
            porter.run(policy.fetching(model, self._settings), self._closed)

    def _fetched(self, model: str) -> PreparedModel:
        self._fetch(model)
        return model_cache.find(model)

    def _threads(self) -> int:
        if self._settings.threads:
            return self._settings.threads
        if sys.platform == "linux":
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1

    def _in_a_process(self, kind: Callable[..., object], model: str, *more: object) -> ModelProcess:
        process = ModelProcess(partial(kind, model_cache.find(model), self._threads(), *more))
        self._models.append(process)
        return self._own(process)

    def _own(self, part: _Part) -> _Part:
        self._to_close.callback(part.close)
        return part
