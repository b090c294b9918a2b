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
from functools import partial

from stackroom import assembly, audit_log, locations
from stackroom.corrections.rules import Corrections
from stackroom.document import Document
from stackroom.errors import PartError, RequestError, StackroomError, UnreadableError
from stackroom.index.catalog import File
from stackroom.index.database import despite_damage
from stackroom.index.follower import Follower
from stackroom.index.indexer import Indexer
from stackroom.index.keeper import Courtesy, Keeper, Progress
from stackroom.index.locks import Lease, Turns
from stackroom.index.meaning import Meaning
from stackroom.index.store import Store, index_folder, open_store
from stackroom.models import model_cache
from stackroom.parts import Backend, Chunker, Embedder, Reader, Reranker, Tokenizer, part_errors
from stackroom.plugins import approved
from stackroom.printable import counted, one_line
from stackroom.query.filters import Filters, Selector
from stackroom.query.freshness import Freshness
from stackroom.query.question import Question
from stackroom.query.ranking import fuse, fuse_by_rank
from stackroom.query.reranking import Reranking
from stackroom.query.retrieval import Retriever
from stackroom.query.search import Search
from stackroom.readers.limits import Limits
from stackroom.readers.loader import Loader
from stackroom.results import Results, Status
from stackroom.settings import Settings, local_model
from stackroom.sources.folders import Folders
from stackroom.sources.rules import IgnoreRules
from stackroom.sources.visibility import Visibility
from stackroom.sources.walk import Walker
from stackroom.threads import Budget

_FIRST_SWEEP_SECONDS = 2.0


@dataclass(frozen=True)
class Given:
    """Parts passed as objects, which go before those that the settings name."""

    readers: Sequence[Reader] = ()
    chunker: Chunker | None = None
    embedder: Embedder | None = None
    backend: Backend | None = None
    tokenizer: Tokenizer | None = None
    reranker: Reranker | None = None


