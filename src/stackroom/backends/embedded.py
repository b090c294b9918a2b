"""Search over memory-mapped files, whose pages all processes share. Byte codes are scanned, and the best rescored.

`slots` holds a header (the name of the vector files and their width), then a passage and a file for each row of
vectors. A row counts only once its slot is written, and replacing `slots` swaps in a whole new set of files.
"""

import os
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import simsimd
from numpy.typing import NDArray

from stackroom import locations
from stackroom.backends.scan import best
from stackroom.parts import FileFilter

_FREE = -1
_RESCORED = (
    200  # at least; a code moves a cosine by about 0.002, which is far less than so many places
)
_FILES = {".f16": np.float16, ".i8": np.int8}


class _Mapped(NamedTuple):
    file: Path
    slots: NDArray[np.int64]
    vectors: NDArray[np.float16]
    codes: NDArray[np.int8]


def _codes(vectors: NDArray[Any]) -> NDArray[np.int8]:
    return np.rint(vectors.astype(np.float32) * 127).astype(np.int8)


class EmbeddedBackend:
    """Any number of processes may query while one writes."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._slots = folder, folder / "slots"
        self._mapped: tuple[object, _Mapped] | None = None

    def upsert(
        self, passages: Sequence[int], files: Sequence[int], vectors: NDArray[np.float32]
    ) -> None:
        if not passages:
            return
        mapped = self._map() or self._replace([], vectors.shape[1])
        slots = mapped.slots
        held = {int(slots[row, 0]): row for row in np.flatnonzero(np.isin(slots[:, 0], passages))}
        free = iter(
            [
                *np.flatnonzero(slots[:, 1] == _FREE)[: len(passages)],
                *range(len(slots), len(slots) + len(passages)),
            ]
        )
        rows = np.array([held[passage] if passage in held else next(free) for passage in passages])
        _write(mapped.file.with_suffix(".f16"), rows, halves := vectors.astype(np.float16))
        _write(mapped.file.with_suffix(".i8"), rows, _codes(halves))
        _write(self._slots, rows + 1, np.column_stack([passages, files]).astype(np.int64))

    def query(
        self, vector: NDArray[np.float32], limit: int, where: FileFilter | None = None
    ) -> list[tuple[int, float]]:
        if not (mapped := self._map()) or not len(mapped.slots):
            return []
        rough = np.asarray(
            simsimd.cdist(
                _codes(vector[None] / abs(vector).max()), mapped.codes, "dot", out_dtype="float32"
            )
        )[0]
        rows = best(rough, mapped.slots[:, 1], max(_RESCORED, 4 * limit), where)
        cosines = np.einsum("ij,j->i", mapped.vectors[rows].astype(np.float32), vector)
        return [
            (int(mapped.slots[rows[at], 0]), float(cosines[at]))
            for at in np.argsort(-cosines)[:limit]
        ]

    def delete(self, files: Sequence[int]) -> None:
        if not (mapped := self._map()):
            return
        rows = np.flatnonzero(np.isin(mapped.slots[:, 1], files))
        _write(self._slots, rows + 1, np.full((len(rows), 2), _FREE, np.int64))
        live = np.flatnonzero(mapped.slots[:, 1] != _FREE)
        # Windows cannot replace a mapped file. Free slots are used again anyway.
        if len(live) < len(mapped.slots) // 2 - 100 and os.name != "nt":
            parts = np.array_split(live, len(live) // 10_000 + 1)
            self._replace([(mapped, part) for part in parts], mapped.vectors.shape[1])

    def delete_all(self) -> None:
        self._mapped = None
        shutil.rmtree(self._folder, ignore_errors=True)

    def count(self) -> int:
        return int(np.count_nonzero(mapped.slots[:, 1] != _FREE)) if (mapped := self._map()) else 0

    def sum_of_sound_passages(self) -> int:
        """A checksum: the sum of the passages whose vectors still have unit length and match their codes."""
        if not (mapped := self._map()):
            return 0
        total = 0
        for rows in (slice(start, start + 10_000) for start in range(0, len(mapped.slots), 10_000)):
            with np.errstate(all="ignore"):
                sound = (
                    abs(np.linalg.norm(mapped.vectors[rows].astype(np.float32), axis=1) - 1) < 0.01
                )
                sound &= (_codes(mapped.vectors[rows]) == mapped.codes[rows]).all(axis=1)
            total += int(mapped.slots[rows][sound & (mapped.slots[rows, 1] >= 0), 0].sum())
        return total

    def _map(self) -> _Mapped | None:
        """None if the files are missing or make no sense; the count then tells the indexer to fill them again."""
        try:
            with self._slots.open("rb") as stream:
                status, header = os.fstat(stream.fileno()), stream.read(16)
                if not (known := self._mapped) or known[0] != (header, status.st_size):
                    name, width = np.frombuffer(header, np.int64).tolist()
                    slots = np.asarray(
                        np.memmap(stream, np.int64, "r", shape=(status.st_size // 16, 2))
                    )[1:]
                    file, shape = self._folder / str(name), (len(slots), width)
                    vectors, codes = (
                        np.asarray(
                            np.memmap(file.with_suffix(end), kind, "r", shape=shape)
                            if len(slots)
                            else np.zeros(shape, kind)
                        )
                        for end, kind in _FILES.items()
                    )
                    known = self._mapped = (
                        (header, status.st_size),
                        _Mapped(file, slots, vectors, codes),
                    )
            # Reading a mapping past the end of a file that was cut short would kill the process.
            room = min(
                known[1].file.with_suffix(end).stat().st_size // np.dtype(kind).itemsize
                for end, kind in _FILES.items()
            )
            return known[1] if room >= known[1].codes.size else None
        except (FileNotFoundError, ValueError, ZeroDivisionError):
            return None

    def _replace(self, parts: Sequence[tuple[_Mapped, NDArray[np.intp]]], width: int) -> _Mapped:
        name = secrets.randbits(62)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with (
            (self._folder / f"{name}.f16").open("wb") as vectors,
            (self._folder / f"{name}.i8").open("wb") as codes,
        ):
            for mapped, rows in parts:
                vectors.write(mapped.vectors[rows].tobytes())
                codes.write(mapped.codes[rows].tobytes())
        slots = [
            np.array([[name, width]], np.int64),
            *(mapped.slots[rows] for mapped, rows in parts),
        ]
        locations.write_atomically(self._slots, np.concatenate(slots).tobytes())
        for file in self._folder.glob("*"):
            if file.suffix in _FILES and file.stem != str(name):
                file.unlink()
        if not (made := self._map()):
            raise OSError(f"{self._folder} was deleted")
        return made


def _write(file: Path, rows: NDArray[np.intp], values: NDArray[Any]) -> None:
    """Not through the mapping, where a full disk would kill the process instead of raising."""
    with file.open("r+b") as stream:
        for run in (
            np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows) != 1) + 1)
            if len(rows)
            else ()
        ):
            stream.seek(int(rows[run[0]]) * values[0].nbytes)
            stream.write(values[run].tobytes())
