"""Brings the catalog and the keywords in line with the disk."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.index import backlog, catalog, keyword_writer
from stackroom.index.catalog import File
from stackroom.index.database import Renewed
from stackroom.index.locks import Turns
from stackroom.index.records import Record, records
from stackroom.index.store import Store
from stackroom.parts import Chunker
from stackroom.printable import one_line
from stackroom.readers.loader import Loader
from stackroom.sources.folders import Folders, Root
from stackroom.sources.walk import UNAVAILABLE, Entry, Walker

_BATCH_SECONDS = 0.5
_BATCH_FILES = 2000
_WORTH_A_HELPER = 1000  # files


@dataclass
class Sweep:
    """The progress of one pass over the disk. With `full`, files are read again whatever their stamps say."""

    full: bool = False
    total: int = 0
    done: int = 0
    updated: int = 0
    removed: int = 0


class _Change(NamedTuple):
    file: File  # with its id, if its passages are as they were
    records: Sequence[Record] = ()
    document: Document | None = None  # to be kept


@dataclass
class Indexer:
    stores: Renewed[Store]
    folders: Folders
    walker: Walker
    loader: Loader
    chunker: Chunker
    turns: Turns
    keyword_turns: Turns
    give_way: Callable[[], None]
    is_visible: Callable[
        [str], bool
    ]  # hidden files are indexed, for others to see, but are in no figure
    after_change: Callable[[Store], None]
    walk_seconds: float = 0  # of processor time, in the last sweep

    def sweep(self, sweep: Sweep) -> None:
        store = self.stores.get()
        self._apply(store, [(root, ()) for root in self.folders.roots], sweep, whole=True)
        store.catalog.set_finished(True)

    def update(self, places: Iterable[tuple[Root, Sequence[str]]]) -> None:
        """Looks only at and below these places. What it finds gets its vectors ahead of the backlog."""
        self._apply(self.stores.get(), places, Sweep(), whole=False)

    def _apply(
        self, store: Store, places: Iterable[tuple[Root, Sequence[str]]], sweep: Sweep, whole: bool
    ) -> None:
        changed: dict[str, Entry] = {}
        gone: set[str] = set()
        started = time.thread_time()
        for root, below in places:
            known = store.catalog.stamps(root.source(below).removesuffix("/"))
            found = {entry.source: entry for entry in self._walk(store, root, below)}
            changed |= {
                s: entry for s, entry in found.items() if known.get(s) != entry.stamp or sweep.full
            }
            kept = tuple(
                s.lstrip("/")
                for s, entry in found.items()
                if (entry.reason or "").startswith(UNAVAILABLE)
            )
            gone |= {
                source for source in known.keys() - found.keys() if not source.startswith(kept)
            }
        queue = sorted(
            changed.values(), key=lambda entry: entry.modified
        )  # taken from the end: newest first
        sweep.total = sum(map(self.is_visible, changed))
        self.walk_seconds = time.thread_time() - started if whole else self.walk_seconds
        if whole and len(queue) > 100 and not sweep.full:
            store.catalog.set_finished(False)
        with keyword_writer.helper(store, wanted=len(queue) > _WORTH_A_HELPER) as helped:
            while gone or queue:
                with self.turns.take():
                    self._remove(
                        store, [gone.pop() for _ in range(min(len(gone), _BATCH_FILES))], sweep
                    )
                    self._read_batch(store, queue, sweep, urgent=not whole)
                if not helped():
                    self._write_keywords(store)
            while helped() and store.keyword_backlog.settled_count() is None:
                time.sleep(0.05)
        # An edit does not wait out the backlog of a sweep that is still running.
        while (whole or store.catalog.totals().finished) and self._write_keywords(store):
            pass
        self.after_change(store)
        store.database.shrink()

    def _write_keywords(self, store: Store) -> bool:
        return keyword_writer.write_batch(store, self.keyword_turns, self.give_way)

    def _walk(self, store: Store, root: Root, below: Sequence[str]) -> list[Entry]:
        entries = list(self.walker.walk(root, below))
        try:
            device, fact = os.stat(root.path).st_dev, f"device of {root.prefix}"
            # An unmounted disk leaves an empty folder behind, on another device.
            if (
                not entries
                and store.catalog.fact(fact) not in (None, device)
                and not os.listdir(root.path)
            ):
                return [
                    Entry(
                        root.prefix or "/",
                        "unmounted",
                        reason=f"{UNAVAILABLE}: it seems to be unmounted",
                    )
                ]
            store.catalog.set_fact(fact, device)
        except OSError:
            pass  # the walk has reported it
        return entries

    def _remove(self, store: Store, sources: list[str], sweep: Sweep) -> None:
        # Since the walk, a file may have come back and been indexed by someone else.
        still_gone = [source for source in sources if not self._is_back(source)]
        sweep.removed += sum(
            bool(f and f.passages)
            for f in map(store.catalog.file, filter(self.is_visible, still_gone))
        )
        if still_gone:
            with store.database.writing() as connection:
                for source in still_gone:
                    catalog.remove(connection, source)

    def _is_back(self, source: str) -> bool:
        if not os.path.lexists(self.folders.path(source)):
            return False
        return any(
            entry.source == source for entry in self.walker.walk(*self.folders.locate(source))
        )

    def _read_batch(self, store: Store, queue: list[Entry], sweep: Sweep, urgent: bool) -> None:
        changes: list[_Change] = []
        deadline = time.monotonic() + _BATCH_SECONDS
        while queue and time.monotonic() < deadline and len(changes) < _BATCH_FILES:
            self.give_way()
            entry = queue.pop()
            known = store.catalog.file(entry.source)
            if (
                sweep.full or not known or known.stamp != entry.stamp
            ):  # else another process got there first
                changes.append(self._read(store, entry, known, sweep.full))
            sweep.done += self.is_visible(entry.source)
        if not changes:
            return
        with store.database.writing() as connection:
            for file, passages, document in changes:
                if file.id:
                    catalog.touch(connection, file)
                    backlog.requeue(connection, [file.id] if sweep.full and file.passages else [])
                else:
                    urgency = time.time() if urgent else min(file.modified, time.time())
                    catalog.put(connection, file, passages, document, urgency)
        sweep.updated += sum(
            self.is_visible(f.source)
            for f, *_ in changes
            if f.passages and (sweep.full or not f.id)
        )

    def _read(self, store: Store, entry: Entry, known: File | None, full: bool) -> _Change:
        if entry.reason:
            return _Change(File(entry.source, entry.stamp, entry.reason, entry.modified))
        try:
            content = self.loader.content(entry.source)
        except OSError as error:  # with no stamp it is tried again, since the cause may pass
            return _Change(
                File(
                    entry.source,
                    "",
                    f"cannot be opened: {(error.strerror or '').lower()}",
                    entry.modified,
                )
            )
        file = File(entry.source, content.stamp, None, content.modified, content.digest)
        same = known if known and known.digest == content.digest else None
        if same and not full:
            return _Change(same._replace(stamp=file.stamp, modified=file.modified))
        try:
            document = self.loader.parse(entry.source, content.data)
            if not (passages := records(document, self.chunker)):
                raise UnreadableError("empty")
        except UnreadableError as error:
            return _Change(file._replace(reason=one_line(str(error))))
        aliases, tags = (
            "\n".join(dict.fromkeys(map(one_line, names[:100])))
            for names in (document.aliases, document.tags)
        )
        file = file._replace(
            title=one_line(document.title), aliases=aliases, tags=tags, passages=len(passages)
        )
        is_alike = same and (same.title, same.aliases, same.tags) == (
            file.title,
            file.aliases,
            file.tags,
        )
        if is_alike and same and list(store.catalog.passages_of(same.id).values()) == passages:
            return _Change(file._replace(id=same.id))
        return _Change(file, passages, document if self.loader.is_costly(entry.source) else None)
