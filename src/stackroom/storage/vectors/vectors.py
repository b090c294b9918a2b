"""One embedder's vectors, by the hash of the text that was embedded.

Every index shares them, so no text is embedded twice.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import StorageError
from stackroom.storage.database import Database
from stackroom.system import locations

FORMAT = 2
SCHEMA = """
CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL);
CREATE TABLE unused (key BLOB PRIMARY KEY, since REAL) WITHOUT ROWID;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT)
"""
_SELECT = "SELECT key, vector FROM vectors WHERE key IN ({})"
_STORED_TYPE = "<f2"  # half precision, which moves a cosine by about 0.0001


def stores_folder() -> Path:
    return locations.cache() / "vectors"


def store_folder(embedder: str) -> Path:
    return stores_folder() / f"{FORMAT}-{locations.key(1, embedder)}"


def as_stored(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Rounded as the store would, so that filling a backend again changes no score."""
    return vectors.astype(_STORED_TYPE).astype(np.float32)


class VectorStore:
    def __init__(self, database: Database, on_disk: Database | None = None) -> None:
        """A store in memory reads what it lacks from the one `on_disk`, and never writes there."""
        self.database = database
        self._on_disk = on_disk

    def get(self, keys: Sequence[bytes]) -> dict[bytes, NDArray[np.float32]]:
        """A damaged vector is not of unit length, and counts as missing."""
        rows = self.database.rows_in(_SELECT, keys)
        if self._on_disk and len(rows) < len(keys):
            with suppress(StorageError):
                rows = self._on_disk.rows_in(_SELECT, keys) + rows
        if not rows:
            return {}
        try:
            numbers = np.frombuffer(b"".join(vector for _, vector in rows), _STORED_TYPE)
            matrix = numbers.reshape(len(rows), -1).astype(np.float32)
        except (ValueError, TypeError) as error:
            raise self.database.discard(error) from error
        with np.errstate(all="ignore"):
            is_sound = abs(np.einsum("ij,ij->i", matrix, matrix) - 1) < 0.01
        return {rows[at][0]: matrix[at] for at in np.flatnonzero(is_sound)}

    def put(self, vectors: Mapping[bytes, NDArray[np.float32]]) -> None:
        rows = [(key, vector.astype(_STORED_TYPE).tobytes()) for key, vector in vectors.items()]
        with self.database.writing() as connection:
            connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def dimensions(self) -> int | None:
        """None while it is empty."""
        size = self.database.value("SELECT length(vector) FROM vectors LIMIT 1")
        return None if size is None else size // np.dtype(_STORED_TYPE).itemsize

    def calibration(self) -> list[float] | None:
        stored = self.database.value("SELECT value FROM facts WHERE name = 'scale'")
        return None if stored is None else list(json.loads(stored))

    def set_calibration(self, values: Sequence[float]) -> None:
        with self.database.writing() as connection:
            sql = "INSERT OR REPLACE INTO facts VALUES ('scale', ?)"
            connection.execute(sql, (json.dumps(values),))

    def close(self) -> None:
        self.database.close()
        if self._on_disk:
            self._on_disk.close()
