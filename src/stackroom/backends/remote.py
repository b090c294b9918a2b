"""What the clients of Chroma and Qdrant share: a collection that is ours, or else is never touched."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import PartError
from stackroom.net.endpoint import Endpoint, EndpointError
from stackroom.parts import FileFilter

_NUMBERS_IN_A_REQUEST = 400_000  # about 8 MB of JSON
_MOST_IN_A_REQUEST = 5000


class RemoteBackend(ABC):
    def __init__(self, server: Endpoint, collection: str, owner: str, embedder: str) -> None:
        self._server, self._collection = server, collection
        self._mark = {"stackroom_owner": owner, "stackroom_embedder": embedder}
        self._known: str | None = None

    def upsert(
        self, passages: Sequence[int], files: Sequence[int], vectors: NDArray[np.float32]
    ) -> None:
        if not passages:
            return
        if not (path := self._ours()):
            self._create(vectors.shape[1])
            path = self._ours() or ""
        size = min(_NUMBERS_IN_A_REQUEST // vectors.shape[1], _MOST_IN_A_REQUEST)
        for rows in (slice(start, start + size) for start in range(0, len(passages), size)):
            self._upsert(path, passages[rows], files[rows], vectors[rows].tolist())

    def query(
        self, vector: NDArray[np.float32], limit: int, where: FileFilter | None = None
    ) -> list[tuple[int, float]]:
        if where and not where.files:
            return self.query(vector, limit) if where.exclude else []
        was_known = self._known
        try:
            return (
                self._query(path, vector.tolist(), limit, where)
                if (path := was_known or self._ours())
                else []
            )
        except EndpointError as error:
            self._known = None
            if (
                was_known and error.status == 404
            ):  # another process has emptied it, and may have made it again
                return self.query(vector, limit, where)
            raise

    def delete(self, files: Sequence[int]) -> None:
        if path := self._ours():
            for batch in batches(files, _MOST_IN_A_REQUEST):
                self._delete(path, batch)

    def delete_all(self) -> None:
        if self._ours():
            self._known = None
            self._drop()

    def count(self) -> int:
        return int(self._count(path)) if (path := self._ours()) else 0

    def _ours(self) -> str | None:
        """The collection's path, if it exists. It is looked up again before every write."""
        self._known = None
        try:
            path, metadata = self._describe()
        except EndpointError as error:
            if error.status == 404:
                return None
            raise
        for key, maker in (
            ("stackroom_owner", "someone else, or for other files"),
            ("stackroom_embedder", "another embedder"),
        ):
            if (metadata or {}).get(key) != self._mark[key]:
                raise PartError(
                    f"the collection {self._collection} was made by {maker}, and is left as it is; "
                    "choose another --collection"
                )
        self._known = path
        return path

    @abstractmethod
    def _describe(self) -> tuple[str, Mapping[str, Any] | None]: ...

    @abstractmethod
    def _create(self, width: int) -> None: ...

    @abstractmethod
    def _drop(self) -> None: ...

    @abstractmethod
    def _upsert(
        self, path: str, passages: Sequence[int], files: Sequence[int], vectors: list[Any]
    ) -> None: ...

    @abstractmethod
    def _query(
        self, path: str, vector: list[Any], limit: int, where: FileFilter | None
    ) -> list[tuple[int, float]]: ...

    @abstractmethod
    def _delete(self, path: str, files: list[int]) -> None: ...

    @abstractmethod
    def _count(self, path: str) -> int: ...


def batches(files: Sequence[int], size: int) -> Iterator[list[int]]:
    return (list(files[start : start + size]) for start in range(0, len(files), size))
