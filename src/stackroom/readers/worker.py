"""Parses in a sealed process, under caps on memory and time, so that a crash costs one file.

The worker is given bytes, and can read none of the user's files. It never answers with a pickle,
since a document may have subverted it. A reply is a line with its length, a byte that says whether
it is a document or a refusal, and then that.
"""

import io
import json
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from stackroom import children, windows
from stackroom.document import Document, from_bytes, to_bytes
from stackroom.errors import ClosedError, PartError, UnreadableError
from stackroom.printable import one_line
from stackroom.readers import formats
from stackroom.readers.limits import LimitError, Limits
from stackroom.readers.worker_guard import WorkerGuard
from stackroom.seal import hook, landlock, seccomp

_Process = subprocess.Popen[bytes]
_DOCUMENT = b"D"
_REFUSAL = b"R"
_BROKEN_LIBRARY = b"B"
_LOW_PRIORITY = 10  # below searches and text, but above embedding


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

    def read(
        self, suffix: str, data: bytes, limits: Limits, pdf_engine: str, ocr_page: int = 0
    ) -> Document:
        """With `ocr_page`, the document holds just the text that is recognised on that page."""
        limit_on_time = "max_ocr_seconds" if ocr_page else "max_file_seconds"
        return from_bytes(self._ask((suffix, data, pdf_engine, ocr_page), limits, limit_on_time))

    def read_several(
        self, suffix: str, contents: list[bytes], limits: Limits, pdf_engine: str
    ) -> list[Document]:
        """In one exchange, which takes longer than parsing a short mail. One fault fails all."""
        reply = io.BytesIO(self._ask((suffix, contents, pdf_engine, 0), limits, "max_file_seconds"))
        return [from_bytes(reply.read(int(reply.readline(20)))) for _ in contents]

    def _ask(self, task: tuple[object, ...], limits: Limits, limit_on_time: str) -> bytes:
        seconds = getattr(limits, limit_on_time)
        process = self._take(limits)
        guard = self._guards[process]
        guard.allow(seconds)
        reply = _exchange(process, (*task, limits, seconds), limits.max_parser_mb)
        guard.allow(math.inf)
        is_sound = False
        try:
            if self._is_closed:
                raise ClosedError
            if guard.was_too_slow:
                raise limits.refusal(limit_on_time)
            if guard.was_too_large:
                raise limits.refusal("max_parser_mb")
            if reply.startswith(_BROKEN_LIBRARY):
                cause = one_line(reply[1:].decode(errors="replace"))
                raise PartError(f"a library that reads files does not load ({cause}); reinstall it")
            if reply.startswith(_DOCUMENT):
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
        process = children.start(
            __name__,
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


def _does_not_start() -> PartError:
    return PartError(
        "the process that reads documents does not start; check free memory and max_parser_mb"
    )


def _exchange(process: _Process, request: object, largest_reply_mb: int) -> bytes:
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


# What follows runs in the worker.


def _confine(megabytes: int, niceness: int) -> None:
    hook.apply()
    if sys.platform == "win32":
        import psutil

        if niceness:
            psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        with suppress(OSError):
            windows.cap_own_memory(megabytes << 20)
    else:
        import resource

        os.nice(niceness)
        with suppress(ValueError, OSError):  # macOS has no cap on address space
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
    if seccomp.is_supported():
        with suppress(OSError):
            seccomp.apply()
            landlock.apply(read=landlock.python_needs(), write=[])


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    reply = b""  # the first, empty, says that the worker is ready
    while True:
        replies.write(_with_length(reply))
        replies.flush()
        suffix, data, pdf_engine, ocr_page, limits, seconds = pickle.load(requests)
        sys.setrecursionlimit(1000 + 4 * limits.max_nesting)
        _set_alarm(int(seconds) + 5)  # for a hang that outlasts the parent
        try:
            if ocr_page:
                reply = _DOCUMENT + to_bytes(formats.recognise(suffix, data, ocr_page, limits))
            elif isinstance(data, list):
                documents = (formats.read(suffix, each, limits, pdf_engine) for each in data)
                reply = _DOCUMENT + b"".join(map(_with_length, map(to_bytes, documents)))
            else:
                reply = _DOCUMENT + to_bytes(
                    formats.read_isolated(suffix, data, limits, pdf_engine)
                )
        except ImportError as error:
            reply = _BROKEN_LIBRARY + str(error).encode(errors="replace")
        except (UnreadableError, MemoryError) as error:
            refusal = formats.refusal(error, limits)
            limit = refusal.limit if isinstance(refusal, LimitError) else None
            reply = _REFUSAL + json.dumps([str(refusal), limit]).encode()
        _set_alarm(0)


def _with_length(data: bytes) -> bytes:
    return b"%d\n" % len(data) + data


def _set_alarm(seconds: int) -> None:
    if sys.platform != "win32":
        signal.alarm(seconds)


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a parser prints must not pass for an answer
    _confine(int(sys.argv[1]), int(sys.argv[2]))
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    with suppress(EOFError, OSError):
        _serve(sys.stdin.buffer, answers)
