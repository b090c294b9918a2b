"""Makes the parts that the settings name."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from stackroom import locations, plugins
from stackroom.backends.chroma import ChromaBackend
from stackroom.backends.embedded import EmbeddedBackend
from stackroom.backends.memory import MemoryBackend
from stackroom.backends.qdrant import QdrantBackend
from stackroom.chunking.structure import StructureChunker
from stackroom.chunking.window import WindowChunker
from stackroom.errors import PartError
from stackroom.index.store import Store
from stackroom.models import model_cache
from stackroom.models.cross_encoder import CrossEncoder
from stackroom.models.hashing import HashingEmbedder
from stackroom.models.onnx_embedder import OnnxEmbedder
from stackroom.models.served import ServedEmbedder, ServedReranker, ServedTokenizer
from stackroom.models.tokenizers import CharacterTokenizer, ModelTokenizer
from stackroom.models.torch_embedder import TorchEmbedder
from stackroom.net.endpoint import Endpoint, bearer, openai_base
from stackroom.parts import Backend, Chunker, Embedder, Reader, Reranker, Tokenizer
from stackroom.seal import policy, porter
from stackroom.seal.connections import connecting
from stackroom.settings import DEFAULT_EMBEDDER, TORCH, Settings, local_model, named_plugins


def _threads(settings: Settings) -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.threads or usable or 1


def plugin(kind: str, settings: Settings) -> Any:
    """The part of this kind, if the settings take it from a plugin."""
    return next(
        (
            plugins.approved(kind, name).make(settings)
            for k, name in named_plugins(settings)
            if k == kind
        ),
        None,
    )


def readers(settings: Settings) -> list[Reader]:
    return [plugins.approved("reader", name).make(settings) for name in settings.readers]


def chunker(settings: Settings, tokenizer: Tokenizer | None) -> Chunker:
    if settings.chunker == "window":
        return WindowChunker(
            tokenizer or _tokenizer(settings), settings.window_tokens, settings.window_overlap
        )
    return plugin("chunker", settings) or StructureChunker(settings.chunk_size)


def _tokenizer(settings: Settings) -> Tokenizer:
    if settings.tokenizer != "characters" and settings.embedder_url:
        return ServedTokenizer(*_embedding_server(settings))
    if (
        settings.tokenizer == "model"
        and (model := local_model(settings, "embedder"))
        and not model.startswith(TORCH)
    ):
        return ModelTokenizer(model, lambda: _fetch(model, settings))
    return CharacterTokenizer()


def _model_server(url: str, key: str | None, settings: Settings) -> Endpoint:
    return Endpoint(openai_base(url), connecting(url, settings.allow_remote), bearer(key))


def _embedding_server(settings: Settings) -> tuple[Endpoint, str | None]:
    server = _model_server(settings.embedder_url or "", settings.embedder_api_key, settings)
    return server, None if settings.embedder == DEFAULT_EMBEDDER else settings.embedder


def embedder(settings: Settings) -> Embedder:
    prefixes = settings.query_prefix, settings.passage_prefix
    if settings.embedder_url:
        return ServedEmbedder(*_embedding_server(settings), *prefixes)
    if not (model := local_model(settings, "embedder")):
        return plugin("embedder", settings) or HashingEmbedder(settings.dimensions)
    return (
        TorchEmbedder(model, *prefixes)
        if model.startswith(TORCH)
        else OnnxEmbedder(model, _threads(settings), *prefixes)
    )


def reranker(settings: Settings) -> Reranker:
    if settings.reranker_url:
        server = _model_server(settings.reranker_url, settings.reranker_api_key, settings)
        return ServedReranker(server, None if settings.reranker == "none" else settings.reranker)
    return plugin("reranker", settings) or CrossEncoder(settings.reranker, _threads(settings))


def backend(settings: Settings, index: str, store: Store, embedder: str) -> tuple[str, Backend]:
    """The backend, and a name for the place where it keeps its vectors. `index` and `embedder` are their keys."""
    if not store.database.folder and settings.backend in ("embedded", "memory"):
        return "memory", MemoryBackend()
    if not (errand := policy.reaching_backend(settings)):
        return f"vectors-{embedder}", EmbeddedBackend(
            Path(store.database.folder or "", f"vectors-{embedder}")
        )
    owner = locations.key(_machine(), locations.cache(), index)
    mark = settings.collection or f"stackroom-{locations.key(owner, embedder)}", owner, embedder
    url, key = settings.backend_url or "http://localhost", settings.backend_api_key
    name = "" if settings.backend_url else f"the supervised {settings.backend} server"
    place = f"{settings.backend}-{locations.key(settings.backend_url, mark)}"
    if settings.backend == "chroma":
        return place, ChromaBackend(Endpoint(url, errand, bearer(key), name), *mark)
    server = Endpoint(url, errand, {"api-key": key} if key else {}, name)
    return place, QdrantBackend(server, *mark, settings.shards, settings.replicas)


def _machine() -> str:
    with suppress(OSError):
        return Path("/etc/machine-id").read_text("ascii").strip()
    return ""


def fetch_models(settings: Settings, with_embedder: bool) -> None:
    if with_embedder and (model := local_model(settings, "embedder")):
        _fetch(model, settings)
    if model := local_model(settings, "reranker"):
        with suppress(
            PartError
        ):  # searches will say that it is missing, and vectors need not wait for it
            _fetch(model, settings)


def _fetch(model: str, settings: Settings) -> None:
    if not model_cache.is_prepared(model):
        porter.run(policy.fetching(model, settings))
