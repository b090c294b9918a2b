"""Runs an embedder or a reranker in a process of its own.

Only the end of a process gives back all that a model's runtime takes, and a query is then embedded
without waiting for this interpreter. The process inherits the seal. Calls run side by side, each on
a thread of its caller's priority.
"""

import os
import pickle
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import ClosedError, PartError
from stackroom.seal.denying import hook
from stackroom.system import programs
from stackroom.system.threads import Threads, has_low_priority

_BROKEN_PIPE = OSError, ValueError, EOFError, pickle.UnpicklingError


class _EndedError(PartError):
    def __init__(self) -> None:
        super().__init__("its process has ended; check that there is free memory")


class ModelProcess:
    """Stands for the part that `make` gives. The process starts when it is first needed."""

    def __init__(self, make: Callable[[], object]) -> None:
        """`make` is called here too, so it must be cheap. A part that cannot be made fails now."""
        self.name: str = getattr(make(), "name", "")
        self._make = make
        self._child: _Child | None = None
        self._is_closed = False
        self._lock = threading.Lock()
        # A process takes the priority of the thread that starts it, and a caller's may be low.
        self._starter = ThreadPoolExecutor(1, "stackroom-model")
        self._starter.submit(lambda: None)  # which makes its thread now

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.asarray(self._call("embed_passages", texts))

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return np.asarray(self._call("embed_query", text))

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        return list(self._call("rerank", query, texts))

    def unload(self) -> None:
        """Ends the process. A later call starts another."""
        with self._lock:
            if self._child:
                self._child.end()
            self._child = None

    def close(self) -> None:
        self._is_closed = True
        self.unload()
        self._starter.shutdown()

    def _call(self, method: str, *arguments: object) -> Any:
        """If the process is unloaded or killed meanwhile, the call is made once more."""
        with suppress(_EndedError):
            return self._running_child().call(method, arguments)
        return self._running_child().call(method, arguments)

    def _running_child(self) -> "_Child":
        with self._lock:
            if self._is_closed:
                raise ClosedError
            if not self._child or self._child.has_ended:
                self._child = self._starter.submit(_Child, self._make).result()
            return self._child


class _Child:
    """One process, from the parent's side."""

    def __init__(self, make: Callable[[], object]) -> None:
        self.has_ended = False
        self._process = programs.start(__name__, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._waiting: dict[int, Future[Any]] = {}  # by the number of the call
        self._numbers = count()
        self._lock = threading.Lock()
        self._send(make)
        self._listener = threading.Thread(target=self._listen, name="stackroom-model", daemon=True)
        self._listener.start()

    def call(self, method: str, arguments: Sequence[object]) -> Any:
        answer: Future[Any] = Future()
        with self._lock:
            if self.has_ended:
                raise _EndedError
            number = next(self._numbers)
            self._waiting[number] = answer
            self._send((number, method, arguments, has_low_priority()))
        return answer.result()

    def end(self) -> None:
        self._stop()
        self._listener.join()

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(*_BROKEN_PIPE):  # the listener sees that too
            _write(self._process.stdin, message)

    def _stop(self) -> None:
        """Closing its input also ends it, where a kill does not.

        A sealed process may not signal a child that it started before the seal. In a virtual
        environment on Windows, a kill ends only the child's starter.
        """
        assert self._process.stdin
        with suppress(PermissionError):
            self._process.kill()
        with suppress(OSError):
            self._process.stdin.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with suppress(*_BROKEN_PIPE), self._process.stdout as replies:
            while True:
                number, result = pickle.load(replies)
                answer = self._waiting.pop(number)
                if isinstance(result, PartError):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)
        self._stop()
        with self._lock:
            self.has_ended = True
        self._process.wait()
        for answer in self._waiting.values():
            answer.set_exception(_EndedError())


def _write(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


# What follows runs in the child.


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    part = pickle.load(requests)()
    threads, replying = Threads(), threading.Lock()

    def answer(number: int, method: str, arguments: Sequence[object]) -> None:
        try:
            result = getattr(part, method)(*arguments)
        except PartError as error:
            result = error
        except BaseException as error:  # such as a panic of native code, which cannot be pickled
            result = PartError(f"{type(error).__name__}: {error}")
        with replying:
            _write(replies, (number, result))

    while True:
        *call, is_low_priority = pickle.load(requests)
        if is_low_priority:
            threads.start("embed", partial(answer, *call), low_priority=True)
        else:
            threads.soon(answer, *call)


if __name__ == "__main__":
    hook.apply()
    with suppress(*_BROKEN_PIPE):
        _serve(programs.take_stdin(), programs.take_stdout())
    os._exit(0)
