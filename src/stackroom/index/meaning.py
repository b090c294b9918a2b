"""The vector side of an index: an embedder, its vector store and a backend, opened when first needed."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from stackroom import locations
from stackroom.errors import PartError
from stackroom.index.backlog import Backlog
from stackroom.index.database import Renewed
from stackroom.index.locks import Turns
from stackroom.index.store import Store
from stackroom.index.vectors import VectorStore, open_vectors, vectors_folder
from stackroom.models.calibration import Calibration, calibrate
from stackroom.models.checked import CheckedEmbedder
from stackroom.parts import Backend, Embedder, FileFilter, part_errors

# Given a store and a key for the embedder, returns a backend and a name for the place where it keeps its vectors.
BackendMaker = Callable[[Store, str], tuple[str, Backend]]


@dataclass
class VectorSide:
    store: Store
    embedder: Embedder
    vectors: VectorStore
    backend: Backend
    backlog: Backlog
    turns: Turns

    @cached_property
    def calibration(self) -> Calibration:
        if values := self.vectors.calibration():
            return Calibration(*values)
        calibration = calibrate(self.embedder)
        self.vectors.set_calibration(calibration)
        return calibration

    @cached_property
    def remembered(self) -> Callable[[str], NDArray[np.float32]]:
        """Embeds a question that will be needed again."""
        return lru_cache(maxsize=2000)(self.embedder.embed_query)

    def check_width(self, vectors: NDArray[np.float32]) -> None:
        if (width := self.vectors.width()) not in (None, vectors.shape[-1]):
            raise PartError(
                f"the embedder returned {vectors.shape[-1]} dimensions where it used to return {width}; "
                "if its model changed, give it another name"
            )

    def embedded(self, passages: int, where: FileFilter | None) -> int:
        """How many of the `passages` that the filter allows are in the backend."""
        if not self.backlog.is_open():
            return 0
        if where is None:
            return max(passages - self.backlog.missing(), 0)
        return max(
            passages
            - sum(count for f, count in self.backlog.missing_by_file().items() if where.allows(f)),
            0,
        )


@dataclass
class Meaning:
    make_embedder: Callable[[], Embedder]
    make_backend: BackendMaker
    on_disk: bool
    closed: threading.Event
    opened: VectorSide | None = None
    _base: tuple[Embedder, Renewed[VectorStore], Turns] | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def open(self, store: Store) -> VectorSide:
        """Raises `PartError` for as long as a part cannot be made, as when its model is yet to arrive."""
        with self._lock:
            embedder, stores, turns = self._base = self._base or self._open_base()
            vectors = stores.get()
            if not (self.opened and self.opened.store is store and self.opened.vectors is vectors):
                with part_errors("backend"):
                    name, backend = self.make_backend(store, locations.key(embedder.name))
                # A new vector store makes a new target, so that what the old one held is embedded again.
                backlog = Backlog(store.database, f"{name} {vectors.database.id}")
                self.opened = VectorSide(store, embedder, vectors, backend, backlog, turns)
            return self.opened

    def _open_base(self) -> tuple[Embedder, Renewed[VectorStore], Turns]:
        with part_errors("embedder"):
            embedder = CheckedEmbedder(self.make_embedder())
        folder = vectors_folder(embedder.name)
        return (
            embedder,
            open_vectors(folder, self.on_disk),
            Turns(folder.name if self.on_disk else None, self.closed),
        )

    def close(self) -> None:
        if self._base:
            self._base[1].close()
