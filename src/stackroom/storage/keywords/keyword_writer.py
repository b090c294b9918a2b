"""Moves the catalog's changes into the keywords."""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import tantivy

from stackroom.readers.formats import is_code
from stackroom.storage.catalog.backlog import PendingSegment
from stackroom.storage.catalog.records import (
    DocumentRecord,
    PassageRecord,
    Tier,
    name_words,
    opening_text,
)
from stackroom.storage.index import Index
from stackroom.storage.keywords import keyword_files
from stackroom.storage.keywords.keyword_queries import in_segments
from stackroom.storage.locks import HeldLock
from stackroom.system.threads import release_free_memory
from stackroom.text import language
from stackroom.text.identity import identity_terms
from stackroom.text.terms import analyse, as_name

_SHORTEST_BATCH, _LONGEST_BATCH = 1.0, 8.0  # in seconds
_SECONDS_BETWEEN_LOOKS = 0.1
_SEGMENTS_AT_A_TIME = 1000
_GROUP_PASSAGES = 200
_WRITER_BYTES = 30_000_000
_LANGUAGE_SAMPLES = 8
_long_term = re.compile(r"(?<!\S)[^\W\d_]{8,}(?!\S)")


class _Terms(NamedTuple):
    joined: str  # by spaces
    number: int


class KeywordWriter:
    """Holds the keywords' write lock, and writes what any process has put in the catalog.

    After some commits, tantivy merges its files in the background, which can take many seconds.
    Closing would wait for that, so keep the writer, and go on writing, while `is_merging`.
    """

    def __init__(self, index: Index, lock: HeldLock | None) -> None:
        self.index = index
        self._lock = lock
        self._opened_at = time.time()
        self._writers: list[tantivy.IndexWriter] = []

    @classmethod
    def try_to_open(cls, index: Index) -> "KeywordWriter | None":
        """None if another process is writing."""
        if not index.database.folder:
            return cls(index, None)
        with index.database.lock_errors():
            lock = index.database.write_lock("keywords").try_to_take()
        return cls(index, lock) if lock else None

    def write_batch(self, pause: Callable[[], None] = lambda: None, may_wait: bool = False) -> bool:
        """Says whether there was anything to write. `pause` is called between segments.

        If it `may_wait`, the batch also takes in the files that are still being read.
        """
        backlog = self.index.keyword_backlog
        deleted = backlog.leftovers()
        first = backlog.next(1)
        if not deleted and not first:
            return False
        if deleted:
            self._delete(in_segments(deleted))
        done = self._add_batch(first[0].tier, pause, may_wait) if first else {}
        self._commit()
        backlog.strike(deleted, done)
        release_free_memory()
        return True

    def _add_batch(self, tier: Tier, pause: Callable[[], None], may_wait: bool) -> dict[int, int]:
        """Adds segments of one tier, and gives the number of passages in each.

        Every commit leaves files that tantivy must merge. So the longer this writer has been at
        work, the longer a batch may go on. It ends early if more urgent work arrives.
        """
        backlog = self.index.keyword_backlog
        seconds = min(max(time.time() - self._opened_at, _SHORTEST_BATCH), _LONGEST_BATCH)
        deadline = time.monotonic() + (_SHORTEST_BATCH if tier is Tier.FRESH else seconds)

        def must_end() -> bool:
            return time.monotonic() > deadline or any(each.tier > tier for each in backlog.next(1))

        done: dict[int, int] = {}
        while True:
            is_more_to_come = may_wait and bool(self.index.queue.due(is_slow=False, limit=1))
            pending = backlog.next(_SEGMENTS_AT_A_TIME, apart_from=done)
            pending = [each for each in pending if each.tier == tier]
            for group in _in_groups(pending):
                self._add(group, pause)
                done |= {each.segment: each.passages for each in group}
                if must_end():
                    return done
            if not pending:
                if not is_more_to_come or tier is Tier.FRESH or must_end():
                    return done
                time.sleep(_SECONDS_BETWEEN_LOOKS)

    def is_merging(self) -> bool:
        with self.index.keywords.own_errors():
            folders = self.index.keywords.folders
            return any(keyword_files.is_merging(folder, self._opened_at) for folder in folders)

    def close(self) -> None:
        """What has not been committed is dropped, and stays in the backlog."""
        try:
            # Each writer must be closed even if the other fails, or it would keep tantivy's lock.
            with self.index.keywords.own_errors(), ExitStack() as closing:
                for writer in self._writers:
                    closing.callback(writer.wait_merging_threads)
        finally:
            self._writers = []
            if self._lock:
                self._lock.release()
            self._lock = None

    def _open_writers(self) -> list[tantivy.IndexWriter]:
        if not self._writers:
            self._writers = [each.writer(_WRITER_BYTES, 1) for each in self.index.keywords.open()]
            # A writer that was killed in a commit leaves files whose names this one would need.
            self._free_meta_locks()
            for writer in self._writers:
                writer.garbage_collect_files()
                _spend_first_operation(writer)
        return self._writers

    def _delete(self, entries: tantivy.Query) -> None:
        with self.index.keywords.own_errors():
            for writer in self._open_writers():
                writer.delete_documents_by_query(entries)

    def _add(self, group: Sequence[PendingSegment], pause: Callable[[], None]) -> None:
        catalog = self.index.catalog
        segments = [each.segment for each in group]
        self._delete(in_segments(segments))  # a crash may have come before the strike
        documents = catalog.documents_by_segment(segments)
        for pending in group:
            pause()
            document = documents.get(pending.segment)
            passages = catalog.passages_of(pending.segment)
            if document and passages:  # else it has been removed since the batch began
                entries, whole = _entries(pending, document, passages)
                with self.index.keywords.own_errors():
                    passage_writer, segment_writer = self._open_writers()
                    for entry in entries:
                        passage_writer.add_document(entry)
                    segment_writer.add_document(whole)

    def _commit(self) -> None:
        with self.index.keywords.own_errors():
            self._free_meta_locks()
            for writer in self._writers:
                writer.commit()
        self.index.keywords.note_commit()

    def _free_meta_locks(self) -> None:
        for folder in self.index.keywords.folders:
            keyword_files.free_meta_lock(folder)


