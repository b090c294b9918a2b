"""Requests to a helper outside the seal, which may answer with an open file or socket. Linux only."""

import json
import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stackroom import children

_unix: Any = socket  # for the calls that Windows lacks, where no channel is ever made


class Channel:
    def __init__(self, module: str, brief: object) -> None:
        """The `brief` is all that the helper will ever do, and is fixed here, before the seal."""
        self._line, theirs = socket.socketpair()
        with theirs:
            self.process = children.start(module, json.dumps(brief), stdin=theirs.fileno())

    def ask(self, request: object, timeout: float | None = None) -> tuple[Any, int | None]:
        """Each request travels with a socket of its own, so that threads need not take turns."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                _unix.send_fds(self._line, [b"?"], [theirs.fileno()])
            ours.settimeout(timeout)
            ours.sendall(json.dumps(request).encode())
            ours.shutdown(socket.SHUT_WR)
            reply, handles, _, _ = _unix.recv_fds(ours, 65536, 1)
        if not reply:
            raise ConnectionError("the helper process has ended")
        for handle in handles:
            os.set_inheritable(handle, False)
        return json.loads(reply), next(iter(handles), None)


def answer_requests(answer: Callable[[Any], tuple[object, int | None]]) -> None:
    """The helper's side. It ends the process when the sealed side has gone."""

    def reply(handle: int) -> None:
        with (
            socket.socket(fileno=handle) as asker,
            asker.makefile("rb") as stream,
            suppress(OSError),
        ):
            result, opened = answer(json.loads(stream.read(65536)))
            try:
                _unix.send_fds(
                    asker, [json.dumps(result).encode()], [] if opened is None else [opened]
                )
            finally:
                if opened is not None:
                    os.close(opened)

    line = socket.socket(fileno=sys.stdin.fileno())
    with suppress(OSError):
        while handles := _unix.recv_fds(line, 1, 1)[1]:
            threading.Thread(target=reply, args=handles, daemon=True).start()
    os._exit(0)
