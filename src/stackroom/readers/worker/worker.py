"""Parses in a sealed process, under caps on memory and time, so that a crash costs one file.

Other work that could take without end runs there too, such as a query in SQL. The worker is given
bytes, and can read none of the user's files. This module is the parent's side, and `main.py` is
the worker's.
"""

import json
import math
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from stackroom.errors import ClosedError, PartError, UnreadableError
from stackroom.printable import one_line
from stackroom.readers.limits import LimitError, Limits
from stackroom.readers.worker.guard import WorkerGuard
from stackroom.system import programs, windows

_Process = subprocess.Popen[bytes]
RESULT = b"D"
REFUSAL = b"R"
BROKEN_LIBRARY = b"B"
_LOW_PRIORITY = 10  # below searches and text, but above embedding


class Request(NamedTuple):
    job: Callable[..., bytes]  # a module's own function, which the worker imports
    arguments: tuple[object, ...]
    limits: Limits
    time_limit: str  # the name of the setting that limits its time

    @property
    def seconds(self) -> float:
        return float(getattr(self.limits, self.time_limit))


class Workers:
    """Each parse borrows an idle worker or starts one, so none waits behind a file that hangs."""

    def __init__(self, is_low_priority: bool = False) -> None:
        self._niceness = _LOW_PRIORITY if is_low_priority else 0
        self.on_idle: Callable[[], None] = lambda: None
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._guards: dict[_Process, WorkerGuard] = {}
        self._is_closed = False
        self._lock = threading.Lock()

    def run(
        self,
        job: Callable[..., bytes],
        *arguments: object,
        limits: Limits,
        time_limit: str = "max_file_seconds",
    ) -> bytes:
        """What the job returns. Raises `UnreadableError` if it does, or if it passes a limit."""
        request = Request(job, arguments, limits, time_limit)
        process = self._take(limits)
        guard = self._guards[process]
        guard.allow(request.seconds)
        reply = _exchange(process, request, limits.max_parser_mb)
        guard.allow(math.inf)
        is_sound = False
        try:
            if self._is_closed:
                raise ClosedError
            if guard.was_too_slow:
                raise limits.refusal(request.time_limit)
            if guard.was_too_large:
                raise limits.refusal("max_parser_mb")
            if reply.startswith(BROKEN_LIBRARY):
                raise broken_library(reply[1:].decode(errors="replace"))
            if reply.startswith(RESULT):
                is_sound = True
                return reply[1:]
            refusal = _refusal_in(reply)
            is_sound = not isinstance(refusal, LimitError) or refusal.limit != "max_parser_mb"
            raise refusal
        finally:
            self._give_back(process, is_sound)

    def end_idle(self) -> None:
        """Frees their memory. Others start when they are needed."""
        with self._lock:
            idle, self._idle = self._idle, []
        for process in idle:
            self._end(process)

    def close(self) -> None:
        """Also ends those that are parsing, whose callers get `ClosedError`."""
        with self._lock:
            self._is_closed = True
            for process in self._busy:
                process.kill()
        self.end_idle()

    def _take(self, limits: Limits) -> _Process:
        with self._lock:
            if self._is_closed:
                raise ClosedError
            while self._idle:
                process = self._idle.pop()
                if process.poll() is None:
                    self._busy.add(process)
                    return process
                self._end(process)
            process = _start(limits, self._niceness)
            self._guards[process] = WorkerGuard(process, limits.max_parser_mb)
            self._busy.add(process)
        if process.stdout and process.stdout.readline():  # it says when it is ready
            return process
        self._give_back(process, is_sound=False)
        raise ClosedError if self._is_closed else _does_not_start()

    def _give_back(self, process: _Process, is_sound: bool) -> None:
        with self._lock:
            self._busy.discard(process)
            is_kept = is_sound and not self._is_closed
            if is_kept:
                self._idle.append(process)
        if is_kept:
            self.on_idle()
        else:
            self._end(process)

    def _end(self, process: _Process) -> None:
        self._guards.pop(process).end()
        with suppress(OSError), process:
            process.kill()


def _start(limits: Limits, niceness: int) -> _Process:
    try:
        process = programs.start(
            "stackroom.readers.worker.main",
            limits.max_parser_mb,
            niceness,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except OSError as error:
        raise _does_not_start() from error
    if sys.platform == "win32":  # where a process is not told that its parent has gone
        with suppress(OSError):
            windows.end_with_this_process(process.pid)
    return process


def broken_library(cause: str) -> PartError:
    return PartError(f"a library that reads files does not load ({one_line(cause)}); reinstall it")


def _does_not_start() -> PartError:
    return PartError(
        "the process that reads documents does not start; check free memory and max_parser_mb"
    )


def _exchange(process: _Process, request: Request, largest_reply_mb: int) -> bytes:
    """The worker's whole reply, or nothing if it has died."""
    assert process.stdin and process.stdout
    try:
        pickle.dump(request, process.stdin)
        process.stdin.flush()
        length = int(process.stdout.readline(20))
        reply = process.stdout.read(length) if 0 < length <= largest_reply_mb * 1e6 else b""
    except (OSError, ValueError):
        return b""
    return reply if len(reply) == length else b""


def _refusal_in(reply: bytes) -> UnreadableError:
    if not reply:
        reason = "its parser crashed: it is damaged, or max_parser_mb is too low"
        return LimitError(reason, "max_parser_mb")
    reason, limit = json.loads(reply[1:])
    return LimitError(reason, limit) if limit in Limits._fields else UnreadableError(reason)