class Engine:
    def __init__(self, settings: Settings, given: Given, scratch: bool = False) -> None:
        """A `scratch` engine keeps its index in memory, and leaves nothing behind in a backend."""
        self.settings, self._given, self._scratch = settings, given, scratch
        self.closed = threading.Event()
        self.courtesy = Courtesy()
        self.folders = Folders(settings.folders)
        self.visibility = Visibility(settings, self.folders)
        self.corrections = Corrections(self.folders, self.visibility)
        chunker = given.chunker or assembly.chunker(settings, given.tokenizer)
        limits = Limits(*(getattr(settings, name) for name in Limits._fields))
        self.loader = Loader(
            self.folders, [*assembly.readers(settings), *given.readers], limits, settings.pdf_engine
        )
        self.walker = Walker(
            self.folders, IgnoreRules(settings.include, settings.exclude), self.loader.objection
        )

        readers = (
            [type(r).__name__ for r in given.readers],
            [approved("reader", r).origin for r in settings.readers],
        )
        reading = settings.include, settings.exclude, settings.pdf_engine, limits, readers
        identity = locations.key(sorted(settings.folders), reading, chunker.name)
        self.folder, on_disk = index_folder(identity), settings.backend != "memory" and not scratch
        self.stores = open_store(self.folder if on_disk else None, settings.folders)
        locks = {
            what: f"{self.folder.name}.{what}" if on_disk else None
            for what in ("catalog", "keywords", "watch")
        }
        turns = Turns(locks["catalog"], self.closed), Turns(locks["keywords"], self.closed)
        self.indexer = Indexer(
            self.stores,
            self.folders,
            self.walker,
            self.loader,
            chunker,
            *turns,
            self.courtesy.give_way,
            self.visibility.shows,
            (lambda _: None) if scratch else self.corrections.follow_files,
        )

        self._foreign_backend = (
            assembly.plugin("backend", settings) if given.backend is None else given.backend
        )
        self._identity, self._run = identity, f"run-{secrets.token_hex(6)}"
        self.meaning = Meaning(self._embedder, self._backend, on_disk, self.closed)
        fetch = partial(assembly.fetch_models, settings, with_embedder=not given.embedder)
        self.keeper = Keeper(self.indexer, self.meaning, fetch, self._count_vectors, self.closed)
        self._follower = Follower(
            self.keeper, self.indexer, Lease(locks["watch"]), self.closed, settings.poll
        )
        self._patient_until = 0.0

        self.selector = Selector(self.visibility)
        self.retriever = self._retriever()
        self.searcher = Search(
            self.selector,
            self.retriever,
            Freshness(self.loader, chunker),
            settings.min_similarity,
            self.corrections,
        )

    def _retriever(self) -> Retriever:
        """Our own embedders and backends have no time budget: when they are slow, so is the whole machine."""
        settings, given, seconds = self.settings, self._given, self.settings.time_budget
        own_embedder = not given.embedder and (
            local_model(settings, "embedder") or settings.embedder == "hashing"
        )
        own_backend = self._foreign_backend is None and settings.backend in ("embedded", "memory")
        reranks = given.reranker or settings.reranker_url or settings.reranker != "none"
        return Retriever(
            self.meaning,
            Budget("embedder", None if own_embedder and not settings.embedder_url else seconds),
            Budget("backend", None if own_backend else seconds),
            fuse if settings.fusion == "sum" else fuse_by_rank,
            Reranking(lambda: given.reranker or assembly.reranker(settings), seconds)
            if reranks
            else None,
        )

    def _backend(self, store: Store, embedder: str) -> tuple[str, Backend]:
        if (
            self._foreign_backend is not None
        ):  # nothing says that it outlives this run, so it is filled afresh
            return self._run, self._foreign_backend
        if self._scratch:
            return assembly.backend(
                self.settings.model_copy(update={"collection": None}), self._run, store, embedder
            )
        return assembly.backend(self.settings, self._identity, store, embedder)

    def _embedder(self) -> Embedder:
        try:
            return self._given.embedder or assembly.embedder(self.settings)
        except PartError as error:  # whoever is fetching the model knows better why it is not here
            if not (model := local_model(self.settings, "embedder")) or model_cache.is_prepared(
                model
            ):
                raise
            fetching = (
                self.keeper.filling() and "its model is being fetched, and vectors will follow"
            )
            raise PartError(
                self.keeper.problems.get("vectors") or fetching or str(error)
            ) from error

    def follow(self, watching: bool) -> None:
        self._follower.start(watching)
        self._patient_until = time.monotonic() + _FIRST_SWEEP_SECONDS

    def finish_indexing(self, progress: Progress) -> None:
        """For measuring, where a degraded index would mislead."""
        self.keeper.reindex(False, float("inf"), progress)
        self.warm_up()
        if problem := next(iter(self.keeper.problems.values()), None):
            raise PartError(f"nothing was measured, since {problem}")

    def warm_up(self) -> None:
        """Loads the models now, so that the first search need not."""
        with suppress(StackroomError):
            if local_model(self.settings, "embedder"):
                self.meaning.open(self.stores.get()).embedder.embed_query("ready")
        with suppress(StackroomError):
            if self.retriever.reranking and local_model(self.settings, "reranker"):
                self.retriever.reranking.logits("ready", ["ready"])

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
            if (
                not self.meaning.on_disk
            ):  # an index in memory has no vectors until they are copied in
                futures.wait([self.keeper.fill()], max(self._patient_until - time.monotonic(), 0))
        return self.stores.get()

    @despite_damage
    def search(self, query: str, limit: int, filters: Filters) -> tuple[Results, Question]:
        store = self._store()
        with self.courtesy.searching():
            results, found = self.searcher.run(
                store, query, limit, filters, lambda: self._notes(store)
            )
        logged = query if self.settings.log_queries else None
        causes = found.faults or list(self.keeper.problems.values())
        if causes or logged:
            audit_log.record(
                "degraded_search" if causes else "search", causes=causes or None, query=logged
            )
        return results, found.question

    def look_up(self, source: str) -> File | None:
        """The catalog's entry for a name as a person or a model gives it, hidden or not."""
        catalog, name = self._store().catalog, self.folders.as_source(source)
        spellings = name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
        files = list(filter(None, map(catalog.file, spellings)))
        return min(files, key=lambda file: not self.visibility.shows(file.source), default=None)

    @despite_damage
    def find(self, source: str) -> File:
        """The searchable file of this name. A hidden one is treated as one that is not there."""
        if not (file := self.look_up(source)) or not self.visibility.shows(file.source):
            audit_log.record(
                "refusal", cause="hidden" if file else "not indexed", source=file and file.source
            )
            advice = self.visibility.fault or "Search first, and pass a source as printed"
            raise RequestError(f"{one_line(source)!r} is not in the index. {advice.rstrip('.')}")
        if file.reason:
            raise RequestError(f"{file.source} is not in the index: {file.reason}")
        return file

    @despite_damage
    def document(self, file: File) -> Document:
        """As it is on the disk now. The text kept in the catalog serves only while the file is unchanged."""
        try:
            kept = self.stores.get().catalog.document(file)
            if kept and self.loader.stamp(file.source) == file.stamp:
                return kept
            content = self.loader.content(file.source)
            return (
                kept
                if kept and content.digest == file.digest
                else self.loader.parse(file.source, content.data)
            )
        except (OSError, UnreadableError) as error:
            cause = (error.strerror or "").lower() if isinstance(error, OSError) else error
            raise RequestError(
                f"{file.source} can no longer be read ({cause}). Search again for what is there now"
            ) from error

    @despite_damage
    def status(self) -> Status:
        store, faults = self.stores.get(), []
        try:
            self.meaning.open(store)
        except PartError as error:
            faults.append(f"Only keywords are searched: {error}.")
        embedded, passages = self._count_vectors()
        return Status(
            files=self.selector.select(store).files,
            chunks=passages,
            embedded=embedded,
            skipped={
                f.source: f.reason or ""
                for f in store.catalog.skipped()
                if self.visibility.shows(f.source)
            },
            notes=(*self._notes(store), *faults),
        )

    @despite_damage
    def _count_vectors(self) -> tuple[int, int]:
        """How many visible passages have vectors, and how many there are."""
        visible = self.selector.select(store := self.stores.get())
        side = self.meaning.opened  # opening it might wait for a server
        return side.embedded(
            visible.passages, visible.where
        ) if side and side.store is store else 0, visible.passages

    def _notes(self, store: Store) -> list[str]:
        """What a reader should know about the state of the index."""
        if self.visibility.fault:
            return [self.visibility.fault]
        files, problems = self.selector.select(store).files, dict(self.keeper.problems)
        notes = [
            f"The folder {root.prefix or one_line(root.path.name)} is unavailable; its index is kept for its return."
            for root in self.folders.roots
            if not os.access(root.path, os.R_OK | os.X_OK) or store.catalog.file(root.prefix or "/")
            if not root.prefix
            or any(map(self.visibility.shows, store.catalog.stamps(root.prefix[:-1])))
        ]
        if "text" in problems:
            notes.append(f"The index may be out of date: {problems['text']}.")
        elif not store.catalog.totals().finished:
            how = (
                "Try again shortly"
                if self.keeper.sweeping()
                else "Run vectordb_reindex or `stackroom index` to fill it"
            )
            notes.append(
                f"The index is unfinished: {counted(files, 'file')} searchable so far. {how}."
            )
        elif not files and not notes:
            notes.append(
                "There are no searchable files; `stackroom status` lists what was skipped."
            )
        embedded, passages = self._count_vectors()
        if embedded < passages and self.meaning.opened:
            held_up = (
                f" Embedding is held up: {problems['vectors']}." if "vectors" in problems else ""
            )
            so_far = f"{embedded:,} of {passages:,} passages have vectors so far"
            notes.append(f"{so_far}; the rest are searched by keyword.{held_up}")
        return notes

    def warn_of_idle_patterns(self) -> None:
        """To the host's log, never in a reply: a pattern may name what it hides."""
        catalog = self.stores.get().catalog
        if self.visibility.hides_any and catalog.totals().finished:
            for pattern in self.visibility.idle_patterns(list(catalog.stamps(""))):
                logging.getLogger("stackroom").warning(
                    "warning: the pattern %r matches no file", pattern
                )

    def close(self) -> None:
        self.closed.set()
        if self._foreign_backend is not None and self.meaning.opened:
            with suppress(StackroomError):
                self.meaning.opened.backlog.end()
        if self._scratch and self.meaning.opened:
            with suppress(StackroomError), part_errors("backend"):
                self.meaning.opened.backend.delete_all()
        self.loader.workers.close()
        self.meaning.close()
        self.stores.close()
