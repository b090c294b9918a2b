"""Parses in a sealed process, under caps on memory and time, so that a crash or a hang costs one file.

The worker is given bytes, and can read none of the user's files. It answers in JSON, since it may have been subverted.
"""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO

from stackroom import children
from stackroom.document import Document, from_json, to_json
from stackroom.errors import PartError, UnreadableError
from stackroom.readers import formats
from stackroom.readers.limits import Limits
from stackroom.seal import hook, landlock, seccomp

_IDLE_SECONDS = 20


class Workers:
    """Each thread that parses has a worker of its own, so a read never waits behind a file that hangs."""

    def __init__(self) -> None:
        self._idle: list[tuple[subprocess.Popen[bytes], threading.Timer]] = []
        self._lock = threading.Lock()

    def read(self, suffix: str, data: bytes, limits: Limits, pdf_engine: str) -> Document:
        process = self._take(limits)
        assert process.stdin and process.stdout
        clock = threading.Timer(limits.max_file_seconds, process.kill)
        clock.daemon, reply, deadline = True, b"", time.monotonic() + limits.max_file_seconds
        clock.start()
        with suppress(OSError):
            pickle.dump((suffix, data, limits, pdf_engine), process.stdin)
            process.stdin.flush()
            reply = process.stdout.readline(int(limits.max_parser_mb * 1e6))
        clock.cancel()
        if reply.startswith(b"{") and reply.endswith(b"\n"):
            self._put_back(process)
            return from_json(reply)
        if reply.startswith(b'"') and b"memory" not in reply:
            self._put_back(process)
        else:
            _end(process)
        if time.monotonic() >= deadline:
            raise limits.refusal("max_file_seconds")
        raise UnreadableError(
            json.loads(reply)
            if reply
            else "its parser crashed: it is damaged, or max_parser_mb is too low"
        )

    def _take(self, limits: Limits) -> subprocess.Popen[bytes]:
        with self._lock:
            while self._idle:
                process, timer = self._idle.pop()
                timer.cancel()
                if process.poll() is None:
                    return process
        with suppress(OSError):
            process = children.start(
                __name__, limits.max_parser_mb, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
            if process.stdout and process.stdout.readline():
                return process
            _end(process)
        raise PartError(
            "the process that reads documents does not start; check free memory and max_parser_mb"
        )

    def _put_back(self, process: subprocess.Popen[bytes]) -> None:
        timer = threading.Timer(_IDLE_SECONDS, self.close)
        timer.daemon = True
        with self._lock:
            self._idle.append((process, timer))
            timer.start()

    def close(self) -> None:
        """Ends those that are idle. Others start when needed."""
        with self._lock:
            idle, self._idle = self._idle, []
        for process, timer in idle:
            timer.cancel()
            _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


def _confine(megabytes: int) -> None:
    hook.apply()
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # macOS has no cap on address space
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
    if seccomp.is_supported():
        with suppress(OSError):
            seccomp.apply()
            landlock.apply(read=landlock.python_needs(), write=[])


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    reply = b"ready"
    while True:
        replies.write(reply + b"\n")
        replies.flush()
        suffix, data, limits, pdf_engine = pickle.load(requests)
        sys.setrecursionlimit(1000 + 4 * limits.max_nesting)
        if sys.platform != "win32":  # for a hang that outlasts the parent
            signal.alarm(int(limits.max_file_seconds) + 5)
        try:
            reply = to_json(formats.read(suffix, data, limits, pdf_engine))
        except (UnreadableError, MemoryError) as error:
            reply = json.dumps(str(formats.refusal(error, limits))).encode()
        if sys.platform != "win32":
            signal.alarm(0)


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a parser prints must not pass for an answer
    _confine(int(sys.argv[1]))
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    with suppress(EOFError, OSError):
        _serve(sys.stdin.buffer, answers)
