"""What is common to the two kinds of file that the slow lane reads in steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

from stackroom.indexing.commit import Commit
from stackroom.indexing.reading.batches import FileReader
from stackroom.storage.catalog import changes, queue
from stackroom.storage.catalog.queue import Cause, Queued, rest_until
from stackroom.storage.catalog.records import FileRecord, Tier
from stackroom.storage.index import Index

_LARGEST_ORDINARY_READ = 1_000_000  # more goes behind all other work for keywords and vectors


@dataclass(frozen=True)
class Start:
    """What a pass begins with."""

    index: Index
    reader: FileReader
    queued: Queued
    file: FileRecord  # with the stamp and size of this moment; later growth is for the next pass
    # A file that is seen growing will likely grow again, so after an append the comparison of the
    # rest is put off until this time.
    compare_by: float


class Pass(ABC):
    """One pass over one file. A kill loses one step: the next pass compares, and goes on."""

    def __init__(self, start: Start) -> None:
        self.index, self.queued = start.index, start.queued
        self._reader, self._file, self._compare_by = start.reader, start.file, start.compare_by
        self.has_put_off_comparison = False
        self._earlier = self.index.catalog.file(self._file.source)
        self._seconds_of_work = 0.0

    @abstractmethod
    def step(self, stream: BinaryIO) -> bool:
        """Works for a moment, and says whether the pass has ended."""

    def _tier_from(self, offset: int) -> Tier:
        return Tier.BULK if self._file.size - offset > _LARGEST_ORDINARY_READ else Tier.ORDINARY

    def _commit(self, store: Callable[[Commit], None]) -> bool:
        """Stores something, and says so, unless the file is no longer wanted."""
        with self._reader.committer.committing(self.index) as commit:
            is_wanted = commit.is_wanted(self._file.source)
            if is_wanted:
                store(commit)
        return is_wanted

    def _leave_queue(self, commit: Commit, digest: bytes = b"") -> None:
        end_of_rest = rest_until(self.queued, self._earlier, self._seconds_of_work)
        file = self._file._replace(rest_until=end_of_rest)
        queue.finish(commit.connection, self.queued, end_of_rest)
        if not self.has_put_off_comparison:
            changes.put_file(commit.connection, file._replace(digest=digest))
            return
        changes.put_file(commit.connection, file._replace(stamp=None))
        has_changed_again = commit.is_wanted(file.source)
        if not has_changed_again:
            recheck = self.queued._replace(
                stamp=file.stamp or self.queued.stamp, cause=Cause.RECHECK
            )
            queue.add(commit.connection, recheck._replace(not_before=self._compare_by))
