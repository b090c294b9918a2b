"""Exact search over a memory-mapped file, whose pages all processes share.

`slots` holds a header (the name of the vector file and its width), then a passage and a file for each row of
vectors. A row counts only once its slot is written, and replacing `slots` swaps in a whole new pair of files.
"""

import os
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackroom import locations
from stackroom.backends.scan import best
from stackroom.parts import FileFilter

_FREE = -1


class _Mapped(NamedTuple):
    file: Path
    slots: NDArray[np.int64]
    vectors: NDArray[np.float32]


class EmbeddedBackend:
    """Any number of processes may query while one writes."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._slots = folder, folder / "slots"
        self._mapped: tuple[object, _Mapped] | None = None

    def upsert(self, passages: Sequence[int], files: Sequence[int], vectors: NDArray[np.float32]) -> None:
        if not passages:
            return
        mapped = self._map() or self._replace([], vectors.shape[1])
        slots = mapped.slots
        held = {int(slots[row, 0]): row for row in np.flatnonzero(np.isin(slots[:, 0], passages))}
        free = iter(
            [*np.flatnonzero(slots[:, 1] == _FREE)[: len(passages)], *range(len(slots), len(slots) + len(passages))]
        )
        rows = np.array([held[passage] if passage in held else next(free) for passage in passages])
        _write(mapped.file, rows, vectors.astype(np.float32))
        _write(self._slots, rows + 1, np.column_stack([passages, files]).astype(np.int64))

    def query(
        self, vector: NDArray[np.float32], limit: int, where: FileFilter | None = None
    ) -> list[tuple[int, float]]:
        if not (mapped := self._map()):
            return []
        return best(mapped.vectors @ vector, mapped.slots[:, 0], mapped.slots[:, 1], limit, where)

    def delete(self, files: Sequence[int]) -> None:
        if not (mapped := self._map()):
            return
        rows = np.flatnonzero(np.isin(mapped.slots[:, 1], files))
        _write(self._slots, rows + 1, np.full((len(rows), 2), _FREE, np.int64))
        if len(live := np.flatnonzero(mapped.slots[:, 1] != _FREE)) < len(mapped.slots) // 2 - 100:
            parts = np.array_split(live, len(live) // 10_000 + 1)
            with suppress(PermissionError):  # Windows cannot replace a mapped file; free slots are reused anyway
                self._replace([(mapped, part) for part in parts], mapped.vectors.shape[1])

    def delete_all(self) -> None:
        self._mapped = None
        shutil.rmtree(self._folder, ignore_errors=True)

    def count(self) -> int:
        return int(np.count_nonzero(mapped.slots[:, 1] != _FREE)) if (mapped := self._map()) else 0

    def sum_of_sound_passages(self) -> int:
        """A checksum: the numbers of the passages whose vectors are still of unit length, added up."""
        if not (mapped := self._map()):
            return 0
        with np.errstate(all="ignore"):
            sound = abs(np.einsum("ij,ij->i", mapped.vectors, mapped.vectors) - 1) < 0.01
        return int(mapped.slots[sound & (mapped.slots[:, 1] >= 0), 0].sum())

    def _map(self) -> _Mapped | None:
        """None if the files are missing or make no sense; the count then tells the indexer to fill them again."""
        try:
            with self._slots.open("rb") as stream:
                status, header = os.fstat(stream.fileno()), stream.read(16)
                if not (known := self._mapped) or known[0] != (header, status.st_size):
                    name, width = np.frombuffer(header, np.int64).tolist()
                    slots = np.asarray(np.memmap(stream, np.int64, "r", shape=(status.st_size // 16, 2)))[1:]
                    file = self._folder / f"{name}.f32"
                    shape = (min(len(slots), file.stat().st_size // (4 * width)), width)
                    vectors = np.memmap(file, np.float32, "r", shape=shape) if shape[0] else np.zeros(shape, np.float32)
                    known = self._mapped = (
                        (header, status.st_size),
                        _Mapped(file, slots[: shape[0]], np.asarray(vectors)),
                    )
            # Reading a mapping past the end of a file that was cut short would kill the process.
            return known[1] if known[1].file.stat().st_size >= known[1].vectors.nbytes else None
        except (FileNotFoundError, ValueError, ZeroDivisionError):
            return None

    def _replace(self, parts: Sequence[tuple[_Mapped, NDArray[np.intp]]], width: int) -> _Mapped:
        name = secrets.randbits(62)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with (self._folder / f"{name}.f32").open("wb") as stream:
            for mapped, rows in parts:
                stream.write(mapped.vectors[rows].tobytes())
        slots = [np.array([[name, width]], np.int64), *(mapped.slots[rows] for mapped, rows in parts)]
        locations.write_atomically(self._slots, np.concatenate(slots).tobytes())
        for file in self._folder.glob("*.f32"):
            if file.stem != str(name):
                file.unlink()
        if not (made := self._map()):
            raise OSError(f"{self._folder} was deleted")
        return made


def _write(file: Path, rows: NDArray[np.intp], values: NDArray[Any]) -> None:
    """Not through the mapping, where a full disk would kill the process instead of raising."""
    with file.open("r+b") as stream:
        for run in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows) != 1) + 1) if len(rows) else ():
            stream.seek(int(rows[run[0]]) * values[0].nbytes)
            stream.write(values[run].tobytes())
