"""Kills a parser worker that takes too long or grows too large."""

import math
import subprocess
import sys
import threading

_TICK_SECONDS = 0.25


class WorkerGuard:
    """It watches one worker through all of its parses.

    Time is counted in ticks, so that a spell in which this process was suspended counts as one.
    """

    def __init__(self, worker: subprocess.Popen[bytes], megabytes: int) -> None:
        self.was_too_slow = False
        self.was_too_large = False
        self._worker = worker
        self._most_bytes = megabytes << 20
        self._ticks_left = math.inf
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="stackroom-guard", daemon=True)
        self._thread.start()

    def allow(self, seconds: float) -> None:
        """Gives the parse that begins now this long. An idle worker is given infinity."""
        with self._lock:
            self._ticks_left = seconds / _TICK_SECONDS

    def end(self) -> None:
        self._ended.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._ended.wait(_TICK_SECONDS):
            with self._lock:
                is_parsing = self._ticks_left < math.inf
                if self._ticks_left <= 0:
                    self.was_too_slow = True
                    self._worker.kill()
                elif is_parsing and self._is_too_large():
                    self.was_too_large = True
                    self._worker.kill()
                self._ticks_left -= 1

    def _is_too_large(self) -> bool:
        """The worker also asks the system for a cap, but macOS and Wine do not enforce one."""
        if sys.platform == "linux":
            return False
        import psutil

        try:
            worker = psutil.Process(self._worker.pid)
            # On Windows, a virtual environment's python.exe starts the real one as its child.
            family = [worker, *worker.children()]
            return sum(each.memory_info().rss for each in family) > self._most_bytes
        except psutil.Error:
            return False
