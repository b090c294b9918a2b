"""A backend on a Qdrant server or cluster, over its REST API."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stackroom.backends.remote import Collection, RemoteBackend
from stackroom.errors import PartError
from stackroom.parts import FileFilter


@dataclass
class QdrantBackend(RemoteBackend):
    # These apply to a new collection. None leaves them to the server.
    shards: int | None = None
    replicas: int | None = None

    @property
    def _path(self) -> str:
        return f"/collections/{self.collection_name}"

    def send_describe(self) -> Collection:
        config = self.server.call("GET", self._path)["result"]["config"]
        return Collection(self._path, config.get("metadata"))

    def send_create(self, width: int) -> None:
        body: dict[str, Any] = {
            "vectors": {"size": width, "distance": "Cosine"},
            "metadata": self.marks,
        }
        if self.shards:
            body["shard_number"] = self.shards
        if self.replicas:
            body["replication_factor"] = self.replicas
        self.server.call("PUT", self._path, body)
        self._write("PUT", f"{self._path}/index", {"field_name": "file", "field_schema": "integer"})

    def send_drop(self) -> None:
        self.server.call("DELETE", self._path)

    def send_upsert(
        self, path: str, passages: Sequence[int], files: Sequence[int], vectors: list[list[float]]
    ) -> None:
        points = [
            {"id": passage, "vector": vector, "payload": {"file": file}}
            for passage, file, vector in zip(passages, files, vectors, strict=True)
        ]
        self._write("PUT", f"{path}/points", {"points": points})

    def send_query(
        self, path: str, vector: list[float], limit: int, where: FileFilter | None
    ) -> list[tuple[int, float]]:
        body: dict[str, Any] = {"query": vector, "limit": limit}
        if where:
            body["filter"] = _file_filter(list(where.files), where.exclude)
        reply = self.server.call("POST", f"{path}/points/query", body, timeout=10)
        return [(int(point["id"]), float(point["score"])) for point in reply["result"]["points"]]

    def send_delete(self, path: str, files: list[int]) -> None:
        self._write("POST", f"{path}/points/delete", {"filter": _file_filter(files)})

    def send_count(self, path: str) -> int:
        reply = self.server.call("POST", f"{path}/points/count", {"exact": True})
        return int(reply["result"]["count"])

    def _write(self, method: str, path: str, body: object) -> None:
        """Makes a change and waits until it is applied, which Qdrant does not do by default."""
        reply = self.server.call(method, f"{path}?wait=true", body, timeout=60)
        if reply["result"]["status"] != "completed":
            raise PartError("Qdrant did not complete a write in time")


def _file_filter(files: list[int], exclude: bool = False) -> dict[str, Any]:
    clause = "must_not" if exclude else "must"
    return {clause: [{"key": "file", "match": {"any": files}}]}
