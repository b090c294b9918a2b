"""Compares the disk with the catalog. It opens no document.

New and changed files go on the queue, what is skipped is recorded, and what has gone is removed.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import NamedTuple, TypeVar

from stackroom.containers.kinds import Containers
from stackroom.indexing.commit import Committer
from stackroom.indexing.reading.preparing import WAITING_PICTURE
from stackroom.indexing.scanning import mounts
from stackroom.readers.parser import Parser
from stackroom.sources.folders import Folders, Root
from stackroom.sources.gate.rules import PathNames
from stackroom.sources.walk import Entry, Listing, Walker, folder_source
from stackroom.storage.catalog import changes, queue
from stackroom.storage.catalog.catalog import Catalog
from stackroom.storage.catalog.queue import Cause, Queued, end_of_rest
from stackroom.storage.catalog.records import FileRecord, Tier
from stackroom.storage.index import Index

_SCANNED = "scanned"
_ROWS_IN_A_TRANSACTION = 2000
_LARGEST_ORDINARY_FILE = 20_000_000
_Item = TypeVar("_Item")


class ScanTarget(NamedTuple):
    """A file or folder to look at. Without `names`, it is the whole root."""

    root: Root
    names: PathNames = ()


@dataclass
class _Differences:
    # What the index knew of each source before the walk: its queued stamp, or else its indexed one.
    known: dict[str, str | None] = field(default_factory=dict)
    changed: list[Entry] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    # The sources of which another scan has recorded something else since. They are scanned again.
    contested: list[str] = field(default_factory=list)


def has_been_scanned(catalog: Catalog) -> bool:
    """Until then, the index does not know which files there are."""
    return bool(catalog.fact(_SCANNED))


@dataclass
class Scanner:
    folders: Folders
    walker: Walker
    parser: Parser
    containers: Containers
    committer: Committer
    pause: Callable[[], None]

    def scan_everything(self, index: Index, forced: bool = False) -> None:
        """If `forced`, every file is queued whatever its stamp says."""
        self._scan(index, [ScanTarget(root) for root in self.folders.roots], Tier.ORDINARY, forced)
        index.catalog.set_fact(_SCANNED, True)

    def scan_edits(self, index: Index, places: Sequence[ScanTarget]) -> list[Queued]:
        """Looks only at and below these places. Returns the files that it has queued."""
        return self._scan(index, places, Tier.FRESH, forced=False)

    def place_of(self, source: str) -> ScanTarget:
        return ScanTarget(*self.folders.locate(source))

    def _scan(
        self, index: Index, places: Sequence[ScanTarget], tier: Tier, forced: bool
    ) -> list[Queued]:
        """No lock is held during the walk, so what it found may be outdated when it is recorded."""
        queued: list[Queued] = []
        while places:
            differences = self._find_differences(index, places, forced)
            self._remove_gone(index, differences)
            for entries in _in_batches(differences.changed):
                self.pause()
                with self.committer.committing(index) as commit:
                    for entry in _still_to_record(commit.connection, entries, differences, forced):
                        queued += self._record(commit.connection, entry, tier, forced)
            places = [self.place_of(source) for source in differences.contested]
        return queued

    def _find_differences(
        self, index: Index, places: Sequence[ScanTarget], forced: bool
    ) -> _Differences:
        differences = _Differences()
        listing = Listing()
        for place in places:
            below = place.root.source(place.names).removesuffix("/")
            queued = index.queue.stamps(below)  # first, since files move from there to the catalog
            differences.known |= index.catalog.stamps(below) | queued
        for root in {place.root for place in places}:
            in_root = [place.names for place in places if place.root == root]
            self.walker.walk(root, in_root, listing, self.pause)
        mounts.mark_unmounted(listing, index.catalog, self.folders)
        mounts.remember_devices(listing, [folder_source(*place) for place in places], index.catalog)

        for source, entry in listing.entries.items():
            if forced or differences.known.get(source) != entry.stamp:
                differences.changed.append(entry)
        kept = listing.unavailable_prefixes()
        missing = differences.known.keys() - listing.entries.keys()
        differences.gone = [source for source in missing if not source.startswith(kept)]
        return differences

    def _remove_gone(self, index: Index, differences: _Differences) -> None:
        for sources in _in_batches(differences.gone):
            self.pause()
            with self.committer.committing(index) as commit:
                for source in sources:
                    stamp = _known_stamp(commit.connection, source)
                    if stamp not in (None, differences.known[source]):
                        differences.contested.append(source)
                    elif changes.remove_file(commit.connection, source):
                        commit.removed.append(source)

    def _record(
        self, connection: Connection, entry: Entry, tier: Tier, forced: bool
    ) -> list[Queued]:
        """Records what is skipped. A file to read is queued, and returned."""
        indexed = changes.stored_file(connection, entry.source)
        # Opening every photo would hold up the text, so a picture is left to OCR unopened.
        was_opened = bool(indexed and indexed.digest and indexed.stamp == entry.stamp)
        is_for_ocr = self.parser.is_picture(entry.source) and not was_opened
        skip = entry.skip or (WAITING_PICTURE if is_for_ocr else None)
        if skip:
            file = FileRecord(entry.source, entry.stamp, entry.modified)
            changes.put_skipped(connection, file, skip)
            queue.remove(connection, entry.source)
            return []
        growth = entry.size - indexed.size if indexed else 0
        is_large = entry.size > _LARGEST_ORDINARY_FILE
        is_container = self.containers.is_named_as_one(entry.source)
        queued = Queued(
            source=entry.source,
            stamp=entry.stamp,
            modified=entry.modified,
            bytes_to_read=growth if growth > 0 else entry.size,
            cause=_cause(entry, indexed),
            is_forced=forced,
            is_slow=is_large or is_container or self.parser.is_streamed(entry.source, entry.size),
            tier=tier,
            not_before=end_of_rest(indexed) if indexed else 0,
        )
        queue.add(connection, queued)
        return [queued]


def _still_to_record(
    connection: Connection, entries: Sequence[Entry], differences: _Differences, forced: bool
) -> Iterator[Entry]:
    for entry in entries:
        stamp = _known_stamp(connection, entry.source)
        if stamp == entry.stamp and not forced:  # another scan has found the same
            continue
        # An unavailable folder may lie above the places of this scan, and so outside `known`.
        is_folder = entry.source.endswith("/")
        if is_folder or stamp in (entry.stamp, differences.known.get(entry.source)):
            yield entry
        else:
            differences.contested.append(entry.source)


def _known_stamp(connection: Connection, source: str) -> str | None:
    indexed = changes.stored_file(connection, source)
    return queue.stamp_of(connection, source) or (indexed.stamp if indexed else None)


def _cause(entry: Entry, indexed: FileRecord | None) -> Cause:
    if indexed is None:
        return Cause.NEW
    if 0 < indexed.size < entry.size:  # it has grown, or was left half read
        return Cause.CHANGED
    is_as_indexed = indexed.modified == entry.modified and indexed.stamp in (None, entry.stamp)
    return Cause.RECHECK if is_as_indexed else Cause.CHANGED


def _in_batches(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    for start in range(0, len(items), _ROWS_IN_A_TRANSACTION):
        yield items[start : start + _ROWS_IN_A_TRANSACTION]
