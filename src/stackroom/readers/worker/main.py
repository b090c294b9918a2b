"""The program that a parser worker runs. `worker` starts it, and sends it requests.

It never answers with a pickle, since a document may have subverted it. A reply is a line with its
length, a byte that says what kind of reply it is, and then its content.
"""

import json
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import IO

from stackroom.errors import UnreadableError
from stackroom.readers import formats
from stackroom.readers.limits import LimitError
from stackroom.readers.worker.jobs import with_length
from stackroom.readers.worker.worker import BROKEN_LIBRARY, REFUSAL, RESULT, Request
from stackroom.seal.denying import hook, landlock, seccomp
from stackroom.system import programs, windows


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
        with suppress(OSError):
            landlock.apply(read=landlock.python_needs(), write=[])


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    reply = b""  # the first, empty, says that the worker is ready
    while True:
        replies.write(with_length(reply))
        replies.flush()
        request: Request = pickle.load(requests)
        sys.setrecursionlimit(1000 + 4 * request.limits.max_nesting)
        _set_alarm(int(request.seconds) + 5)  # for a hang that outlasts the parent
        try:
            reply = RESULT + request.job(*request.arguments)
        except ImportError as error:
            reply = BROKEN_LIBRARY + str(error).encode(errors="replace")
        except (UnreadableError, MemoryError) as error:
            refusal = formats.refusal(error, request.limits)
            limit = refusal.limit if isinstance(refusal, LimitError) else None
            reply = REFUSAL + json.dumps([str(refusal), limit]).encode()
        _set_alarm(0)


def _set_alarm(seconds: int) -> None:
    if sys.platform != "win32":
        signal.alarm(seconds)


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


if __name__ == "__main__":
    answers = programs.take_stdout()
    _confine(int(sys.argv[1]), int(sys.argv[2]))
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    with suppress(EOFError, OSError):
        _serve(sys.stdin.buffer, answers)
