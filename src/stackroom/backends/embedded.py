"""The default backend: a search over memory-mapped files, which `vector_files` describes.

A query scans every vector in its one-byte form, and scores the best again in float16.
"""

from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path

import numpy as np
import simsimd
from numpy.typing import NDArray

from stackroom.backends.scan import best
from stackroom.backends.vector_files import Table, VectorFiles, to_codes
from stackroom.parts import FileFilter

# Rounding to bytes moves a cosine by about 0.002, which moves a passage by far fewer places.
_LEAST_RESCORED = 200
_RESCORED_FOR_EACH_HIT = 4
_ROWS_CHECKED_AT_ONCE = 10_000
CHECKSUM_MODULUS = 2**31 - 1  # ids are so large that their plain sum would overflow 64 bits


class EmbeddedBackend:
    """Any number of processes may query it while one writes.

    Files that are missing or damaged count as empty, which tells the indexer to fill them again.
    """

    def __init__(self, folder: Path) -> None:
        self._storage = VectorFiles(folder)

    def upsert(
        self, passages: Sequence[int], files: Sequence[int], vectors: NDArray[np.float32]
    ) -> None:
        if not passages:
            return
        table = self._storage.table() or self._storage.create(width=vectors.shape[1])
        self._storage.write(table, _rows_for(table, passages), passages, files, vectors)

    def query(
        self, vector: NDArray[np.float32], limit: int, where: FileFilter | None = None
    ) -> list[tuple[int, float]]:
        table = self._storage.table()
        if table is None or len(table.slots) == 0:
            return []
        rescored = max(_LEAST_RESCORED, _RESCORED_FOR_EACH_HIT * limit)
        rows = best(_rough_scores(table, vector), table.files, rescored, where)
        cosines = np.einsum("ij,j->i", table.vectors[rows].astype(np.float32), vector)
        best_first = np.argsort(-cosines)[:limit]
        passages = table.passages[rows[best_first]]
        return list(zip(passages.tolist(), cosines[best_first].tolist(), strict=True))

    def delete(self, files: Sequence[int]) -> None:
        table = self._storage.table()
        if table is None:
            return
        self._storage.free(np.flatnonzero(np.isin(table.files, files)))

        used_rows = np.count_nonzero(~table.is_free())
        is_mostly_free = used_rows < len(table.slots) // 2 - 100
        del table  # Windows cannot replace a file that is still mapped
        if is_mostly_free:
            self._storage.compact()

    def delete_all(self) -> None:
        self._storage.delete()

    def count(self) -> int:
        table = self._storage.table()
        if table is None:
            return 0
        return len(table.slots) - int(np.count_nonzero(table.is_free()))

    def sum_of_sound_passages(self) -> int:
        """A checksum: the sum of the ids of the passages whose stored vectors are undamaged."""
        table = self._storage.table()
        if table is None:
            return 0
        total = 0
        for start in range(0, len(table.slots), _ROWS_CHECKED_AT_ONCE):
            rows = slice(start, start + _ROWS_CHECKED_AT_ONCE)
            is_used = table.files[rows] >= 0
            is_sound = _are_sound(table.vectors[rows], table.codes[rows])
            total += int((table.passages[rows][is_used & is_sound] % CHECKSUM_MODULUS).sum())
        return total

    def close(self) -> None:
        """Drops its mappings. A later call maps the files again."""
        self._storage.close()


def _rows_for(table: Table, passages: Sequence[int]) -> NDArray[np.intp]:
    """A row for each passage: the one that it has, or else a free one, or else a new one."""
    taken_rows = np.flatnonzero(np.isin(table.passages, passages))
    row_of = {int(table.passages[row]): row for row in taken_rows}
    free_rows = np.flatnonzero(table.is_free())
    spare_rows = chain(free_rows, count(start=len(table.slots)))
    rows = [row_of[passage] if passage in row_of else next(spare_rows) for passage in passages]
    return np.array(rows)


def _rough_scores(table: Table, vector: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each row, a score that ranks nearly as its cosine does."""
    stretched = vector / abs(vector).max()  # so that its codes use the whole range of a byte
    query_codes = to_codes(stretched[np.newaxis])
    products = simsimd.cdist(query_codes, table.codes, "dot", out_dtype="float32")
    scores: NDArray[np.float32] = np.asarray(products)[0]
    return scores


def _are_sound(vectors: NDArray[np.float16], codes: NDArray[np.int8]) -> NDArray[np.bool_]:
    """For each row, whether its vector still has length 1 and matches its codes."""
    with np.errstate(all="ignore"):  # a damaged row may hold anything
        lengths = np.linalg.norm(vectors.astype(np.float32), axis=1)
        has_unit_length = abs(lengths - 1) < 0.01
        matches_codes = (to_codes(vectors) == codes).all(axis=1)
    sound: NDArray[np.bool_] = has_unit_length & matches_codes
    return sound
