"""Starts, finds and stops a Chroma or Qdrant server on this machine.

This never runs under the seal: a sealed process has the porter do it.
"""

import socket
import time
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from filelock import Timeout

from stackroom.backends import chroma_process, container
from stackroom.backends.installation import HOST, Installation, Record
from stackroom.errors import PartError
from stackroom.system import locations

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
        container.remove(self._server)
        port = _free_port()
        self._server.write_record(Record(port, in_docker=True))
        container.start(self._server, port)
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
            container.remove(self._server)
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
