"""Reads queued files whole, and stores their passages in the catalog, a batch at a time."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from stackroom.containers.kinds import Containers
from stackroom.errors import ClosedError, PartError, StorageError, UnreadableError
from stackroom.indexing.commit import Commit, Committer
from stackroom.indexing.reading.preparing import Parsing, Preparer, TooSlowError
from stackroom.readers.parser import Parsed, Parser
from stackroom.sources.contents import open_source, read_content, stamp
from stackroom.sources.folders import Folders
from stackroom.sources.skips import Skip, SkipKind
from stackroom.storage.catalog import changes, queue
from stackroom.storage.catalog.changes import Text, Work
from stackroom.storage.catalog.queue import Queued, rest_until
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
        """Whatever it is, it must cost only this file. A fault of the index is raised again."""
        if isinstance(error, StorageError | ClosedError):
            raise error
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
    committer: Committer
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
        except Exception as error:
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
            reason_to_skip = self.parser.reason_to_skip_opened(source, size, stream)
            is_streamed = not reason_to_skip and self.parser.is_streamed(source, size)
            if is_streamed or self.containers.kind_of(source, stream):
                raise TooSlowError  # the scanner could not tell
            if reason_to_skip:  # the scanner lets through what may be a mailbox or text
                return FileRecord(source, stamp(status), status.st_mtime), reason_to_skip
            content = read_content(stream, status, self.parser.limits.max_file_mb)
        key = self.preparer.texts.key_of_file(source, content.digest)
        size = len(content.data)
        file = FileRecord(source, content.stamp, content.modified, size, content.digest, key)
        if earlier and earlier.text_key == key and not queued.is_forced:
            return file, None
        parsing = Parsing(queued.is_forced, not queued.is_slow, batch.newly_parsed)
        return file, self.preparer.prepare(source, content.data, key, parsing)

    def _store(self, index: Index, batch: _Batch) -> None:
        with self.committer.committing(index) as commit:
            for queued in batch.too_slow:
                queue.leave_to_slow_lane(commit.connection, queued.source)
            for queued in batch.vanished:
                queue.finish(commit.connection, queued, rest_until=0)
            for read in batch.read:
                if commit.is_wanted(read.file.source):
                    _store_file(commit, read, batch.newly_parsed)


def _store_file(commit: Commit, read: _Read, newly_parsed: dict[bytes, Parsed]) -> None:
    queued, file, result = read
    earlier = changes.stored_file(commit.connection, file.source)
    if result is None and (not earlier or earlier.text_key != file.text_key):
        return  # the record that it matched has changed since, so it stays queued
    queue.finish(commit.connection, queued, file.rest_until)
    if isinstance(result, Skip):
        changes.put_skipped(commit.connection, file, result)
    else:
        changes.put_file(commit.connection, file)
    if isinstance(result, Text):
        work = Work(queued.tier, file.modified, queued.is_forced)
        commit.put(file.source, file.source, result, work)
    commit.replaced += filter(None, [earlier])
    if file.text_key and file.text_key in newly_parsed:
        commit.to_cache[file.text_key] = newly_parsed[file.text_key]
