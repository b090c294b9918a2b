"""Joins the stages of the pipeline. `Library` is its public face, and loads it on first use."""

import os
import secrets
import threading
import time
import unicodedata
from collections.abc import Sequence
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass

from stackroom import assembly
from stackroom.document import Document
from stackroom.errors import PartError, RequestError, StackroomError, UnreadableError
from stackroom.index.catalog import File
from stackroom.index.database import despite_damage
from stackroom.index.embedding import Filler
from stackroom.index.follower import Follower
from stackroom.index.indexer import Indexer
from stackroom.index.keeper import Courtesy, Keeper
from stackroom.index.locks import Lease, Turns
from stackroom.index.meaning import Meaning
from stackroom.index.store import Store, index_folder, open_store
from stackroom.parts import Backend, Chunker, Embedder, Reader
from stackroom.printable import counted, one_line
from stackroom.query.filters import Filters, Selection, Selector
from stackroom.query.freshness import Freshness
from stackroom.query.retrieval import Retriever
from stackroom.query.search import Search
from stackroom.readers.loader import Loader
from stackroom.results import Results, Status
from stackroom.settings import Settings
from stackroom.sources.folders import Folders
from stackroom.sources.rules import Rules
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
        readers, chunker = [*assembly.readers(settings), *given.readers], given.chunker or assembly.chunker(settings)
        self.loader = Loader(self.folders, readers)
        self.walker = Walker(self.folders, Rules(settings.include, settings.exclude), self.loader.can_read)

        reading = settings.include, settings.exclude, settings.pdf_engine, [type(r).__name__ for r in given.readers]
        self.folder = index_folder(sorted(settings.folders), reading, chunker.name)
        self.stores = open_store(self.folder, settings.folders)
        turns, keyword_turns = (Turns(f"{self.folder.name}.{what}", self.closed) for what in ("catalog", "keywords"))
        self.indexer = Indexer(
            self.stores, self.folders, self.walker, self.loader, chunker, turns, keyword_turns, self.courtesy.give_way
        )

        # Nothing says that a backend object outlives this process, so it is filled afresh under a name of its own.
        object_name, backend = f"object-{secrets.token_hex(6)}", given.backend
        make_backend = assembly.backend_maker(settings) if backend is None else lambda *_: (object_name, backend)
        self.meaning = Meaning(lambda: given.embedder or assembly.embedder(settings), make_backend, True, self.closed)
        self.keeper = Keeper(self.indexer, self.meaning, Filler(self.courtesy.give_way), self._fetch, self.closed)
        lease = Lease(f"{self.folder.name}.watch")
        self._follower = Follower(self.keeper, self.indexer, lease, self.closed, settings.poll)
        self._patient_until = 0.0

        self.selector = Selector()
        self.retriever = Retriever(self.meaning)
        self.searcher = Search(self.selector, self.retriever, Freshness(self.loader, chunker))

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

    def _store(self) -> Store:
        """Just after the start, a small folder is worth the moment that it takes to read."""
        if (left := self._patient_until - time.monotonic()) > 0:
            futures.wait(self.keeper.sweeping(), left)
        return self.stores.get()

    @despite_damage
    def search(self, query: str, limit: int, filters: Filters) -> Results:
        store = self._store()
        with self.courtesy.searching():
            return self.searcher.run(store, query, limit, filters, self._notes(store, with_faults=not query))[0]

    @despite_damage
    def find(self, source: str) -> File:
        """The searchable file of this name, as given in a request."""
        catalog, source = self._store().catalog, self.folders.as_source(source)
        spellings = source, unicodedata.normalize("NFC", source), unicodedata.normalize("NFD", source)
        file = next(filter(None, (catalog.file(one.encode(errors="replace").decode()) for one in spellings)), None)
        if not file:
            raise RequestError(f"{one_line(source)!r} is not in the index. Search first, and pass a source as printed")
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
        everything = self.selector.select(store)
        return Status(
            files=everything.files,
            chunks=everything.passages,
            embedded=self._embedded(store, everything),
            skipped={file.source: file.reason or "" for file in store.catalog.skipped()},
            notes=tuple(self._notes(store, with_faults=True)),
        )

    def _embedded(self, store: Store, selection: Selection) -> int:
        try:
            return self.meaning.open(store).embedded(selection.passages, selection.where)
        except PartError:
            return 0

    def _notes(self, store: Store, with_faults: bool) -> list[str]:
        """What a reader should know about the state of the index."""
        everything, problems = self.selector.select(store), dict(self.keeper.problems)
        notes = [
            f"The folder {root.prefix or root.path.name} is unavailable, so its files are not shown; its index is kept."
            for root in self.folders.roots
            if not os.access(root.path, os.R_OK | os.X_OK) or store.catalog.file(root.prefix or "/")
        ]
        if "text" in problems:
            notes.append(f"The index may be out of date: {problems['text']}.")
        elif not store.catalog.totals().finished:
            so_far = f"{counted(everything.files, 'file')} searchable so far"
            how = (
                "Try again shortly"
                if self.keeper.sweeping()
                else "Run vectordb_reindex or `stackroom index` to fill it"
            )
            notes.append(f"The index is unfinished: {so_far}. {how}.")
        elif not everything.files and not notes:
            notes.append("There are no searchable files; `stackroom status` lists what was skipped.")
        try:
            embedded = self.meaning.open(store).embedded(everything.passages, everything.where)
        except PartError as error:  # a search reports this itself
            return (
                [*notes, f"Only keywords are searched, because {problems.get('vectors', error)}."]
                if with_faults
                else notes
            )
        if embedded < everything.passages:
            note = f"{embedded:,} of {everything.passages:,} passages have vectors so far"
            note += "; the rest are searched by keyword."
            notes.append(f"{note} Embedding is held up: {problems['vectors']}." if "vectors" in problems else note)
        return notes

    def close(self) -> None:
        self.closed.set()
        self.retriever.close()
        if self._given.backend is not None and self.meaning.opened:
            with suppress(StackroomError):
                self.meaning.opened.backlog.end()
        self.meaning.close()
        self.stores.close()
