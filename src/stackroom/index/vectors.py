"""One embedder's vectors, by the hash of their text. Every index shares them, so no text is embedded twice."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stackroom import locations
from stackroom.errors import StorageError
from stackroom.index.database import Database, Renewed, usable_folder

FORMAT = 1
_SELECT = "SELECT key, vector FROM vectors WHERE key IN ({})"
_SCHEMA = """
CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL);
CREATE TABLE unused (key BLOB PRIMARY KEY, since REAL) WITHOUT ROWID;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT)
"""


class VectorStore:
    """Vectors are kept in half precision, which moves a cosine by about 0.0001."""

    def __init__(self, database: Database, behind: "VectorStore | None" = None) -> None:
        """A store in memory reads what it lacks from the one on disk `behind` it, and never writes there."""
        self.database, self._behind = database, behind

    def get(self, keys: Sequence[bytes]) -> dict[bytes, NDArray[np.float32]]:
        rows = self.database.rows_in(_SELECT, keys)
        if self._behind and len(rows) < len(keys):
            with suppress(StorageError):
                rows = self._behind.database.rows_in(_SELECT, keys) + rows
        if not rows:
            return {}
        try:
            matrix = (
                np.frombuffer(b"".join(row[1] for row in rows), "<f2")
                .reshape(len(rows), -1)
                .astype(np.float32)
            )
        except (ValueError, TypeError) as error:
            raise self.database.discard(error) from error
        with np.errstate(
            all="ignore"
        ):  # a damaged vector is not of unit length, and counts as missing
            sound = abs(np.einsum("ij,ij->i", matrix, matrix) - 1) < 0.01
        return {
            row[0]: vector
            for row, vector, is_sound in zip(rows, matrix, sound, strict=True)
            if is_sound
        }

    def put(self, vectors: Mapping[bytes, NDArray[np.float32]]) -> None:
        with self.database.writing() as connection:
            rows = ((key, vector.astype("<f2").tobytes()) for key, vector in vectors.items())
            connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def width(self) -> int | None:
        return next(
            (
                size // 2
                for (size,) in self.database.rows("SELECT length(vector) FROM vectors LIMIT 1")
            ),
            None,
        )

    def calibration(self) -> list[float] | None:
        return next(
            (
                json.loads(v)
                for (v,) in self.database.rows("SELECT value FROM facts WHERE name = 'scale'")
            ),
            None,
        )

    def set_calibration(self, values: Sequence[float]) -> None:
        with self.database.writing() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO facts VALUES ('scale', ?)", (json.dumps(values),)
            )


def vectors_folder(embedder: str) -> Path:
    return locations.cache() / "vectors" / locations.key(FORMAT, embedder)


def open_vectors(parent: Path, on_disk: bool) -> Renewed[VectorStore]:
    if on_disk:
        return Renewed(parent, _SCHEMA, VectorStore)
    behind = VectorStore(Database(folder)) if (folder := usable_folder(parent)) else None
    return Renewed(None, _SCHEMA, lambda database: VectorStore(database, behind))