def _spend_first_operation(writer: tantivy.IndexWriter) -> None:
    """Deletes nothing, because a writer's first deletion can get lost.

    Tantivy gives that operation the same number as the last commit. A merge that a killed writer
    left undone then takes it for committed, and applies it to only some of the files.
    """
    writer.delete_documents_by_query(tantivy.Query.empty_query())


def _in_groups(batch: Sequence[PendingSegment]) -> Iterator[list[PendingSegment]]:
    """Each group takes about a tenth of a second to add."""
    group: list[PendingSegment] = []
    for pending in batch:
        group.append(pending)
        if sum(each.passages for each in group) >= _GROUP_PASSAGES:
            yield group
            group = []
    if group:
        yield group


def _entries(
    pending: PendingSegment, document: DocumentRecord, passages: Mapping[int, PassageRecord]
) -> tuple[list[tantivy.Document], tantivy.Document]:
    """An entry for each passage, and one for the whole segment."""
    segment = pending.segment
    texts = [passage.text for passage in passages.values()]
    samples = texts[:: len(texts) // _LANGUAGE_SAMPLES + 1]
    spoken = language.detect(" ".join(samples))

    folders = document.source.rpartition("/")[0]
    names = f"{name_words(document.source)} {folders} {document.aliases} {document.tags}"
    name_terms = _analysed(names, spoken)
    trails = dict.fromkeys(passage.trail for passage in passages.values())
    trail_terms = {trail: _analysed(trail, spoken) for trail in trails}
    text_terms = [_analysed(text, spoken) for text in texts]

    entries = [
        _entry(id, segment, [name_terms, trail_terms[passage.trail], terms])
        for (id, passage), terms in zip(passages.items(), text_terms, strict=True)
    ]
    if is_code(document.source):
        _mark_definitions(entries, list(passages.values()))
    all_terms = [name_terms, *trail_terms.values(), *text_terms]
    whole = _entry(
        segment, segment, all_terms if pending.number == 0 or pending.attachments else []
    )
    if pending.number == 0:
        for name in filter(None, map(as_name, document.names())):
            whole.add_text("name", name)
        whole.add_text("identity", " ".join(identity_terms(document.identity())))
        whole.add_text("opening", analyse(opening_text(passages.values()), spoken))
    whole.add_text("language", spoken)
    if spoken in language.COMPOUNDING:
        every_term = " ".join(terms.joined for terms in all_terms)
        whole.add_text("long", " ".join(set(_long_term.findall(every_term))))
    return entries, whole


def _mark_definitions(
    entries: Sequence[tantivy.Document], passages: Sequence[PassageRecord]
) -> None:
    """The first passage under a trail such as `Server > net::start` defines `start`."""
    seen = {""}
    for entry, passage in zip(entries, passages, strict=True):
        if passage.trail not in seen:
            seen.add(passage.trail)
            for name in re.findall(r"\w+", passage.trail)[-1:]:
                entry.add_text("name", name.lower())


def _analysed(text: str, spoken: str) -> _Terms:
    joined = analyse(text, spoken)
    return _Terms(joined, joined.count(" ") + 1 if joined else 0)


def _entry(id: int, segment: int, texts: Sequence[_Terms]) -> tantivy.Document:
    entry = tantivy.Document()
    entry.add_unsigned("id", id)
    entry.add_unsigned("segment", segment)
    entry.add_unsigned("length", sum(terms.number for terms in texts))
    for terms in texts:  # as separate values, so that no phrase spans two of them
        entry.add_text("text", terms.joined)
    return entry
