"""The few things that a sealed process may have done for it. It asks for them by number, never by address or name."""

import json
import socket
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

from stackroom.errors import PartError
from stackroom.seal import hook
from stackroom.seal.channel import Channel, answer_requests


class Errand(NamedTuple):
    """A call of a function that returns nothing or a connected socket."""

    module: str
    function: str
    arguments: tuple[Any, ...]

    def perform(self) -> socket.socket | None:
        try:
            result: socket.socket | None = getattr(import_module(self.module), self.function)(
                *self.arguments
            )
        except OSError as error:
            raise PartError(error.strerror or str(error)) from error
        return result


_porter: Channel | None = None
_allowed: list[Errand] | None = None  # None while the process is not sealed


def restrict_to(errands: Sequence[Errand], through_porter: bool) -> None:
    global _porter, _allowed
    _allowed = list(dict.fromkeys(errands))
    _porter = Channel(__name__, _allowed) if _allowed and through_porter else None


def run(errand: Errand) -> socket.socket | None:
    if _allowed is not None and errand not in _allowed:
        raise PartError("the seal was set before this was needed; restart Stackroom")
    if not (_porter and _allowed):
        with hook.on_errand():
            return errand.perform()
    try:
        fault, handle = _porter.ask(_allowed.index(errand))
    except OSError as error:
        raise PartError("the porter process has ended; restart Stackroom") from error
    if fault:
        raise PartError(fault)
    return None if handle is None else socket.socket(fileno=handle)


def _as_porter(errands: list[Errand], number: object) -> tuple[str | None, int | None]:
    if type(number) is not int or not 0 <= number < len(errands):
        return "no such errand", None
    try:
        connection = errands[number].perform()
    except PartError as error:
        return str(error)[:2000], None
    return None, connection.detach() if connection else None


if __name__ == "__main__":
    brief = [Errand(*errand) for errand in json.loads(sys.argv[1])]
    answer_requests(lambda number: _as_porter(brief, number))
