"""Runs Chroma as a plain process, under a small watcher process that outlives Stackroom.

The watcher starts Chroma again if it dies, and ends it once the record no longer names its port.
So removing the record stops the server, and nobody signals a process id that may have been reused.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from typing import BinaryIO

from stackroom.backends.installation import HOST, Installation
from stackroom.system import programs

_SECONDS_BETWEEN_CHECKS = 0.25
_SECONDS_TO_END = 15
_SECONDS_OF_A_REAL_START = 3  # a server that ends sooner cannot start, so trying again is no use


def find_program() -> str | None:
    """The `chroma` command, beside this Python or on the PATH."""
    return programs.beside_python("chroma") or programs.on_path("chroma")


def start(server: Installation, program: str, port: int) -> subprocess.Popen[bytes]:
    """Starts the watcher. The record must already name this port."""
    folder = server.control_folder
    return programs.start(__name__, program, port, stderr=subprocess.DEVNULL, cwd=folder)


def _keep_running(program: str, port: int) -> None:
    """The watcher's main loop."""
    server = Installation("chroma")
    with server.process_lock(), server.log_file.open("wb") as log:
        while _is_wanted(server, port):
            started = time.monotonic()
            _run_while_wanted(server, program, port, log)
            if time.monotonic() - started < _SECONDS_OF_A_REAL_START:
                return


def _run_while_wanted(server: Installation, program: str, port: int, log: BinaryIO) -> None:
    command = [program, "run", "--path", str(server.data), "--host", HOST, "--port", str(port)]
    environment = os.environ | server.kind.no_telemetry
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=log, env=environment
    ) as chroma:
        while chroma.poll() is None and _is_wanted(server, port):
            time.sleep(_SECONDS_BETWEEN_CHECKS)
        chroma.terminate()
        with suppress(subprocess.TimeoutExpired):
            chroma.wait(_SECONDS_TO_END)
        chroma.kill()


def _is_wanted(server: Installation, port: int) -> bool:
    record = server.read_record()
    return record is not None and record.port == port


if __name__ == "__main__":
    _keep_running(program=sys.argv[1], port=int(sys.argv[2]))
