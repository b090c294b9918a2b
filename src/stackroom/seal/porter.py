"""The porter is a helper process outside the seal, which runs errands for the sealed process.

An errand is one job that needs the network; see `errands`. The porter gets the list of errands as
it starts. The sealed process can then ask for one only by its number in that list, never by an
address or a name, so it cannot choose where a connection goes.

`run` is the one way to have an errand done, whether or not there is a porter.
"""

import json
import socket
import sys
import threading
from collections.abc import Sequence
from functools import partial

from stackroom.errors import PartError
from stackroom.seal import errand_process
from stackroom.seal.channel import Channel, Reply, answer_requests
from stackroom.seal.denying import hook
from stackroom.seal.errands import Errand, ErrandStoppedError, pausing_after_failure

_LONGEST_FAULT = 2000

channel: Channel | None = None  # to the porter, if one was started
_allowed: list[Errand] | None = None  # None while the process is not sealed


def restrict_to(errands: Sequence[Errand], through_porter: bool) -> None:
    """From now on, `run` refuses any other errand. Call it just before the seal is set."""
    global channel, _allowed
    _allowed = list(dict.fromkeys(errands))
    channel = None
    if _allowed and through_porter:
        channel = Channel(__name__, [errand.to_json() for errand in _allowed])


def run(errand: Errand, stop: threading.Event | None = None) -> socket.socket | None:
    """Has the errand done, and returns its socket if it makes one. Raises `PartError` if it fails.

    Setting `stop` ends the call at once, also with `PartError`. Give it only with an errand that
    makes no socket. A porter carries on with a stopped errand for as long as this process lives.
    """
    if _allowed is not None and errand not in _allowed:
        raise PartError("the seal was set before this was needed; restart Stackroom")
    if stop and stop.is_set():
        raise ErrandStoppedError
    if channel and _allowed:
        return _ask_porter(channel, _allowed.index(errand), stop)
    with pausing_after_failure(errand):
        if stop:
            errand_process.run(errand, stop)
            return None
        with hook.on_errand():
            return errand.perform()


def _ask_porter(porter: Channel, number: int, stop: threading.Event | None) -> socket.socket | None:
    try:
        reply = porter.ask(number, stop=stop)
    except InterruptedError:
        raise ErrandStoppedError from None
    except OSError as error:
        raise PartError("the porter process has ended; restart Stackroom") from error
    if reply.fault is not None:
        raise PartError(reply.fault)
    if reply.handle is None:
        return None
    return socket.socket(fileno=reply.handle)


def _answer(errands: list[Errand], number: object) -> Reply:
    """The porter's side. The number comes from the sealed process, and is not trusted."""
    if type(number) is not int or not 0 <= number < len(errands):
        return Reply(fault="no such errand")
    errand = errands[number]
    try:
        with pausing_after_failure(errand):
            connection = errand.perform()
    except PartError as error:
        return Reply(fault=str(error)[:_LONGEST_FAULT])
    if connection is None:
        return Reply()
    return Reply(handle=connection.detach())


def _main() -> None:
    errands = [Errand.from_json(text) for text in json.loads(sys.argv[1])]
    answer_requests(partial(_answer, errands))


if __name__ == "__main__":
    _main()
