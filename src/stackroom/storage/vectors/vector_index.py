"""Search by meaning in one index: an embedder, the vectors that it has made, and a backend."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from stackroom.backends.embedded import CHECKSUM_MODULUS, EmbeddedBackend
from stackroom.errors import PartError
from stackroom.models.calibration import Calibration, calibrate
from stackroom.models.checked import CheckedEmbedder
from stackroom.parts import Backend, Embedder, FileFilter, part_errors
from stackroom.storage.catalog.backlog import Backlog
from stackroom.storage.database import Database
from stackroom.storage.generations import SelfHealing, open_if_present
from stackroom.storage.index import Index
from stackroom.storage.vectors import vectors
from stackroom.storage.vectors.vectors import VectorStore
from stackroom.system import locations

_REMEMBERED_QUESTIONS = 2000
_REMEMBERED_FOLDERS = 12
_FOLDERS_OF_A_SEARCH = 3


@dataclass(frozen=True)
class PlacedBackend:
    place: str  # a name for where it keeps its vectors, which becomes its name as a target
    backend: Backend
    close: Callable[[], None] = lambda: None


# It is given an index and the embedder's key.
BackendMaker = Callable[[Index, str], PlacedBackend]


class VectorIndex:
    def __init__(
        self, index: Index, embedder: Embedder, store: VectorStore, placed: PlacedBackend
    ) -> None:
        self.index = index
        self.embedder = embedder
        self.store = store
        self.backend = placed.backend
        self.place = placed.place
        self.close = placed.close
        # A new vector store makes a new target, so that what the old one held is embedded again.
        self.backlog = Backlog(index.database, f"{placed.place} {store.database.id}")
        self.embed_stored_question = lru_cache(_REMEMBERED_QUESTIONS)(embedder.embed_query)
        # The sources of the latest searches' hits, until the background work has moved them ahead.
        self.searched: deque[str] = deque(maxlen=_REMEMBERED_FOLDERS)

    def embed_first(self, sources: Iterable[str]) -> None:
        """Remembers the best hits, so that they and their folders are embedded first."""
        best_in_folder: dict[str, str] = {}
        for source in sources:
            best_in_folder.setdefault(source.rpartition("/")[0], source)
        self.searched.extend(reversed(list(best_in_folder.values())[:_FOLDERS_OF_A_SEARCH]))

    @cached_property
    def calibration(self) -> Calibration:
        stored = self.store.calibration()
        if stored:
            return Calibration(*stored)
        calibration = calibrate(self.embedder)
        self.store.set_calibration(calibration)
        return calibration

    def check_dimensions(self, vectors: NDArray[np.float32]) -> None:
        known, given = self.store.dimensions(), vectors.shape[-1]
        if known not in (None, given):
            raise PartError(
                f"the embedder returned {given} dimensions where it used to return {known}; "
                "if its model changed, give it another name"
            )

    def count_embedded(self, passages: int, where: FileFilter | None) -> int:
        """How many of the `passages` that a filter allows are in the backend."""
        if not self.backlog.has_begun():
            return 0
        if where is None:
            missing = self.backlog.missing()
        else:
            by_segment = self.backlog.missing_by_segment()
            missing = sum(count for segment, count in by_segment.items() if where.allows(segment))
        return max(passages - missing, 0)

    def verify(self) -> None:
        """Looks for damage that no search has run into yet. A damaged backend is filled again."""
        self.store.database.verify()
        if not isinstance(self.backend, EmbeddedBackend):
            return
        catalog = self.index.catalog
        version = catalog.totals().version
        if not self.backlog.is_done():
            return
        expected = self.index.database.value(
            "SELECT coalesce(sum(id % ?), 0) FROM passages", CHECKSUM_MODULUS
        )
        is_sound = self.backend.sum_of_sound_passages() == expected
        if not is_sound and catalog.totals().version == version:
            self.backlog.end()


@dataclass
class VectorIndexOpener:
    """Opens the vector index when it is first needed, and again whenever a store is replaced."""

    make_embedder: Callable[[], Embedder]
    make_backend: BackendMaker
    on_disk: bool
    closed: threading.Event

    def __post_init__(self) -> None:
        self.opened: VectorIndex | None = None
        self._embedder: Embedder | None = None
        self._stores: SelfHealing[VectorStore] | None = None
        self._lock = threading.Lock()

    def open(self, index: Index) -> VectorIndex:
        """Raises `PartError` while a part cannot be made, as when its model is yet to arrive."""
        with self._lock:
            if not self._embedder:
                with part_errors("embedder"):
                    self._embedder = CheckedEmbedder(self.make_embedder())
            if not self._stores:
                self._stores = self._open_stores(self._embedder.name)
            store = self._stores.get()
            if self.opened and self.opened.index is index and self.opened.store is store:
                return self.opened
            self._close_backend()
            with part_errors("backend"):
                placed = self.make_backend(index, locations.key(self._embedder.name))
            self.opened = VectorIndex(index, self._embedder, store, placed)
            return self.opened

    def close(self) -> None:
        self._close_backend()
        if self._stores:
            self._stores.close()

    def _close_backend(self) -> None:
        if self.opened:
            self.opened.close()
        self.opened = None

    def _open_stores(self, embedder: str) -> SelfHealing[VectorStore]:
        parent = vectors.store_folder(embedder)
        if self.on_disk:
            return SelfHealing(parent, vectors.SCHEMA, VectorStore, self.closed)

        def in_memory(database: Database) -> VectorStore:
            return VectorStore(database, open_if_present(parent, self.closed))

        return SelfHealing(None, vectors.SCHEMA, in_memory, self.closed)
