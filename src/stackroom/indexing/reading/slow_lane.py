"""Reads the files that are large, slow to parse or containers, one step of one file at a time."""

import os
import time
from typing import BinaryIO

from stackroom.errors import PartError
from stackroom.indexing.reading.batches import FileReader
from stackroom.indexing.reading.passes import Pass, Start
from stackroom.indexing.reading.streaming import StreamedRead
from stackroom.indexing.reading.unpacking import ContainerRead
from stackroom.sources.contents import open_source, settled_stamp
from stackroom.sources.walk import Walker
from stackroom.storage.catalog import queue
from stackroom.storage.catalog.queue import Cause, Queued
from stackroom.storage.catalog.records import FileRecord
from stackroom.storage.index import Index

_RETRY_SECONDS = 3
# After an append, comparing the rest of the file is put off for a time that grows with its size.
_BYTES_PER_SECOND_PUT_OFF = 10_000_000
_LEAST_SECONDS_PUT_OFF = 3
_MOST_SECONDS_PUT_OFF = 60


class SlowReader:
    def __init__(self, reader: FileReader, walker: Walker) -> None:
        self._reader = reader
        self._walker = walker
        self._under_way: dict[str, Pass] = {}  # a shorter file may interrupt a longer one
        self._comparisons_due: dict[str, float] = {}  # further appends do not move these

    def step(self, index: Index, queued: Queued) -> list[str]:
        """Returns the file's source if it has vanished, as `FileReader.read_batch` does."""
        try:
            if self._stream(index, queued):
                return []
            return self._reader.read_batch(index, [queued])
        except PartError:  # it goes to the back, so that the other files get their turn
            with self._reader.committer.committing(index) as commit:
                queue.leave_to_slow_lane(
                    commit.connection, queued.source, time.time() + _RETRY_SECONDS
                )
            raise
        except Exception as error:
            return self._reader.record_fault(index, queued, error)

    def forget_progress(self) -> None:
        """Call it when another process may take the work over."""
        self._under_way.clear()

    def _stream(self, index: Index, queued: Queued) -> bool:
        """False if the file is to be read whole.

        It is opened anew for each step, since Windows cannot rename a file that is open.
        """
        read = self._under_way.pop(queued.source, None)
        with open_source(self._reader.folders, queued.source) as (stream, status):
            if read is None or _must_begin_again(read, index, queued):
                read = self._begin(index, queued, stream, status)
            if read is None:
                return False
            if not read.step(stream):
                self._under_way[queued.source] = read
            elif not read.has_put_off_comparison:
                del self._comparisons_due[queued.source]
        return True

    def _begin(
        self, index: Index, queued: Queued, stream: BinaryIO, status: os.stat_result
    ) -> Pass | None:
        source, size, reader = queued.source, status.st_size, self._reader
        kind = reader.containers.kind_of(source, stream)
        if not kind and (
            not reader.parser.is_streamed(source, size)
            or reader.parser.reason_to_skip_opened(source, size, stream)
        ):
            return None
        file = FileRecord(source, settled_stamp(status), status.st_mtime, size)
        due = self._comparisons_due.setdefault(source, _comparison_time(size))
        start = Start(index, reader, queued, file, due)
        if kind:
            return ContainerRead(start, stream, kind, self._walker.member_rules(source))
        return StreamedRead(start, stream)


def _comparison_time(size: int) -> float:
    seconds = max(size / _BYTES_PER_SECOND_PUT_OFF, _LEAST_SECONDS_PUT_OFF)
    return time.time() + min(seconds, _MOST_SECONDS_PUT_OFF)


def _must_begin_again(read: Pass, index: Index, queued: Queued) -> bool:
    """A mere change does not begin a pass again, or a busy file would never be read to its end."""
    is_outdated_recheck = read.queued.cause == Cause.RECHECK and queued.cause != Cause.RECHECK
    is_newly_forced = queued.is_forced and not read.queued.is_forced
    return read.index is not index or is_outdated_recheck or is_newly_forced
