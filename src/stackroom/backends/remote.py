"""What the clients of Chroma and Qdrant share.

A collection is marked with its owner and its embedder as it is made. One with other marks, or with
none, is never read or changed.
"""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from stackroom.errors import PartError
from stackroom.net.endpoint import Endpoint, EndpointError
from stackroom.parts import FileFilter
from stackroom.system import locations

_MOST_NUMBERS_IN_A_REQUEST = 400_000  # about 8 MB of JSON
_MOST_ITEMS_IN_A_REQUEST = 5000
_NOT_FOUND = 404
_OWNER_MARK = "stackroom_owner"
_EMBEDDER_MARK = "stackroom_embedder"
_SYSTEM_ID_FILE = Path("/etc/machine-id")  # on Linux only, and not in every container


class Collection(NamedTuple):
    """A collection as its server describes it."""

    path: str  # of its URL
    metadata: Mapping[str, Any] | None


@dataclass
class RemoteBackend(ABC):
    """A backend on a server. A subclass gives the requests for one kind of server."""

    server: Endpoint
    collection_name: str
    owner: str
    embedder: str

    def __post_init__(self) -> None:
        self.marks = {_OWNER_MARK: self.owner, _EMBEDDER_MARK: self.embedder}
        self._known_path: str | None = None  # spares a query the look-up

    def upsert(
        self, passages: Sequence[int], files: Sequence[int], vectors: NDArray[np.float32]
    ) -> None:
        if not passages:
            return
        width = vectors.shape[1]
        path = self._look_up() or self._create(width)
        batch_size = min(_MOST_NUMBERS_IN_A_REQUEST // width, _MOST_ITEMS_IN_A_REQUEST)
        for start in range(0, len(passages), batch_size):
            rows = slice(start, start + batch_size)
            self.send_upsert(path, passages[rows], files[rows], vectors[rows].tolist())

    def query(
        self, vector: NDArray[np.float32], limit: int, where: FileFilter | None = None
    ) -> list[tuple[int, float]]:
        if where and not where.files:  # servers refuse an empty list
            return self.query(vector, limit) if where.exclude else []
        known_path = self._known_path
        try:
            path = known_path or self._look_up()
            if path is None:
                return []
            return self.send_query(path, vector.tolist(), limit, where)
        except EndpointError as error:
            self._known_path = None
            if known_path and error.status == _NOT_FOUND:
                # Another process has dropped the collection, and may have made it again.
                return self.query(vector, limit, where)
            raise

    def delete(self, files: Sequence[int]) -> None:
        path = self._look_up()
        if path is None:
            return
        for batch in batches(files, _MOST_ITEMS_IN_A_REQUEST):
            self.send_delete(path, batch)

    def delete_all(self) -> None:
        if self._look_up() is not None:
            self._known_path = None
            self.send_drop()

    def count(self) -> int:
        path = self._look_up()
        return 0 if path is None else self.send_count(path)

    def close(self) -> None:
        """Closes its connections to the server."""
        self.server.close()

    def _look_up(self) -> str | None:
        """The collection's path, or None if there is none. Raises `PartError` if it is not ours.

        This is done again before every write, since the collection may have been replaced.
        """
        self._known_path = None
        try:
            collection = self.send_describe()
        except EndpointError as error:
            if error.status == _NOT_FOUND:
                return None
            raise
        metadata = collection.metadata or {}
        if metadata.get(_OWNER_MARK) != self.owner:
            raise self._not_ours(made_by="someone else or an earlier release, or for other files")
        if metadata.get(_EMBEDDER_MARK) != self.embedder:
            raise self._not_ours(made_by="another embedder")
        self._known_path = collection.path
        return collection.path

    def _create(self, width: int) -> str:
        """Makes the collection, and returns its path."""
        self.send_create(width)
        path = self._look_up()
        if path is None:
            raise PartError(
                f"the collection {self.collection_name} was gone as soon as it was made"
            )
        return path

    def _not_ours(self, made_by: str) -> PartError:
        return PartError(
            f"the collection {self.collection_name} was made by {made_by}, and is left as it is; "
            "delete it on the server, or choose another --collection"
        )

    # The requests. They check nothing, so only the methods above may call them.

    @abstractmethod
    def send_describe(self) -> Collection:
        """Raises an `EndpointError` with the status 404 if there is no such collection."""

    @abstractmethod
    def send_create(self, width: int) -> None:
        """Makes the collection for cosine search, with `marks` as its metadata."""

    @abstractmethod
    def send_drop(self) -> None: ...

    @abstractmethod
    def send_upsert(
        self, path: str, passages: Sequence[int], files: Sequence[int], vectors: list[list[float]]
    ) -> None: ...

    @abstractmethod
    def send_query(
        self, path: str, vector: list[float], limit: int, where: FileFilter | None
    ) -> list[tuple[int, float]]: ...

    @abstractmethod
    def send_delete(self, path: str, files: list[int]) -> None: ...

    @abstractmethod
    def send_count(self, path: str) -> int: ...


def batches(files: Sequence[int], size: int) -> Iterator[list[int]]:
    for start in range(0, len(files), size):
        yield list(files[start : start + size])


def machine_id() -> str:
    """Tells this machine from others, so that two of them never share a collection.

    It is the system's id or, where there is none, a random one that is made once and stored.
    """
    with suppress(OSError):
        if system_id := _SYSTEM_ID_FILE.read_text("ascii").strip():
            return system_id
    folder = locations.private_folder(locations.data() / "identity")
    file = folder / "machine-id"
    with FileLock(folder / ".lock"):
        if not file.exists():
            locations.write_atomically(file, secrets.token_hex(16).encode())
    return file.read_text("ascii")
