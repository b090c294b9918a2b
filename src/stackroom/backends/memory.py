"""Exact search over vectors that live in this process alone."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackroom.backends.scan import best
from stackroom.parts import FileFilter


class _Entry(NamedTuple):
    file: int
    vector: NDArray[np.float32]


class _Table(NamedTuple):
    """All the entries as arrays, with a row for each passage."""

    passages: NDArray[np.int64]
    files: NDArray[np.int64]
    vectors: NDArray[np.float32]


class MemoryBackend:
    def __init__(self) -> None:
        self._entries: dict[int, _Entry] = {}  # by passage
        self._table: _Table | None = None  # built by the first query after a change
        self._lock = threading.Lock()

    def upsert(
        self, passages: Sequence[int], files: Sequence[int], vectors: NDArray[np.float32]
    ) -> None:
        with self._lock:
            for passage, file, vector in zip(passages, files, vectors, strict=True):
                self._entries[passage] = _Entry(file, vector)
            self._table = None

    def query(
        self, vector: NDArray[np.float32], limit: int, where: FileFilter | None = None
    ) -> list[tuple[int, float]]:
        table = self._current_table()
        if table is None:
            return []
        cosines = table.vectors @ vector
        rows = best(cosines, table.files, limit, where)
        best_first = sorted(rows, key=lambda row: -cosines[row])
        return [(int(table.passages[row]), float(cosines[row])) for row in best_first]

    def delete(self, files: Sequence[int]) -> None:
        deleted = set(files)
        with self._lock:
            self._entries = {
                passage: entry
                for passage, entry in self._entries.items()
                if entry.file not in deleted
            }
            self._table = None

    def delete_all(self) -> None:
        with self._lock:
            self._entries = {}
            self._table = None

    def count(self) -> int:
        return len(self._entries)

    def _current_table(self) -> _Table | None:
        """The entries as arrays, or None if there are none."""
        with self._lock:
            if self._table is None and self._entries:
                entries = self._entries.values()
                self._table = _Table(
                    passages=np.array(list(self._entries)),
                    files=np.array([entry.file for entry in entries]),
                    vectors=np.stack([entry.vector for entry in entries]),
                )
            return self._table
