"""The embedded backend's files. They are memory-mapped, so all processes share their pages.

    NAME.f16  a row of float16 for each vector
    NAME.i8   the same rows as codes: each value times 127, rounded to a byte
    slots     pairs of int64. The first is the header: NAME, and the width of a vector. Each later
              pair is the slot of one row: its passage and its file, or -1 and -1 if it is free

One process writes while others read, and the readers take no lock. That is safe because a row
counts only once its slot is written, and replacing `slots` swaps in a whole new set of files.
"""

import math
import os
import secrets
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackroom.system import locations

_FREE = -1
_SLOT_BYTES = 16
_VECTORS_SUFFIX = ".f16"
_CODES_SUFFIX = ".i8"
_ROWS_COPIED_AT_ONCE = 10_000


class Table(NamedTuple):
    """The files as read-only arrays, with a row for each slot."""

    stem: Path  # of the vector files, without a suffix
    slots: NDArray[np.int64]
    vectors: NDArray[np.float16]
    codes: NDArray[np.int8]

    @property
    def passages(self) -> NDArray[np.int64]:
        return self.slots[:, 0]

    @property
    def files(self) -> NDArray[np.int64]:
        return self.slots[:, 1]

    def is_free(self) -> NDArray[np.bool_]:
        free: NDArray[np.bool_] = self.files == _FREE
        return free


class _Mapping(NamedTuple):
    """A table, and the state of `slots` for which it was mapped."""

    header: bytes
    size: int
    table: Table


def to_codes(vectors: NDArray[Any]) -> NDArray[np.int8]:
    """Values between -1 and 1, rounded to bytes."""
    return np.rint(vectors.astype(np.float32) * 127).astype(np.int8)


class VectorFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._slots_file = folder / "slots"
        self._mapping: _Mapping | None = None
        self._is_shared = False  # true once Windows has refused to replace the files

    def table(self) -> Table | None:
        """The files as they are now, or None if they are missing or make no sense."""
        try:
            with self._slots_file.open("rb") as slots_stream:
                table = self._current_table(slots_stream)
            # Reading a mapping past the end of a file that was cut short would kill the process.
            return table if _files_hold(table) else None
        except (FileNotFoundError, ValueError, ZeroDivisionError):
            return None

    def write(
        self,
        table: Table,
        rows: NDArray[np.intp],
        passages: Sequence[int],
        files: Sequence[int],
        vectors: NDArray[np.float32],
    ) -> None:
        """Fills these rows, which may lie just past the end. Their slots are written last."""
        halves = vectors.astype(np.float16)
        _write_rows(table.stem.with_suffix(_VECTORS_SUFFIX), rows, halves)
        _write_rows(table.stem.with_suffix(_CODES_SUFFIX), rows, to_codes(halves))
        self._write_slots(rows, np.column_stack([passages, files]).astype(np.int64))

    def free(self, rows: NDArray[np.intp]) -> None:
        self._write_slots(rows, np.full((len(rows), 2), _FREE, np.int64))

    def create(self, width: int) -> Table:
        """Replaces whatever is there by empty files, for vectors of this width."""
        empty = Table(
            stem=self._folder,
            slots=np.zeros((0, 2), np.int64),
            vectors=np.zeros((0, width), np.float16),
            codes=np.zeros((0, width), np.int8),
        )
        self._switch_to(self._copy_used_rows(empty))
        table = self.table()
        if table is None:
            raise OSError(f"{self._folder} was deleted")
        return table

    def compact(self) -> None:
        """Gives back the space of the free rows, by swapping in new files without them.

        Windows refuses while another process has the files mapped. The free rows are then kept, and
        are used for the next vectors.
        """
        table = self.table()
        if table is None or self._is_shared:
            return
        new_slots = self._copy_used_rows(table)
        del table
        try:
            self._switch_to(new_slots)
        except PermissionError:
            self._is_shared = True

    def delete(self) -> None:
        self.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        table = self.table()
        if table is not None:  # Windows has kept the files for another process
            self.free(np.arange(len(table.slots)))

    def close(self) -> None:
        """Drops the mappings. A query that is still using them keeps them until it ends."""
        self._mapping = None

    def _copy_used_rows(self, table: Table) -> bytes:
        """Writes new vector files, and returns the content of the `slots` that goes with them."""
        rows = np.flatnonzero(~table.is_free())
        name = secrets.randbits(62)
        stem = self._folder / str(name)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        _copy_rows(table.vectors, rows, stem.with_suffix(_VECTORS_SUFFIX))
        _copy_rows(table.codes, rows, stem.with_suffix(_CODES_SUFFIX))
        header = np.array([name, table.vectors.shape[1]], np.int64)
        return header.tobytes() + table.slots[rows].tobytes()

    def _switch_to(self, slots: bytes) -> None:
        """Replaces `slots`. Whether or not that works, vector files that it does not name go."""
        self.close()
        try:
            locations.write_atomically(self._slots_file, slots)
        finally:
            table = self.table()
            for file in self._folder.glob("*"):
                is_current = table is not None and file.stem == table.stem.name
                if file.suffix in (_VECTORS_SUFFIX, _CODES_SUFFIX) and not is_current:
                    with suppress(PermissionError):
                        file.unlink()

    def _current_table(self, slots_stream: BinaryIO) -> Table:
        """Maps the files again only if `slots` has grown or been replaced."""
        size = os.fstat(slots_stream.fileno()).st_size
        header = slots_stream.read(_SLOT_BYTES)
        mapping = self._mapping
        if mapping is None or mapping.header != header or mapping.size != size:
            mapping = _Mapping(header, size, self._map(slots_stream, header, size))
            self._mapping = mapping
        return mapping.table

    def _map(self, slots_stream: BinaryIO, header: bytes, size: int) -> Table:
        name, width = np.frombuffer(header, np.int64).tolist()
        pairs = np.memmap(slots_stream, np.int64, "r", shape=(size // _SLOT_BYTES, 2))
        slots = np.asarray(pairs)[1:]
        stem = self._folder / str(name)
        shape = (len(slots), width)
        vectors = _map_array(stem.with_suffix(_VECTORS_SUFFIX), np.float16, shape)
        codes = _map_array(stem.with_suffix(_CODES_SUFFIX), np.int8, shape)
        return Table(stem, slots, vectors, codes)

    def _write_slots(self, rows: NDArray[np.intp], slots: NDArray[np.int64]) -> None:
        rows_after_header = rows + 1
        _write_rows(self._slots_file, rows_after_header, slots)


def _map_array(file: Path, dtype: type[np.generic], shape: tuple[int, int]) -> NDArray[Any]:
    if shape[0] == 0:  # an empty file cannot be mapped
        return np.zeros(shape, dtype)
    # Windows would report a file that was cut short as a lack of memory.
    if file.stat().st_size < math.prod(shape) * np.dtype(dtype).itemsize:
        raise ValueError(f"{file} was cut short")
    return np.asarray(np.memmap(file, dtype, "r", shape=shape))


def _files_hold(table: Table) -> bool:
    """Whether the vector files are still as long as their mappings."""
    vector_bytes = table.stem.with_suffix(_VECTORS_SUFFIX).stat().st_size
    code_bytes = table.stem.with_suffix(_CODES_SUFFIX).stat().st_size
    return vector_bytes >= table.vectors.nbytes and code_bytes >= table.codes.nbytes


def _copy_rows(array: NDArray[Any], rows: NDArray[np.intp], target: Path) -> None:
    with target.open("wb") as stream:
        for start in range(0, len(rows), _ROWS_COPIED_AT_ONCE):
            some_rows = rows[start : start + _ROWS_COPIED_AT_ONCE]
            stream.write(array[some_rows].tobytes())


def _write_rows(file: Path, rows: NDArray[np.intp], values: NDArray[Any]) -> None:
    """Writes each of the values at its row, with one write for each run of adjacent rows.

    It does not write through a mapping, where a full disk would kill the process and not raise.
    """
    if len(rows) == 0:
        return
    row_bytes = values[0].nbytes
    run_starts = np.flatnonzero(np.diff(rows) != 1) + 1
    runs = zip(np.split(rows, run_starts), np.split(values, run_starts), strict=True)
    with file.open("r+b") as stream:
        for run_rows, run_values in runs:
            stream.seek(int(run_rows[0]) * row_bytes)
            stream.write(run_values.tobytes())
