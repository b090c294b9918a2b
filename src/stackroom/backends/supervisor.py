"""Starts, finds and stops a Chroma or Qdrant server on this machine, in Docker or as a process.

This never runs under the seal: a sealed process has the porter do it.
"""

import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from filelock import Timeout

from stackroom.backends import chroma_process
from stackroom.backends.installation import HOST, Installation, Record
from stackroom.errors import PartError
from stackroom.printable import one_line
from stackroom.system import locations, programs

_SECONDS_TO_START = 60
_SECONDS_TO_STOP = 30


class BackendServer:
    """A server on loopback that outlives this process. Its data outlives the server."""

    def __init__(self, kind: str) -> None:
        self._server = Installation(kind)
        self._kind = kind
        self.data = self._server.data
        self.volume = self._server.volume  # in Docker; if there is one, the data is there instead

    def status(self) -> str | None:
        """The server's URL, if it is up and healthy."""
        record = self._server.read_record()
        if record is None or not self._is_healthy(record.port):
            return None
        return f"http://{HOST}:{record.port}"

    def up(self, docker: bool = False) -> str:
        """Starts the server unless it is running, and returns its URL once it is healthy.

        Chroma runs as a plain process where it is installed, unless `docker` is set.
        """
        with self._server.control_lock():
            url = self.status()
            if url:
                return url
            self._stop()
            # A sealed process can write the cache, and could point a link at any folder.
            if locations.private_folder(self.data).resolve() != self.data:
                raise PartError(f"{self.data} is a link; make it a plain folder")
            may_run_plainly = self._kind == "chroma" and not docker
            program = chroma_process.find_program() if may_run_plainly else None
            if program:
                return self._start_process(program)
            return self._start_container()

    def down(self) -> None:
        """Stops the server, if it is running."""
        with self._server.control_lock():
            self._stop()

    def _start_process(self, program: str) -> str:
        port = _free_port()
        self._server.write_record(Record(port, in_docker=False))
        watcher = chroma_process.start(self._server, program, port)
        return self._wait_until_healthy(
            log=str(self._server.log_file), has_ended=lambda: watcher.poll() is not None
        )

    def _start_container(self) -> str:
        _remove_container(self._server)
        port = _free_port()
        self._server.write_record(Record(port, in_docker=True))
        _run_container(self._server, port)
        return self._wait_until_healthy(
            log=f"`docker logs {self._server.name}`", has_ended=lambda: False
        )

    def _wait_until_healthy(self, log: str, has_ended: Callable[[], bool]) -> str:
        deadline = time.monotonic() + _SECONDS_TO_START
        while True:
            url = self.status()
            if url:
                return url
            if time.monotonic() > deadline or has_ended():
                raise PartError(f"the {self._kind} server did not become healthy; see {log}")
            time.sleep(0.1)

    def _is_healthy(self, port: int) -> bool:
        try:
            with closing(HTTPConnection(HOST, port, timeout=5)) as connection:
                connection.request("GET", self._server.kind.health_path)
                return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False

    def _stop(self) -> None:
        record = self._server.read_record()
        if record and record.in_docker:
            _remove_container(self._server)
        self._server.remove_record()  # which tells the watcher of a plain process to end it
        process_lock = self._server.process_lock()
        try:
            process_lock.acquire(timeout=_SECONDS_TO_STOP)
        except Timeout:
            raise PartError(f"the {self._kind} server does not stop; end its process") from None
        process_lock.release()


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        port: int = listener.getsockname()[1]
    return port


def connect(kind: str) -> socket.socket:
    """The errand that connects to the supervised server, after starting it if need be."""
    url = BackendServer(kind).up()
    return socket.create_connection((HOST, urlsplit(url).port), timeout=3)


def _run_container(server: Installation, port: int) -> None:
    """Starts the pinned image, on loopback only and with its telemetry off."""
    kind = server.kind
    options = ["--detach", "--name", server.name, "--label", _label(server)]
    options += ["--restart", "unless-stopped"]
    options += ["-p", f"{HOST}:{port}:{kind.port_in_container}"]
    options += ["-v", f"{server.volume or server.data}:{kind.data_in_container}"]
    for name, value in kind.no_telemetry.items():
        options += ["-e", f"{name}={value}"]
    _docker(server, "run", *options, kind.image)


def _remove_container(server: Installation) -> None:
    """Stops and removes our container, if there is one.

    It is found by our label. A stranger's container of the same name is left alone, and Docker
    then refuses to start ours.
    """
    listing = _docker(server, "ps", "--all", "--quiet", "--filter", f"label={_label(server)}")
    for container in listing.split():
        _docker(server, "stop", container)
        _docker(server, "rm", container)


def _label(server: Installation) -> str:
    return f"stackroom={server.name}"


def _docker(server: Installation, command: str, *arguments: str) -> str:
    """Runs a Docker command, and returns what it prints."""
    docker = programs.on_path("docker")
    if docker is None:
        kind = server.kind.name
        needed = "Docker, or the extra `chroma`" if kind == "chroma" else "Docker"
        raise PartError(f"no {kind} server can be started: install {needed}, or pass --backend-url")
    done = subprocess.run(
        [docker, command, *arguments], stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode != 0:
        complaint = one_line(done.stderr.decode(errors="replace"))
        raise PartError(f"`docker {command}` failed: {complaint}")
    return done.stdout.decode(errors="replace")
