"""The facts about a supervised server: its kind, its name, and its files on this machine."""

import json
import sys
from typing import NamedTuple

from filelock import FileLock

from stackroom.errors import SettingsError
from stackroom.system import locations

HOST = "127.0.0.1"


class Kind(NamedTuple):
    """How to run one kind of server."""

    name: str
    image: str
    port_in_container: int
    data_in_container: str
    health_path: str
    no_telemetry: dict[str, str]  # the variables that turn it off


_CHROMA = Kind(
    name="chroma",
    image="chromadb/chroma:1.5.9",
    port_in_container=8000,
    data_in_container="/data",
    health_path="/api/v2/heartbeat",
    no_telemetry={"ANONYMIZED_TELEMETRY": "False"},
)
_QDRANT = Kind(
    name="qdrant",
    image="qdrant/qdrant:v1.19.0",
    port_in_container=6333,
    data_in_container="/qdrant/storage",
    health_path="/readyz",
    no_telemetry={"QDRANT__TELEMETRY_DISABLED": "true"},
)
_KINDS = {kind.name: kind for kind in (_CHROMA, _QDRANT)}


class Record(NamedTuple):
    """What is stored about a server that should be running. No process id is ever stored."""

    port: int
    in_docker: bool


class Installation:
    """The one server of a kind that belongs to this user's cache folder."""

    def __init__(self, kind: str) -> None:
        if kind not in _KINDS:
            raise SettingsError(f"there is no server for {kind!r}; choose chroma or qdrant")
        self.kind = _KINDS[kind]
        self.name = f"stackroom-{kind}-{locations.key(locations.cache())[:8]}"
        self.data = locations.cache().resolve() / "backends" / kind
        # Qdrant is known to lose data in a Windows folder that is mounted into its container, so
        # there it keeps its data in a Docker volume.
        self.volume = self.name if kind == "qdrant" and sys.platform == "win32" else None
        # The record lies beside the settings, where a sealed process cannot write. Otherwise that
        # process could name another port for the porter to connect to.
        self.control_folder = locations.config() / "backends"
        self.log_file = self.control_folder / f"{self.name}.log"
        self._record_file = self.control_folder / f"{self.name}.json"

    def read_record(self) -> Record | None:
        """The record, or None if the server is not meant to be running."""
        try:
            stored = json.loads(self._record_file.read_bytes())
            return Record(stored["port"], stored.get("docker", False))
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def write_record(self, record: Record) -> None:
        stored = {"port": record.port, "docker": record.in_docker}
        locations.write_atomically(self._record_file, json.dumps(stored).encode())

    def remove_record(self) -> None:
        self._record_file.unlink(missing_ok=True)

    def control_lock(self) -> FileLock:
        """Held by whoever is starting or stopping the server."""
        return self._lock("control")

    def process_lock(self) -> FileLock:
        """Held for as long as the server runs as a plain process."""
        return self._lock("keeper")

    def _lock(self, suffix: str) -> FileLock:
        return FileLock(locations.private_folder(self.control_folder) / f"{self.name}.{suffix}")
