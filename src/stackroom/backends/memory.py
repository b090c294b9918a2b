"""Exact search over vectors that live in this process alone: the plainest backend, and the one to read first."""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stackroom.backends.scan import best
from stackroom.parts import FileFilter


class MemoryBackend:
    def __init__(self) -> None:
        self._rows: dict[int, tuple[int, NDArray[np.float32]]] = {}  # a passage's file and vector
        self._stacked: tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float32]] | None = (
            None
        )
        self._lock = threading.Lock()

    def upsert(
        self, passages: Sequence[int], files: Sequence[int], vectors: NDArray[np.float32]
    ) -> None:
        with self._lock:
            self._rows.update(zip(passages, zip(files, vectors, strict=True), strict=True))
            self._stacked = None

    def query(
        self, vector: NDArray[np.float32], limit: int, where: FileFilter | None = None
    ) -> list[tuple[int, float]]:
        with self._lock:
            if not self._rows:
                return []
            if not self._stacked:
                files, vectors = zip(*self._rows.values(), strict=True)
                self._stacked = np.array(list(self._rows)), np.array(files), np.stack(vectors)
            passages, owners, matrix = self._stacked
        cosines = matrix @ vector
        rows = sorted(best(cosines, owners, limit, where), key=lambda row: -cosines[row])
        return [(int(passages[row]), float(cosines[row])) for row in rows]

    def delete(self, files: Sequence[int]) -> None:
        gone = set(files)
        with self._lock:
            self._rows = {passage: row for passage, row in self._rows.items() if row[0] not in gone}
            self._stacked = None

    def delete_all(self) -> None:
        with self._lock:
            self._rows, self._stacked = {}, None

    def count(self) -> int:
        return len(self._rows)
