"""The state of an index, as data. `reply/wording.py` puts it into words."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from stackroom.documents.selection import Selector
from stackroom.indexing.indexer import Indexer, Mode
from stackroom.indexing.jobs import TEXT_JOBS, VECTOR_JOBS, Job
from stackroom.indexing.scanning.scanner import has_been_scanned
from stackroom.sources.folders import Folders
from stackroom.sources.gate.gate import Gate
from stackroom.sources.skips import SkipKind
from stackroom.storage.catalog.queue import Cause
from stackroom.storage.database import retried_if_replaced
from stackroom.storage.index import Index
from stackroom.storage.vectors.vector_index import VectorIndexOpener

_NAMED = 3
_LONG_QUEUE = 50


class Pending(NamedTuple):
    """Files whose text a search would miss."""

    files: int
    some_sources: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Health:
    """Every figure and name in it is of visible files only."""

    scope_fault: str | None
    unreadable_rules: tuple[str, ...]  # for each folder that an unreadable ignore file hides
    files: int
    passages: int
    embedded: int | None  # None while the embedder is not loaded
    unavailable_folders: tuple[str, ...]  # whose documents are still in the index
    has_been_scanned: bool
    unread: Pending  # not searchable yet, or only in part
    files_in_keywords: int
    changed: Pending  # searchable, but by text that may be old
    scanned_pages: int  # that OCR is yet to read; 0 without OCR
    is_recognising: bool  # or will be, without being asked
    scan_fault: str | None
    saves_power: bool  # so that missing vectors and scans wait
    is_indexing: bool  # or will be, without being asked
    is_catching_up: bool
    is_watched: bool
    watcher_is_late: bool
    text_fault: str | None
    vector_fault: str | None


@dataclass
class HealthMonitor:
    folders: Folders
    gate: Gate
    selector: Selector
    indexer: Indexer
    vectors: VectorIndexOpener

    def health(self, index: Index) -> Health:
        """Work moves from the queue to the keywords, so they are looked at in that order."""
        indexer = self.indexer
        state = indexer.scheduler.state
        was_scanned = has_been_scanned(index.catalog)
        changed = self._queued(index, Cause.CHANGED)
        new = self._queued(index, Cause.NEW)
        unwritten = self._unwritten(index)
        named = tuple(dict.fromkeys([*new.some_sources, *unwritten.some_sources]))
        named_twice = len(new.some_sources) + len(unwritten.some_sources) - len(named)
        selection = self.selector.select(index)
        self.selector.skipped(index)  # so that the gate has looked at the skipped folders too
        view = self.gate.view()
        embedded = self.embedded(index)
        scanned_pages = self.selector.scanned_pages(index) if indexer.has_ocr else 0
        is_incomplete = bool(scanned_pages) or embedded != selection.passages
        return Health(
            scope_fault=view.fault,
            unreadable_rules=tuple(sorted(view.unreadable_rules)),
            files=selection.documents,
            passages=selection.passages,
            embedded=embedded,
            unavailable_folders=self._unavailable_folders(index),
            has_been_scanned=was_scanned,
            unread=Pending(new.files + unwritten.files - named_twice, named[:_NAMED]),
            files_in_keywords=max(selection.documents - unwritten.files, 0),
            changed=changed,
            scanned_pages=scanned_pages,
            is_recognising=indexer.wants_ocr,
            scan_fault=state.problems.get(Job.RECOGNISE),
            saves_power=is_incomplete and indexer.saves_power(),
            is_indexing=indexer.mode is not Mode.MANUAL or not state.active.isdisjoint(TEXT_JOBS),
            is_catching_up=Job.CATCH_UP in state.active,
            is_watched=indexer.mode is Mode.WATCH,
            watcher_is_late=indexer.mode is Mode.WATCH and indexer.watcher.lease.holder_is_late(),
            text_fault=_first_problem(state.problems, TEXT_JOBS),
            vector_fault=_first_problem(state.problems, VECTOR_JOBS),
        )

    @retried_if_replaced
    def count_unread(self) -> int:
        index = self.indexer.indexes.get()
        queued = sum(self._queued(index, cause).files for cause in Cause)
        return queued + self._unwritten(index).files

    @retried_if_replaced
    def count_vectors(self) -> tuple[int, int]:
        """How many passages have vectors, and how many there are."""
        index = self.indexer.indexes.get()
        return self.embedded(index) or 0, self.selector.select(index).passages

    @retried_if_replaced
    def count_scanned_pages(self) -> int:
        return self.selector.scanned_pages(self.indexer.indexes.get())

    def embedded(self, index: Index) -> int | None:
        vectors = self.vectors.opened  # opening them here might wait for a server
        if not vectors:
            return None
        if vectors.index is not index:
            return 0
        selection = self.selector.select(index)
        return vectors.count_embedded(selection.passages, selection.where)

    def _queued(self, index: Index, cause: Cause) -> Pending:
        return self._pending(partial(index.queue.count, cause), partial(index.queue.sources, cause))

    def _unwritten(self, index: Index) -> Pending:
        """The documents that have been read, but are not yet whole in the keywords."""
        backlog = index.keyword_backlog
        return self._pending(backlog.count_incomplete, backlog.incomplete_sources)

    def _pending(self, count: Callable[[], int], sources: Callable[..., list[str]]) -> Pending:
        """Listing them all is slow in a first indexing, so it is done only if some are hidden."""
        view = self.gate.view()
        listed = sources() if view.is_narrower_than_a_scan else sources(limit=_LONG_QUEUE)
        visible = list(filter(view.shows, listed))
        unlisted = 0 if view.is_narrower_than_a_scan or len(listed) < _LONG_QUEUE else count()
        return Pending(len(visible) + max(unlisted - len(listed), 0), tuple(visible[:_NAMED]))

    def _unavailable_folders(self, index: Index) -> tuple[str, ...]:
        folders = [entry.source for entry in index.catalog.skipped(SkipKind.UNAVAILABLE)]
        for root in self.folders.roots:  # no scan may have seen it yet
            if not os.access(root.path, os.R_OK | os.X_OK):
                folders.append(root.prefix or "/")
        return tuple(folder for folder in dict.fromkeys(folders) if self._holds_any(index, folder))

    def _holds_any(self, index: Index, folder: str) -> bool:
        if folder == "/":
            return True
        sources = index.catalog.stamps(folder.removesuffix("/"))
        return any(self.gate.view().shows(source) for source in sources if source != folder)


def _first_problem(problems: Mapping[Job, str], jobs: tuple[Job, ...]) -> str | None:
    return next((problems[job] for job in jobs if job in problems), None)
