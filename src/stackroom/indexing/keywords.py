"""The job that keeps the keywords in line with the catalog.

A small backlog is written in this process. For a large one, a helper process does the same on
another core: splitting text into terms is Python code, and would compete with the reading.
"""

import gc
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from stackroom.errors import StackroomError
from stackroom.indexing.scheduler import Outcome
from stackroom.storage.catalog.records import Tier
from stackroom.storage.database import Database, ReplacedError
from stackroom.storage.index import Index
from stackroom.storage.keywords.keyword_writer import KeywordWriter
from stackroom.system import busy_files, programs
from stackroom.text import terms

_PASSAGES_WORTH_A_HELPER = 4000
_QUEUED_BYTES_WORTH_A_HELPER = 5_000_000
_HELPER_CACHE_MEGABYTES = 120
_HELPER_IDLE_SECONDS = 2.0
_HELPER_LOOKS_EVERY_SECONDS = 0.03


class KeywordJob:
    def __init__(self, pause: Callable[[], None]) -> None:
        self._pause = pause
        self._writer: KeywordWriter | None = None
        self._helper: subprocess.Popen[bytes] | None = None
        self._may_start_helper = True
        # It guards the helper, which `stop_helper` ends from another thread.
        self._lock = threading.Lock()

    def step(self, index: Index) -> Outcome:
        """A commit that meets a busy file is lost, so the retry writes its whole batch again."""
        return busy_files.retrying(lambda: self._step_or_close_writer(index))

    def _step_or_close_writer(self, index: Index) -> Outcome:
        try:
            return self._step(index)
        except BaseException:
            with suppress(StackroomError):
                self.close_writer()
            raise

    def is_lingering(self) -> bool:
        """Whether a later step must close the writer, or collect the helper, when it has ended."""
        return self._writer is not None or self._helper is not None

    def stop_helper(self) -> None:
        """Whatever it leaves undone stays in the backlog."""
        with self._lock:
            if self._helper:
                with self._helper:
                    self._helper.kill()
            self._helper = None
            self._may_start_helper = False

    def close_writer(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    def _step(self, index: Index) -> Outcome:
        is_helped = self._is_helped()
        if self._writer and self._writer.index is not index:
            with suppress(StackroomError):
                self.close_writer()
        if index.keyword_backlog.is_done():
            if self._writer and not self._writer.is_merging():
                self.close_writer()
            index.verify_keyword_count()
            return Outcome.DONE
        if is_helped:
            with index.database.lock_errors():
                if index.database.write_lock("keywords").holder_is_silent():
                    self.stop_helper()
            return Outcome.BLOCKED

        self._writer = self._writer or KeywordWriter.try_to_open(index)
        if not self._writer:
            return Outcome.BLOCKED
        if self._is_worth_a_helper(index) and not self._writer.is_merging():
            self.close_writer()
            self._start_helper(index)
            return Outcome.BLOCKED
        self._writer.write_batch(self._pause)
        return Outcome.MORE

    def _is_worth_a_helper(self, index: Index) -> bool:
        if not self._may_start_helper or not index.database.folder or (os.cpu_count() or 1) < 2:
            return False
        if any(first.tier == Tier.FRESH for first in index.keyword_backlog.next(1)):
            return False  # an edit must not wait for a process to start
        has_many_passages = index.keyword_backlog.missing() > _PASSAGES_WORTH_A_HELPER
        return has_many_passages or index.queue.new_bytes() > _QUEUED_BYTES_WORTH_A_HELPER

    def _start_helper(self, index: Index) -> None:
        with self._lock:
            try:
                if self._may_start_helper:
                    self._helper = programs.start(__name__, index.database.folder)
            except OSError:
                self._may_start_helper = False

    def _is_helped(self) -> bool:
        """After a helper has failed, this process does the work, meets the fault and reports it."""
        with self._lock:
            if self._helper and self._helper.poll() is not None:
                with self._helper:
                    self._may_start_helper &= self._helper.returncode == 0
                self._helper = None
            return self._helper is not None


# What follows runs in the helper.


def _help(index: Index) -> None:
    writer = KeywordWriter.try_to_open(index)
    if not writer:
        return
    with closing(writer):
        last_work = time.monotonic()
        while time.monotonic() < last_work + _HELPER_IDLE_SECONDS and index.database.is_current():
            if writer.write_batch(may_wait=True) or writer.is_merging():
                last_work = time.monotonic()
            time.sleep(_HELPER_LOOKS_EVERY_SECONDS)


if __name__ == "__main__":
    programs.end_with_parent()
    gc.set_threshold(20_000)
    terms.allow_caches(_HELPER_CACHE_MEGABYTES)
    try:
        _help(Index(Database(Path(sys.argv[1]), threading.Event())))
    except ReplacedError:
        pass
    except StackroomError:
        os._exit(1)
    os._exit(0)
