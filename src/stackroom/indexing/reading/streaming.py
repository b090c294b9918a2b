"""Reads a large text file a few segments at a time.

Its old segments stay until they are replaced, unless its title changes or a read fails.

If the file has only grown, the new end is read first. Then the stored segments are compared with
the file by their digests, and it is read again from the first that differs.
"""

import time
from enum import Enum, auto
from functools import partial
from typing import BinaryIO

from stackroom.errors import UnreadableError
from stackroom.indexing.commit import Commit
from stackroom.indexing.reading.passes import Pass, Start
from stackroom.indexing.reading.preparing import EMPTY
from stackroom.printable import one_line
from stackroom.readers.screening import refuse_key_file
from stackroom.readers.segments import Cursor, Extent, read_segments
from stackroom.sources.contents import Digest
from stackroom.sources.skips import Skip, skip_for_refusal
from stackroom.storage.catalog import changes, queue
from stackroom.storage.catalog.changes import NewSegment
from stackroom.storage.catalog.details import Details
from stackroom.storage.catalog.records import Names, Tier

_STEP_SECONDS = 0.3
_SMALL_SEGMENT_BYTES = 8192  # one this small is read again with what follows it


class _Phase(Enum):
    APPENDING = auto()
    COMPARING = auto()
    READING = auto()
    FINISHED = auto()


class StreamedRead(Pass):
    _phase: _Phase

    def __init__(self, start: Start, stream: BinaryIO) -> None:
        super().__init__(start)
        self._has_read_text = False
        self._begin_comparing()
        if self.queued.is_forced:
            self._begin_reading(_Phase.READING)
        elif self._has_only_grown(stream):
            self._begin_appending()

    def step(self, stream: BinaryIO) -> bool:
        started = time.monotonic()
        try:
            if self._phase is _Phase.COMPARING:
                self._compare(stream, started + _STEP_SECONDS)
            else:
                self._read(stream, started + _STEP_SECONDS)
        except UnreadableError as error:
            self._commit(partial(self._finish_as_skipped, skip_for_refusal(one_line(str(error)))))
            self._phase = _Phase.FINISHED
        self._seconds_of_work += time.monotonic() - started
        return self._phase is _Phase.FINISHED

    def _begin_comparing(self) -> None:
        document = self.index.catalog.document(self._file.source)
        segments = self.index.catalog.segments(document.id) if document else []
        self._stored: list[Extent] = [segment.extent for segment in segments if segment.extent]
        self._phase = _Phase.COMPARING
        self._number = 0  # of the next segment
        self._cursor = Cursor()
        self._digest = Digest()

    def _begin_reading(self, phase: _Phase) -> None:
        self._tier = self._tier_from(self._cursor.offset)
        self._phase = phase

    def _has_only_grown(self, stream: BinaryIO) -> bool:
        """Whether the file is longer, and its first and last stored segments are unchanged."""
        if not self._stored or self._file.size <= self._stored[-1].end.offset:
            return False
        return all(
            extent.read_if_unchanged(stream) for extent in (self._stored[0], self._stored[-1])
        )

    def _begin_appending(self) -> None:
        last = self._stored[-1]
        is_read_again = last.size < _SMALL_SEGMENT_BYTES or last.end.column > 1
        self._number = len(self._stored) - 1 if is_read_again else len(self._stored)
        self._cursor = last.start if is_read_again else last.end
        self._begin_reading(_Phase.APPENDING)

    def _compare(self, stream: BinaryIO, deadline: float) -> None:
        for extent in self._stored[self._number :]:
            self._reader.pause()
            follows_on = extent.start == self._cursor and extent.end.offset <= self._file.size
            data = extent.read_if_unchanged(stream) if follows_on else None
            if data is None:
                break
            self._digest.add(data)
            self._number += 1
            self._cursor = extent.end
            if time.monotonic() > deadline:
                return
        self._begin_reading(_Phase.READING)

    def _read(self, stream: BinaryIO, deadline: float) -> None:
        source = self._file.source
        segments: list[NewSegment] = []
        first_names: Names | None = None
        is_at_end = True
        for segment in read_segments(stream, source, self._cursor, self._file.size):
            self._reader.pause()
            if self._number == 0:
                refuse_key_file(source, segment.text, self._reader.preparer.gate)
                first_names = Names.of(source, segment.document)
            passages = self._reader.preparer.passages.of_segment(source, segment)
            modified = min(self._file.modified, time.time())
            details = Details.of(source, segment.document)
            segments.append(
                NewSegment(self._number, passages, self._tier, modified, segment.extent, details)
            )
            self._digest.add(segment.data)
            self._number += 1
            self._cursor = segment.extent.end
            if time.monotonic() > deadline:
                is_at_end = False
                break
        self._has_read_text = self._has_read_text or bool(segments)
        if not self._commit(lambda commit: self._store(commit, segments, first_names, is_at_end)):
            self._phase = _Phase.FINISHED
        elif is_at_end and self._phase is not _Phase.FINISHED:
            self._end_phase()

    def _store(
        self, commit: Commit, segments: list[NewSegment], first_names: Names | None, is_at_end: bool
    ) -> None:
        source, connection = self._file.source, commit.connection
        tags = "\n".join(map(one_line, self._cursor.tags))
        document = changes.set_tags(connection, source, tags)
        if first_names:
            document = changes.put_document(
                connection, source, source, first_names._replace(tags=tags)
            )
        if document is None:  # it has been removed meanwhile
            self._phase = _Phase.FINISHED
            return
        # With no stamp, a search checks each segment against the file before it shows it.
        changes.put_file(connection, self._file._replace(stamp=None, size=self._cursor.offset))
        for segment in segments:
            changes.put_segment(connection, document, segment, self.queued.is_forced)
        if is_at_end:
            changes.remove_segments_from(connection, document, self._number)

    def _end_phase(self) -> None:
        is_append = self._phase is _Phase.APPENDING
        may_put_off = self.queued.tier is Tier.FRESH and time.time() < self._compare_by
        if is_append and not may_put_off:
            self._begin_comparing()
            return
        document = self.index.catalog.document(self._file.source)
        if document and document.passages:
            self.has_put_off_comparison = is_append
            self._commit(self._finish_as_read)
        else:
            self._commit(partial(self._finish_as_skipped, EMPTY))
        self._phase = _Phase.FINISHED

    def _finish_as_read(self, commit: Commit) -> None:
        self._leave_queue(commit, self._digest.value())
        if self._has_read_text:
            commit.updated.append(self._file.source)

    def _finish_as_skipped(self, skip: Skip, commit: Commit) -> None:
        changes.put_skipped(commit.connection, self._file, skip)
        queue.finish(commit.connection, self.queued, rest_until=0)
