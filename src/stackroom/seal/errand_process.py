"""Runs a single errand in a child process, so that it can be stopped at any moment.

A thread cannot be interrupted in the middle of a download or a conversion, but a process can be
killed. The memory that the errand needed also goes with it.
"""

import os
import subprocess
import sys
import threading

from stackroom.errors import PartError
from stackroom.seal.errands import Errand, ErrandStoppedError
from stackroom.system import programs

_SECONDS_BETWEEN_CHECKS = 0.05
_LONGEST_FAULT = 2000  # bytes; any pipe holds as many, so the child never waits to write them


def run(errand: Errand, stop: threading.Event) -> None:
    """Waits until the errand is done. Raises `PartError` if it fails, or once `stop` is set."""
    try:
        child = programs.start(__name__, errand.to_json(), stdout=subprocess.PIPE)
    except OSError as error:
        raise PartError(f"a helper process does not start ({error.strerror})") from error
    assert child.stdout
    with child:
        try:
            while child.poll() is None:
                if stop.wait(_SECONDS_BETWEEN_CHECKS):
                    raise ErrandStoppedError
        finally:
            child.kill()  # which does nothing if it has ended
        fault = child.stdout.read().decode(errors="replace")
    if child.returncode != 0:
        raise PartError(fault or "a helper process ended before it was done; check free memory")


def _main() -> None:
    """The child's side. If the errand fails, it prints why and exits with an error."""
    programs.end_with_parent()
    with open(os.dup(sys.stdout.fileno()), "wb") as to_parent:
        # What a library prints must not be taken for the fault, nor fill the pipe.
        with open(os.devnull, "wb") as nothing:
            os.dup2(nothing.fileno(), sys.stdout.fileno())
        try:
            Errand.from_json(sys.argv[1]).perform()
        except PartError as error:
            to_parent.write(str(error).encode(errors="replace")[:_LONGEST_FAULT])
            sys.exit(1)


if __name__ == "__main__":
    _main()
