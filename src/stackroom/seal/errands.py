"""An errand is one job that needs the network: fetching a model, or connecting to an endpoint.

It is written down as a function's name and all of its arguments, so that the full list can be
fixed before the seal is set. Nothing that the sealed process learns later can get into one.
"""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

from stackroom.errors import PartError


class ErrandStoppedError(PartError):
    """The caller gave up on an errand, which has therefore not failed."""

    def __init__(self) -> None:
        super().__init__("it was stopped before it was done")


class Errand(NamedTuple):
    """A call of a function that returns either nothing or a connected socket."""

    module: str
    function: str
    arguments: tuple[Any, ...]
    seconds_paused_after_failure: float | None = None

    @classmethod
    def from_json(cls, text: str) -> "Errand":
        module, function, arguments, pause = json.loads(text)
        return cls(module, function, tuple(arguments), pause)

    def to_json(self) -> str:
        return json.dumps(self)

    def perform(self) -> socket.socket | None:
        """Makes the call, in this process. Raises `PartError` if it fails."""
        function = getattr(import_module(self.module), self.function)
        try:
            connection: socket.socket | None = function(*self.arguments)
        except OSError as error:
            raise PartError(error.strerror or str(error)) from error
        return connection


class _Failure(NamedTuple):
    message: str
    paused_until: float


_failures: dict[Errand, _Failure] = {}


@contextmanager
def pausing_after_failure(errand: Errand) -> Iterator[None]:
    """Wraps one try of an errand. While the errand is paused, its last error is raised at once.

    Background work asks for a missing model again and again, and a hub that has just failed should
    be left alone. A retry library does not fit: it would sleep, where the caller must go on.
    """
    failure = _failures.get(errand)
    if failure and time.monotonic() < failure.paused_until:
        raise PartError(failure.message)
    try:
        yield
    except ErrandStoppedError:
        raise
    except PartError as error:
        pause = errand.seconds_paused_after_failure
        if pause is not None:
            _failures[errand] = _Failure(str(error), time.monotonic() + pause)
        raise
