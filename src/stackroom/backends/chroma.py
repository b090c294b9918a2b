"""A backend on a Chroma server, over its REST API.

Chroma's in-process mode is not used, because it is unsafe when several processes share it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from stackroom.backends.remote import Collection, RemoteBackend, batches
from stackroom.parts import FileFilter

COLLECTIONS_PATH = "/api/v2/tenants/default_tenant/databases/default_database/collections"
MOST_FILES_IN_A_FILTER = 20_000  # each is a variable in Chroma's SQL, which allows only so many


class _Match(NamedTuple):
    passage: int
    file: int
    cosine: float


class ChromaBackend(RemoteBackend):
    def send_describe(self) -> Collection:
        found = self.server.call("GET", f"{COLLECTIONS_PATH}/{self.collection_name}")
        # Rows are reached by the collection's id, not by its name.
        return Collection(f"{COLLECTIONS_PATH}/{found['id']}", found["metadata"])

    def send_create(self, width: int) -> None:
        body = {
            "name": self.collection_name,
            "metadata": self.marks,
            "configuration": {"hnsw": {"space": "cosine", "ef_search": 200}},
        }
        self.server.call("POST", COLLECTIONS_PATH, body)

    def send_drop(self) -> None:
        self.server.call("DELETE", f"{COLLECTIONS_PATH}/{self.collection_name}")

    def send_upsert(
        self, path: str, passages: Sequence[int], files: Sequence[int], vectors: list[list[float]]
    ) -> None:
        body = {
            "ids": [str(passage) for passage in passages],
            "embeddings": vectors,
            "metadatas": [{"file": file} for file in files],
        }
        self.server.call("POST", f"{path}/upsert", body)

    def send_query(
        self, path: str, vector: list[float], limit: int, where: FileFilter | None
    ) -> list[tuple[int, float]]:
        if where is None:
            matches = self._nearest(path, vector, limit)
        elif where.exclude:
            matches = self._nearest_outside(path, vector, limit, where)
        else:
            matches = self._nearest_within(path, vector, limit, where)
        best_first = sorted(matches, key=lambda match: -match.cosine)
        return [(match.passage, match.cosine) for match in best_first[:limit]]

    def send_delete(self, path: str, files: list[int]) -> None:
        self.server.call("POST", f"{path}/delete", {"where": {"file": {"$in": files}}})

    def send_count(self, path: str) -> int:
        return int(self.server.call("GET", f"{path}/count"))

    def _nearest_within(
        self, path: str, vector: list[float], limit: int, where: FileFilter
    ) -> list[_Match]:
        """The nearest passages of the listed files. A long list takes several requests."""
        matches = []
        for files in batches(list(where.files), MOST_FILES_IN_A_FILTER):
            matches += self._nearest(path, vector, limit, {"$in": files})
        return [match for match in matches if where.allows(match.file)]

    def _nearest_outside(
        self, path: str, vector: list[float], limit: int, where: FileFilter
    ) -> list[_Match]:
        """The nearest passages of all other files.

        The server is told of as many files as fit in a filter. The rest are dropped here, and more
        passages are asked for until enough remain.
        """
        condition = {"$nin": list(where.files)[:MOST_FILES_IN_A_FILTER]}
        count = limit
        while True:
            matches = self._nearest(path, vector, count, condition)
            allowed = [match for match in matches if where.allows(match.file)]
            may_have_more = len(matches) == count
            if len(allowed) >= limit or not may_have_more:
                return allowed
            count *= 4

    def _nearest(
        self, path: str, vector: list[float], count: int, file_condition: object = None
    ) -> list[_Match]:
        body: dict[str, Any] = {
            "query_embeddings": [vector],
            "n_results": count,
            "include": ["distances", "metadatas"],
        }
        if file_condition is not None:
            body["where"] = {"file": file_condition}
        found = self.server.call("POST", f"{path}/query", body, timeout=10)
        # Each of these has a list for each query vector, and there is one.
        rows = zip(found["ids"][0], found["distances"][0], found["metadatas"][0], strict=True)
        return [
            _Match(int(passage), metadata["file"], cosine=1 - distance)
            for passage, distance, metadata in rows
            if metadata  # a row that was just deleted has none
        ]
