"""Requests to a helper process, which may answer with an open file or socket. Linux only.

The helper's stdin is a socket, called the line. For each request the asker makes a new pair of
sockets and passes one of them down the line. The request and its reply travel over that pair as
JSON, so threads need not take turns.
"""

import json
import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from stackroom.system import programs

_LONGEST_MESSAGE = 65536
_SECONDS_BETWEEN_STOP_CHECKS = 0.05

# Untyped, because Windows lacks send_fds and recv_fds. No channel is ever made there.
_unix: Any = socket


class Reply(NamedTuple):
    """A helper's answer."""

    fault: Any = None  # why the request failed, if it did
    handle: int | None = None  # the file descriptor that was opened, if any


class Channel:
    """Starts a helper process, and asks it for things."""

    def __init__(self, module: str, brief: object) -> None:
        """The `brief` lists all that the helper will ever do. No request can add to it."""
        self._line, their_end = socket.socketpair()
        with their_end:
            self.process = programs.start(module, json.dumps(brief), stdin=their_end.fileno())

    def ask(
        self, request: object, timeout: float | None = None, stop: threading.Event | None = None
    ) -> Reply:
        """Sends a request and waits for the reply. Raises `OSError` if none comes.

        The wait ends after `timeout` seconds. Given a `stop`, it ends only when that is set, with
        `InterruptedError`.
        """
        our_end, their_end = socket.socketpair()
        with our_end:
            with their_end:
                _unix.send_fds(self._line, [b"?"], [their_end.fileno()])
            our_end.settimeout(timeout)
            our_end.sendall(json.dumps(request).encode())
            our_end.shutdown(socket.SHUT_WR)
            if stop is None:
                return _receive_reply(our_end)
            return _receive_reply_unless_stopped(our_end, stop)


def _receive_reply(connection: socket.socket) -> Reply:
    message, handle = _receive(connection, _LONGEST_MESSAGE)
    if not message:
        raise ConnectionError("the helper process has ended")
    return Reply(json.loads(message), handle)


def _receive_reply_unless_stopped(connection: socket.socket, stop: threading.Event) -> Reply:
    connection.settimeout(_SECONDS_BETWEEN_STOP_CHECKS)
    while not stop.is_set():
        with suppress(TimeoutError):
            return _receive_reply(connection)
    raise InterruptedError("the request was given up")


def _receive(connection: socket.socket, most_bytes: int) -> tuple[bytes, int | None]:
    """A message, and the file descriptor that came with it, if one did."""
    message, handles, _flags, _address = _unix.recv_fds(connection, most_bytes, 1)
    if not handles:
        return message, None
    os.set_inheritable(handles[0], False)
    return message, handles[0]


def answer_requests(answer: Callable[[Any], Reply]) -> None:
    """The helper's main loop. It answers each request on a thread, and exits with the asker."""
    line = socket.socket(fileno=sys.stdin.fileno())
    with suppress(OSError):
        while True:
            _, handle = _receive(line, 1)
            if handle is None:
                break
            threading.Thread(target=_answer_one, args=(handle, answer), daemon=True).start()
    os._exit(0)


def _answer_one(handle: int, answer: Callable[[Any], Reply]) -> None:
    # An OSError means that the asker has stopped waiting.
    with socket.socket(fileno=handle) as asker, asker.makefile("rb") as stream, suppress(OSError):
        request = json.loads(stream.read(_LONGEST_MESSAGE))
        reply = answer(request)
        handles = [] if reply.handle is None else [reply.handle]
        try:
            _unix.send_fds(asker, [json.dumps(reply.fault).encode()], handles)
        finally:
            for opened in handles:
                os.close(opened)
