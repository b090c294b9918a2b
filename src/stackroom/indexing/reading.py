"""Reads queued files whole, and stores their passages in the catalog.

Files are opened, parsed and cut with no lock held. Then one transaction stores the batch.
"""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import NamedTuple

from stackroom.containers.kinds import Containers
from stackroom.errors import ClosedError, PartError, StorageError, UnreadableError
from stackroom.indexing.preparing import Parsing, Preparer, TooSlowError
from stackroom.indexing.resting import rest_until
from stackroom.indexing.tally import Tally
from stackroom.readers.ocr import scans
from stackroom.readers.parser import Parsed, Parser
from stackroom.sources.contents import open_source, read_content
from stackroom.sources.folders import Folders
from stackroom.sources.skips import Skip, SkipKind
from stackroom.sources.stamps import stamp
from stackroom.storage.catalog import changes, queue
from stackroom.storage.catalog.changes import Text, Work
from stackroom.storage.catalog.queue import Queued
from stackroom.storage.catalog.records import FileRecord
from stackroom.storage.index import Index

_BATCH_SECONDS = 0.5


class _Read(NamedTuple):
    queued: Queued
    file: FileRecord
    result: Text | Skip | None  # None if the content is as it was


@dataclass
class _Batch:
    read: list[_Read] = field(default_factory=list)
    too_slow: list[Queued] = field(default_factory=list)
    vanished: list[Queued] = field(default_factory=list)
    newly_parsed: dict[bytes, Parsed] = field(default_factory=dict)

    def add_fault(self, queued: Queued, error: Exception) -> None:
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            self.vanished.append(queued)
            return
        # With no stamp, every scan tries the file again: the cause may pass.
        file = FileRecord(queued.source, None, queued.modified)
        if isinstance(error, OSError):
            reason = f"cannot be opened: {(error.strerror or '').lower()}"
        elif isinstance(error, UnreadableError):
            reason = str(error)
        else:  # its text may quote the file, so only the host's log gets that
            logging.getLogger("stackroom").warning("a file could not be indexed", exc_info=error)
            reason = f"indexing it failed with {type(error).__name__}"
        self.read.append(_Read(queued, file, Skip(SkipKind.UNREADABLE, reason)))


@dataclass
class FileReader:
    folders: Folders
    parser: Parser
    containers: Containers
    preparer: Preparer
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

    def record_fault(self, index: Index, queued: Queued, error: Exception) -> list[str]:
        """For a file that could not be opened or read. It returns what `read_batch` would."""
        batch = _Batch()
        batch.add_fault(queued, error)
        self._store(index, batch)
        return [queued.source for queued in batch.vanished]

    def _add_to_batch(self, index: Index, queued: Queued, batch: _Batch) -> None:
        started = time.monotonic()
        earlier = index.catalog.file(queued.source)
        try:
            file, result = self._read(queued, earlier, batch)
        except TooSlowError:
            batch.too_slow.append(queued)
        except PartError:  # no fault of the file's; it must not keep the files behind it waiting
            if queued.is_slow:
                raise
            batch.too_slow.append(queued)
        except (StorageError, ClosedError):
            raise
        except Exception as error:  # whatever it is, it must cost only this file
            batch.add_fault(queued, error)
        else:
            file = file._replace(rest_until=rest_until(queued, earlier, time.monotonic() - started))
            batch.read.append(_Read(queued, file, result))

    def _read(
        self, queued: Queued, earlier: FileRecord | None, batch: _Batch
    ) -> tuple[FileRecord, Text | Skip | None]:
        source = queued.source
        with open_source(self.folders, source) as (stream, status):
            size = status.st_size
            reason_to_skip = self.parser.reason_to_skip(source, size)
            is_streamed = not reason_to_skip and self.parser.is_streamed(source, size)
            if is_streamed or self.containers.kind_of(source, stream):
                raise TooSlowError  # the scanner could not tell
            if reason_to_skip:  # the scanner lets through what may be a mailbox
                return FileRecord(source, stamp(status), status.st_mtime), reason_to_skip
            content = read_content(stream, status, self.parser.limits.max_file_mb)
        key = self.preparer.texts.key(source, content.digest)
        size = len(content.data)
        file = FileRecord(source, content.stamp, content.modified, size, content.digest, key)
        if earlier and earlier.text_key == key and not queued.is_forced:
            return file, None
        parsing = Parsing(queued.is_forced, not queued.is_slow, batch.newly_parsed)
        return file, self.preparer.prepare(source, content.data, key, parsing)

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
                if isinstance(read.result, Text):
                    updated.append(read.file.source)
            outdated = _outdated_texts(connection, replaced)
        # Only these are cached: a file that was forgotten during its parse must leave no text.
        parsed = {key: text for key, text in batch.newly_parsed.items() if key in stored_texts}
        # What took OCR is left to the daily cleaning, since a copy in another index may need it.
        removed = [key for key in outdated if not scans.took_ocr(self.preparer.texts.get(key))]
        self.preparer.texts.update(parsed, removed)
        self.tally.add(updated=updated)


def _store_file(connection: Connection, read: _Read) -> None:
    queued, file, result = read
    queue.finish(connection, queued, file.rest_until)
    if isinstance(result, Skip):
        changes.put_skipped(connection, file, result)
        return
    changes.put_file(connection, file)
    if result is not None:
        work = Work(queued.tier, file.modified, queued.is_forced)
        changes.put_result(connection, file.source, file.source, result, work)


def _outdated_texts(connection: Connection, replaced: Sequence[FileRecord]) -> list[bytes]:
    """The keys of the parsed text that edited files had before. It is not kept for an undo."""
    return [
        file.text_key
        for file in replaced
        if file.text_key and not changes.is_text_needed(connection, file)
    ]
