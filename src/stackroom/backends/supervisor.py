"""Starts, finds and stops a Chroma or Qdrant server on this machine. It never runs under the seal."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from stackroom import children, locations
from stackroom.errors import PartError, SettingsError
from stackroom.printable import one_line

_START_SECONDS = 60


class _Kind(NamedTuple):
    image: str
    port: int
    data: str
    health: str
    no_telemetry: str


_KINDS = {
    "chroma": _Kind(
        "chromadb/chroma:1.5.9", 8000, "/data", "/api/v2/heartbeat", "ANONYMIZED_TELEMETRY=False"
    ),
    "qdrant": _Kind(
        "qdrant/qdrant:v1.19.0",
        6333,
        "/qdrant/storage",
        "/readyz",
        "QDRANT__TELEMETRY_DISABLED=true",
    ),
}


class BackendServer:
    """A server on loopback that outlives this process. Its data, in the folder `data`, outlives the server."""

    def __init__(self, kind: str) -> None:
        if kind not in _KINDS:
            raise SettingsError(f"there is no server for {kind!r}; choose chroma or qdrant")
        self._kind, self._facts = kind, _KINDS[kind]
        self._name = f"stackroom-{kind}-{locations.key(locations.cache())[:8]}"
        self.data = locations.cache().resolve() / "backends" / kind
        # Beside the settings, where a sealed process cannot write another port for the porter to connect to.
        self._record = locations.config() / "backends" / f"{self._name}.json"

    def status(self) -> str | None:
        """The server's URL, if it is up and healthy."""
        if port := self._state().get("port"):
            with (
                suppress(OSError, HTTPException),
                closing(HTTPConnection("127.0.0.1", port, timeout=5)) as server,
            ):
                server.request("GET", self._facts.health)
                return f"http://127.0.0.1:{port}" if server.getresponse().status == 200 else None
        return None

    def up(self, docker: bool = False) -> str:
        """Returns its URL once it is healthy. Chroma runs as a plain process where it is installed, unless `docker`."""
        with self._lock("control"):
            if url := self.status():
                return url
            self._stop()
            if locations.private_folder(self.data).resolve() != self.data:
                raise PartError(f"{self.data} is a link; make it a plain folder")
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            scripts = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
            program = (
                shutil.which("chroma", path=scripts)
                if self._kind == "chroma" and not docker
                else None
            )
            if program:
                locations.write_atomically(self._record, json.dumps({"port": port}).encode())
                keeper = children.start(
                    __name__, program, port, stderr=subprocess.DEVNULL, cwd=self._record.parent
                )
            else:
                self._run_container(port)
            deadline = time.monotonic() + _START_SECONDS
            while not (url := self.status()):
                if time.monotonic() > deadline or (program and keeper.poll() is not None):
                    log = (
                        self._record.with_suffix(".log")
                        if program
                        else f"`docker logs {self._name}`"
                    )
                    raise PartError(f"the {self._kind} server did not become healthy; see {log}")
                time.sleep(0.1)
            return url

    def down(self) -> None:
        with self._lock("control"):
            self._stop()

    def _stop(self) -> None:
        if self._state().get("docker"):
            self._remove_container()
        self._record.unlink(missing_ok=True)  # which tells the keeper of a plain process to end it
        try:
            with self._lock("keeper").acquire(timeout=30):
                pass
        except Timeout:
            raise PartError(f"the {self._kind} server does not stop; end its process") from None

    def _run_container(self, port: int) -> None:
        self._remove_container()
        locations.write_atomically(
            self._record, json.dumps({"port": port, "docker": True}).encode()
        )
        facts = self._facts
        self._docker(
            *("run", "--detach", "--name", self._name, "--label", f"stackroom={self._name}"),
            *("--restart", "unless-stopped", "-p", f"127.0.0.1:{port}:{facts.port}"),
            *("-v", f"{self.data}:{facts.data}", "-e", facts.no_telemetry, facts.image),
        )

    def _remove_container(self) -> None:
        """Only one with our label: another of the same name makes Docker refuse to start ours."""
        for container in self._docker(
            "ps", "--all", "--quiet", "--filter", f"label=stackroom={self._name}"
        ).split():
            self._docker("stop", container)
            self._docker("rm", container)

    def _docker(self, *arguments: str) -> str:
        if not (docker := shutil.which("docker")):
            extra = ", or the extra `chroma`" if self._kind == "chroma" else ""
            raise PartError(
                f"no {self._kind} server can be started: install Docker{extra}, or pass --backend-url"
            )
        done = subprocess.run([docker, *arguments], stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            raise PartError(
                f"`docker {arguments[0]}` failed: {one_line(done.stderr.decode(errors='replace'))}"
            )
        return done.stdout.decode(errors="replace")

    def _state(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._record.read_bytes()))
        except (OSError, ValueError):
            return {}

    def _lock(self, which: str) -> FileLock:
        return FileLock(locations.private_folder(self._record.parent) / f"{self._name}.{which}")

    def _keep(self, program: str, port: int) -> None:
        """Runs Chroma for as long as the record names its port, and again if it dies. No process id is ever stored."""
        command = [
            program,
            "run",
            "--path",
            str(self.data),
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
        ]
        environment = os.environ | dict([self._facts.no_telemetry.split("=")])
        with self._lock("keeper"), Path(self._record.with_suffix(".log")).open("wb") as log:
            while self._state().get("port") == port:
                started = time.monotonic()
                with subprocess.Popen(
                    command, stdout=subprocess.DEVNULL, stderr=log, env=environment
                ) as server:
                    while server.poll() is None and self._state().get("port") == port:
                        time.sleep(0.25)
                    server.terminate()
                    with suppress(subprocess.TimeoutExpired):
                        server.wait(15)
                    server.kill()
                if time.monotonic() < started + 3:  # it will not start, so trying again is no use
                    return


def connect(kind: str) -> socket.socket:
    """The porter's errand."""
    return socket.create_connection(
        ("127.0.0.1", int(BackendServer(kind).up().rpartition(":")[2])), timeout=3
    )


if __name__ == "__main__":
    BackendServer("chroma")._keep(sys.argv[1], int(sys.argv[2]))
