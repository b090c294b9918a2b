"""Makes the parts that the settings name."""

import os

from stackroom.backends.embedded import EmbeddedBackend
from stackroom.backends.memory import MemoryBackend
from stackroom.chunking.structure import StructureChunker
from stackroom.index.meaning import BackendMaker
from stackroom.index.store import Store
from stackroom.models import shelf
from stackroom.models.hashing import HashingEmbedder
from stackroom.models.onnx_embedder import OnnxEmbedder
from stackroom.parts import Backend, Chunker, Embedder, Reader
from stackroom.readers.markdown import MarkdownReader
from stackroom.readers.pdf import PdfReader
from stackroom.readers.text import TextReader
from stackroom.seal import porter
from stackroom.sealing import fetching
from stackroom.settings import Settings


def threads(settings: Settings) -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.threads or usable or 1


def readers(settings: Settings) -> list[Reader]:
    return [TextReader(), MarkdownReader(), PdfReader(settings.pdf_engine)]


def chunker(settings: Settings) -> Chunker:
    return StructureChunker(settings.chunk_size)


def embedder(settings: Settings) -> Embedder:
    if settings.embedder == "hashing":
        return HashingEmbedder(settings.dimensions)
    return OnnxEmbedder(settings.embedder, threads(settings))


def backend_maker(settings: Settings) -> BackendMaker:
    def make(store: Store, embedder_key: str) -> tuple[str, Backend]:
        if not store.database.folder:
            return "memory", MemoryBackend()
        folder = store.database.folder / f"vectors-{embedder_key}"
        return folder.name, EmbeddedBackend(folder)

    return make


def fetch_models(settings: Settings) -> None:
    for model in settings.local_models:
        if not shelf.is_prepared(model):
            porter.run(fetching(model, settings))
