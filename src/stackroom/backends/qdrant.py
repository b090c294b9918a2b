"""A Qdrant server or cluster, over its REST API."""

from collections.abc import Mapping, Sequence
from typing import Any

from stackroom.backends.remote import RemoteBackend
from stackroom.errors import PartError
from stackroom.net.endpoint import Endpoint
from stackroom.parts import FileFilter


class QdrantBackend(RemoteBackend):
    def __init__(
        self,
        server: Endpoint,
        collection: str,
        owner: str,
        embedder: str,
        shards: int | None = None,
        replicas: int | None = None,
    ) -> None:
        super().__init__(server, collection, owner, embedder)
        self._path = f"/collections/{collection}"
        self._layout = {
            name: n for name, n in (("shard_number", shards), ("replication_factor", replicas)) if n
        }

    def _describe(self) -> tuple[str, Mapping[str, Any] | None]:
        return self._path, self._server.call("GET", self._path)["result"]["config"].get("metadata")

    def _create(self, width: int) -> None:
        vectors = {"size": width, "distance": "Cosine"}
        self._server.call(
            "PUT", self._path, {"vectors": vectors, "metadata": self._mark, **self._layout}
        )
        self._write("PUT", f"{self._path}/index", {"field_name": "file", "field_schema": "integer"})

    def _drop(self) -> None:
        self._server.call("DELETE", self._path)

    def _upsert(
        self, path: str, passages: Sequence[int], files: Sequence[int], vectors: list[Any]
    ) -> None:
        rows = zip(passages, files, vectors, strict=True)
        points = [
            {"id": id, "vector": vector, "payload": {"file": file}} for id, file, vector in rows
        ]
        self._write("PUT", f"{path}/points", {"points": points})

    def _query(
        self, path: str, vector: list[Any], limit: int, where: FileFilter | None
    ) -> list[tuple[int, float]]:
        body = {"query": vector, "limit": limit} | (
            _filter(list(where.files), where.exclude) if where else {}
        )
        points = self._server.call("POST", f"{path}/points/query", body, 10)["result"]["points"]
        return [(int(point["id"]), float(point["score"])) for point in points]

    def _delete(self, path: str, files: list[int]) -> None:
        self._write("POST", f"{path}/points/delete", _filter(files))

    def _count(self, path: str) -> int:
        return int(
            self._server.call("POST", f"{path}/points/count", {"exact": True})["result"]["count"]
        )

    def _write(self, method: str, path: str, body: object) -> None:
        if (
            self._server.call(method, f"{path}?wait=true", body, 60)["result"]["status"]
            != "completed"
        ):
            raise PartError("Qdrant did not complete a write in time")


def _filter(files: list[int], exclude: bool = False) -> dict[str, Any]:
    return {
        "filter": {"must_not" if exclude else "must": [{"key": "file", "match": {"any": files}}]}
    }
