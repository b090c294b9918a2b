"""Joins the stages of the pipeline. `Library` is its public face, and loads it on first use."""

import logging
import os
import secrets
import threading
import time
import unicodedata
from collections.abc import Sequence
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass

from stackroom import assembly, audit_log
from stackroom.document import Document
from stackroom.errors import PartError, RequestError, StackroomError, UnreadableError
from stackroom.index.catalog import File
from stackroom.index.database import despite_damage
from stackroom.index.follower import Follower
from stackroom.index.indexer import Indexer
from stackroom.index.keeper import Courtesy, Keeper
from stackroom.index.locks import Lease, Turns
from stackroom.index.meaning import Meaning
from stackroom.index.store import Store, index_folder, open_store
from stackroom.parts import Backend, Chunker, Embedder, Reader
from stackroom.printable import counted, one_line
from stackroom.query.filters import Filters, Selector
from stackroom.query.freshness import Freshness
from stackroom.query.retrieval import Retriever
from stackroom.query.search import Search
from stackroom.readers.loader import Loader
from stackroom.results import Results, Status
from stackroom.settings import Settings
from stackroom.sources.folders import Folders
from stackroom.sources.rules import Rules
from stackroom.sources.visibility import Visibility
from stackroom.sources.walk import Walker

_FIRST_SWEEP_SECONDS = 2.0


@dataclass(frozen=True)
class Given:
    """Parts passed as objects, which go before those that the settings name."""

    readers: Sequence[Reader] = ()
    chunker: Chunker | None = None
    embedder: Embedder | None = None
    backend: Backend | None = None


