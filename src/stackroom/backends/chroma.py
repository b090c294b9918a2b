"""A Chroma server, over its REST API. Chroma's in-process mode is unsafe when several processes share it."""

from collections.abc import Mapping, Sequence
from typing import Any

from stackroom.backends.remote import RemoteBackend, batches
from stackroom.parts import FileFilter

_COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"
_LONGEST_LIST = 20_000  # each value of a filter is a variable in Chroma's SQL


class ChromaBackend(RemoteBackend):
    def _describe(self) -> tuple[str, Mapping[str, Any] | None]:
        found = self._server.call("GET", f"{_COLLECTIONS}/{self._collection}")
        return f"{_COLLECTIONS}/{found['id']}", found["metadata"]

    def _create(self, width: int) -> None:
        index = {"hnsw": {"space": "cosine", "ef_search": 200}}
        self._server.call(
            "POST",
            _COLLECTIONS,
            {"name": self._collection, "metadata": self._mark, "configuration": index},
        )

    def _drop(self) -> None:
        self._server.call("DELETE", f"{_COLLECTIONS}/{self._collection}")

    def _upsert(
        self, path: str, passages: Sequence[int], files: Sequence[int], vectors: list[Any]
    ) -> None:
        rows = {
            "ids": list(map(str, passages)),
            "embeddings": vectors,
            "metadatas": [{"file": f} for f in files],
        }
        self._server.call("POST", f"{path}/upsert", rows)

    def _query(
        self, path: str, vector: list[Any], limit: int, where: FileFilter | None
    ) -> list[tuple[int, float]]:
        def ask(count: int, condition: object) -> list[tuple[int, float, int]]:
            body = {
                "query_embeddings": [vector],
                "n_results": count,
                "include": ["distances", "metadatas"],
            }
            found = self._server.call(
                "POST",
                f"{path}/query",
                body | ({"where": {"file": condition}} if where else {}),
                10,
            )
            rows = zip(found["ids"][0], found["distances"][0], found["metadatas"][0], strict=True)
            return [
                (int(id), 1 - distance, metadata["file"])
                for id, distance, metadata in rows
                if metadata
            ]

        if not where:
            rows = ask(limit, None)
        elif not where.exclude:
            rows = [
                row
                for files in batches(list(where.files), _LONGEST_LIST)
                for row in ask(limit, {"$in": files})
            ]
        else:  # what does not fit in the list is dropped here, from ever longer answers
            count, listed = limit, {"$nin": list(where.files)[:_LONGEST_LIST]}
            while (
                len(rows := ask(count, listed)) == count
                and sum(where.allows(row[2]) for row in rows) < limit
            ):
                count *= 4
        allowed = ((id, cosine) for id, cosine, file in rows if not where or where.allows(file))
        return sorted(allowed, key=lambda row: -row[1])[:limit]

    def _delete(self, path: str, files: list[int]) -> None:
        self._server.call("POST", f"{path}/delete", {"where": {"file": {"$in": files}}})

    def _count(self, path: str) -> int:
        return int(self._server.call("GET", f"{path}/count"))
