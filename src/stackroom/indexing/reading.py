"""Reads queued files whole, and stores their passages in the catalog.

Files are opened, parsed and cut with no lock held. Then one transaction stores the batch.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import NamedTuple

from stackroom.document import Document
from stackroom.errors import PartError, UnreadableError
from stackroom.indexing.resting import rest_until
from stackroom.indexing.tally import Tally
from stackroom.readers.parser import Parsed, Parser, Refusal
from stackroom.sources.contents import Content, open_source, read_content
from stackroom.sources.folders import Folders
from stackroom.sources.skips import Skip, SkipKind
from stackroom.storage import changes, queue
from stackroom.storage.changes import NewSegment
from stackroom.storage.details import Details
from stackroom.storage.index import Index
from stackroom.storage.parsed import ParsedTexts
from stackroom.storage.passages import PassageMaker
from stackroom.storage.queue import Queued
from stackroom.storage.records import FileRecord, Names, PassageRecord
from stackroom.storage.signatures import signature_of

EMPTY = Skip(SkipKind.EMPTY, "empty")
_BATCH_SECONDS = 0.5
_QUICK_PARSE_SECONDS = 5.0  # what takes longer is begun again in the slow lane
_PASSAGES_IN_A_SEGMENT = 1024


class _Text(NamedTuple):
    names: Names
    passages: list[PassageRecord]
    details: Details
    signature: bytes


class _Read(NamedTuple):
    queued: Queued
    file: FileRecord
    result: _Text | Skip | None  # None if the content is as it was


@dataclass
class _Batch:
    read: list[_Read] = field(default_factory=list)
    too_slow: list[Queued] = field(default_factory=list)
    vanished: list[Queued] = field(default_factory=list)
    newly_parsed: dict[bytes, Parsed] = field(default_factory=dict)

    def add_fault(self, queued: Queued, error: OSError) -> None:
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            self.vanished.append(queued)
            return
        # With no stamp, every scan tries the file again: the cause may pass.
        file = FileRecord(queued.source, None, queued.modified)
        reason = f"cannot be opened: {(error.strerror or '').lower()}"
        self.read.append(_Read(queued, file, Skip(SkipKind.UNREADABLE, reason)))


class _TooSlowError(Exception):
    """The file belongs in the slow lane."""


@dataclass
class FileReader:
    folders: Folders
    parser: Parser
    texts: ParsedTexts
    passages: PassageMaker
    tally: Tally
    pause: Callable[[], None]

    def read_batch(self, index: Index, files: Iterable[Queued]) -> list[str]:
        """Reads as many as half a second allows. Returns the sources of those that have vanished.

        Those only leave the queue. Whether they are deleted or unmounted is for a scan to say.
        """
        batch = _Batch()
        deadline = time.monotonic() + _BATCH_SECONDS
        for queued in files:
            self.pause()
            self._add_to_batch(index, queued, batch)
            if time.monotonic() > deadline:
                break
        self._store(index, batch)
        return [queued.source for queued in batch.vanished]

    def record_fault(self, index: Index, queued: Queued, error: OSError) -> list[str]:
        """For a file that could not be opened. It returns what `read_batch` would."""
        batch = _Batch()
        batch.add_fault(queued, error)
        self._store(index, batch)
        return [queued.source for queued in batch.vanished]

    def _add_to_batch(self, index: Index, queued: Queued, batch: _Batch) -> None:
        started = time.monotonic()
        earlier = index.catalog.file(queued.source)
        try:
            file, result = self._read(queued, earlier, batch)
        except OSError as error:
            batch.add_fault(queued, error)
        except _TooSlowError:
            batch.too_slow.append(queued)
        except PartError:  # no fault of the file's; it must not keep the files behind it waiting
            if queued.is_slow:
                raise
            batch.too_slow.append(queued)
        else:
            file = file._replace(rest_until=rest_until(earlier, time.monotonic() - started))
            batch.read.append(_Read(queued, file, result))

    def _read(
        self, queued: Queued, earlier: FileRecord | None, batch: _Batch
    ) -> tuple[FileRecord, _Text | Skip | None]:
        source = queued.source
        with open_source(self.folders, source) as (stream, status):
            if self.parser.is_streamed(source, status.st_size):  # it has grown since the scan
                raise _TooSlowError
            content = read_content(stream, status, self.parser.limits.max_file_mb)
        key = self.texts.key(source, content.digest)
        size = len(content.data)
        file = FileRecord(source, content.stamp, content.modified, size, content.digest, key)
        if earlier and earlier.text_key == key and not queued.is_forced:
            return file, None
        if not content.data:
            return file, EMPTY
        parsed = self._parse(queued, content, key, batch)
        if isinstance(parsed, Refusal):
            return file, Skip(SkipKind.UNREADABLE, parsed.reason)
        return file, self._cut(source, parsed)

    def _parse(self, queued: Queued, content: Content, key: bytes, batch: _Batch) -> Parsed:
        known = batch.newly_parsed.get(key)
        if known is None and not queued.is_forced:
            known = self.texts.get(key)
        if known is not None:
            return known
        is_hurried = (
            not queued.is_slow and self.parser.limits.max_file_seconds > _QUICK_PARSE_SECONDS
        )
        seconds = _QUICK_PARSE_SECONDS if is_hurried else None
        parsed = self.parser.parse(queued.source, content.data, seconds)
        exceeded_limit = parsed.exceeded_limit if isinstance(parsed, Refusal) else None
        if is_hurried and exceeded_limit == "max_file_seconds":
            raise _TooSlowError
        if exceeded_limit != "max_parser_mb":  # that is any crash, which a copy need not inherit
            batch.newly_parsed[key] = parsed
        return parsed

    def _cut(self, source: str, document: Document) -> _Text | Skip:
        try:
            passages = self.passages.of_document(source, document)
        except UnreadableError as error:
            return Skip(SkipKind.UNREADABLE, str(error))
        if not passages:
            return EMPTY
        names = Names.of(source, document)
        return _Text(names, passages, Details.of(document), signature_of(document.text))

    def _store(self, index: Index, batch: _Batch) -> None:
        updated: list[str] = []
        replaced: list[FileRecord] = []
        stored_texts: set[bytes | None] = set()
        with index.database.writing() as connection:
            for queued in batch.too_slow:
                queue.leave_to_slow_lane(connection, queued.source)
            for queued in batch.vanished:
                queue.finish(connection, queued, rest_until=0)
            for read in batch.read:
                if not queue.stamp_of(connection, read.file.source):
                    continue  # another process has read it, or a scan has removed it
                earlier = changes.stored_file(connection, read.file.source)
                if read.result is None and (not earlier or earlier.text_key != read.file.text_key):
                    continue  # the record that it matched has changed since, so it stays queued
                _store_file(connection, read)
                stored_texts.add(read.file.text_key)
                replaced += filter(None, [earlier])
                if isinstance(read.result, _Text):
                    updated.append(read.file.source)
            outdated = _outdated_texts(connection, replaced)
        # Only these are cached: a file that was forgotten during its parse must leave no text.
        parsed = {key: text for key, text in batch.newly_parsed.items() if key in stored_texts}
        self.texts.update(parsed, removed=outdated)
        self.tally.add(updated=updated)


def _store_file(connection: Connection, read: _Read) -> None:
    queued, file, result = read
    queue.finish(connection, queued, file.rest_until)
    if isinstance(result, Skip):
        changes.put_skipped(connection, file, result)
        return
    changes.put_file(connection, file)
    if result is None:
        return
    document = changes.put_document(connection, file.source, file.source, result.names)
    modified = min(file.modified, time.time())
    starts = range(0, len(result.passages), _PASSAGES_IN_A_SEGMENT)
    for number, start in enumerate(starts):
        passages = result.passages[start : start + _PASSAGES_IN_A_SEGMENT]
        segment = NewSegment(number, passages, queued.tier, modified)
        if number == 0:
            segment = segment._replace(details=result.details, signature=result.signature)
        changes.put_segment(connection, document, segment, queued.is_forced)
    changes.remove_segments_from(connection, document, len(starts))


def _outdated_texts(connection: Connection, replaced: Sequence[FileRecord]) -> list[bytes]:
    """The keys of the parsed text that edited files had before. It is not kept for an undo."""
    return [
        file.text_key
        for file in replaced
        if file.text_key and not changes.is_text_needed(connection, file)
    ]