class Engine:
    def __init__(self, settings: Settings, given: Given) -> None:
        self.settings, self._given = settings, given
        self.closed = threading.Event()
        self.courtesy = Courtesy()
        self.folders = Folders(settings.folders)
        self.visibility = Visibility(settings, self.folders)
        readers, chunker = [*assembly.readers(settings), *given.readers], given.chunker or assembly.chunker(settings)
        self.loader = Loader(self.folders, readers)
        self.walker = Walker(self.folders, Rules(settings.include, settings.exclude), self.loader.can_read)

        reading = settings.include, settings.exclude, settings.pdf_engine, [type(r).__name__ for r in given.readers]
        self.folder = index_folder(sorted(settings.folders), reading, chunker.name)
        self.stores = open_store(self.folder, settings.folders)
        turns, keyword_turns = (Turns(f"{self.folder.name}.{what}", self.closed) for what in ("catalog", "keywords"))
        self.indexer = Indexer(
            self.stores,
            self.folders,
            self.walker,
            self.loader,
            chunker,
            turns,
            keyword_turns,
            self.courtesy.give_way,
            self.visibility.shows,
        )

        # Nothing says that a backend object outlives this process, so it is filled afresh under a name of its own.
        object_name, backend = f"object-{secrets.token_hex(6)}", given.backend
        make_backend = assembly.backend_maker(settings) if backend is None else lambda *_: (object_name, backend)
        self.meaning = Meaning(self._embedder, make_backend, True, self.closed)
        self.keeper = Keeper(self.indexer, self.meaning, self._fetch, self._count_vectors, self.closed)
        lease = Lease(f"{self.folder.name}.watch")
        self._follower = Follower(self.keeper, self.indexer, lease, self.closed, settings.poll)
        self._patient_until = 0.0

        self.selector = Selector(self.visibility)
        self.retriever = Retriever(self.meaning)
        self.searcher = Search(self.selector, self.retriever, Freshness(self.loader, chunker))

    def _embedder(self) -> Embedder:
        try:
            return self._given.embedder or assembly.embedder(self.settings)
        except PartError as error:  # whoever is fetching the model knows better why it is not here
            fetching = self.keeper.filling() and "its model is being fetched, and vectors will follow"
            raise PartError(self.keeper.problems.get("vectors") or fetching or str(error)) from error

    def _fetch(self) -> None:
        if not self._given.embedder:
            assembly.fetch_models(self.settings)

    def follow(self, watching: bool) -> None:
        self._follower.start(watching)
        self._patient_until = time.monotonic() + _FIRST_SWEEP_SECONDS

    def warm_up(self) -> None:
        """Loads the model now, so that the first search need not."""
        with suppress(StackroomError):
            if self.settings.local_models:
                self.meaning.open(self.stores.get()).embedder.embed_query("ready")

    def settle_in(self) -> None:
        """What a server does once its handshake is over."""
        self.warm_up()
        futures.wait(self.keeper.sweeping())
        with suppress(StackroomError):
            self.warn_of_idle_patterns()

    def _store(self) -> Store:
        """Just after the start, a small folder is worth the moment that it takes to read."""
        if (left := self._patient_until - time.monotonic()) > 0:
            futures.wait(self.keeper.sweeping(), left)
        return self.stores.get()

    @despite_damage
    def search(self, query: str, limit: int, filters: Filters) -> Results:
        store = self._store()
        with self.courtesy.searching():
            results, found = self.searcher.run(store, query, limit, filters, self._notes(store))
        logged = query if self.settings.log_queries else None
        if found.faults or logged:
            audit_log.record("degraded_search" if found.faults else "search", causes=found.faults or None, query=logged)
        return results

    @despite_damage
    def find(self, source: str) -> File:
        """The searchable file of this name, as given in a request. A hidden one is treated as one that is not there."""
        catalog, name = self._store().catalog, self.folders.as_source(source).encode(errors="replace").decode()
        spellings = name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
        files = list(filter(None, map(catalog.file, spellings)))
        if not (file := next((file for file in files if self.visibility.shows(file.source)), None)):
            audit_log.record("refusal", cause="hidden" if files else "not indexed", source=name if files else None)
            advice = self.visibility.fault or "Search first, and pass a source as printed"
            raise RequestError(f"{one_line(source)!r} is not in the index. {advice.rstrip('.')}")
        if file.reason:
            raise RequestError(f"{file.source} is not in the index: {file.reason}")
        return file

    def document(self, file: File) -> Document:
        try:
            return self.loader.parse(file.source, self.loader.content(file.source).data)
        except (OSError, UnreadableError) as error:
            cause = (error.strerror or "").lower() if isinstance(error, OSError) else error
            raise RequestError(
                f"{file.source} can no longer be read ({cause}). Search again for what is there now"
            ) from error

    @despite_damage
    def status(self) -> Status:
        store = self.stores.get()
        notes, (embedded, passages) = self._notes(store), self._count_vectors()
        try:
            self.meaning.open(store)
        except PartError as error:
            notes.append(f"Only keywords are searched: {error}.")
        return Status(
            files=self.selector.select(store).files,
            chunks=passages,
            embedded=embedded,
            skipped={f.source: f.reason or "" for f in store.catalog.skipped() if self.visibility.shows(f.source)},
            notes=tuple(notes),
        )

    @despite_damage
    def _count_vectors(self) -> tuple[int, int]:
        """How many visible passages have vectors, and how many there are."""
        visible = self.selector.select(store := self.stores.get())
        try:
            return self.meaning.open(store).embedded(visible.passages, visible.where), visible.passages
        except PartError:
            return 0, visible.passages

    def _notes(self, store: Store) -> list[str]:
        """What a reader should know about the state of the index."""
        if self.visibility.fault:
            return [self.visibility.fault]
        files, problems = self.selector.select(store).files, dict(self.keeper.problems)
        notes = [
            f"The folder {root.prefix or one_line(root.path.name)} is unavailable; its index is kept for its return."
            for root in self.folders.roots
            if not os.access(root.path, os.R_OK | os.X_OK) or store.catalog.file(root.prefix or "/")
            if not root.prefix or any(map(self.visibility.shows, store.catalog.stamps(root.prefix[:-1])))
        ]
        if "text" in problems:
            notes.append(f"The index may be out of date: {problems['text']}.")
        elif not store.catalog.totals().finished:
            how = (
                "Try again shortly"
                if self.keeper.sweeping()
                else "Run vectordb_reindex or `stackroom index` to fill it"
            )
            notes.append(f"The index is unfinished: {counted(files, 'file')} searchable so far. {how}.")
        elif not files and not notes:
            notes.append("There are no searchable files; `stackroom status` lists what was skipped.")
        embedded, passages = self._count_vectors()
        if embedded < passages and self.meaning.opened:
            held_up = f" Embedding is held up: {problems['vectors']}." if "vectors" in problems else ""
            so_far = f"{embedded:,} of {passages:,} passages have vectors so far"
            notes.append(f"{so_far}; the rest are searched by keyword.{held_up}")
        return notes

    def warn_of_idle_patterns(self) -> None:
        """To the host's log, never in a reply: a pattern may name what it hides."""
        catalog = self.stores.get().catalog
        if self.visibility.hides_any and catalog.totals().finished:
            for pattern in self.visibility.idle_patterns(list(catalog.stamps(""))):
                logging.getLogger("stackroom").warning("warning: the pattern %r matches no file", pattern)

    def close(self) -> None:
        self.closed.set()
        self.retriever.close()
        if self._given.backend is not None and self.meaning.opened:
            with suppress(StackroomError):
                self.meaning.opened.backlog.end()
        self.meaning.close()
        self.stores.close()
