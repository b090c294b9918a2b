"""Joins the stages of the pipeline for one library, and takes them apart again."""

import gc
import logging
import os
import secrets
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from stackroom.app.part_maker import PartMaker
from stackroom.browse.exact import ExactSearch
from stackroom.browse.querying import Querying
from stackroom.containers.kinds import Containers
from stackroom.corrections.rules import Corrections
from stackroom.documents.documents import Documents
from stackroom.documents.inventory import HiddenFinder
from stackroom.documents.selection import Selector
from stackroom.errors import PartError, StackroomError, StorageError
from stackroom.indexing.commit import Committer
from stackroom.indexing.health import HealthMonitor
from stackroom.indexing.indexer import Indexer, IndexerParts
from stackroom.indexing.jobs import Job
from stackroom.indexing.reading.batches import FileReader
from stackroom.indexing.reading.preparing import Preparer
from stackroom.indexing.reading.recognition import Recogniser
from stackroom.indexing.scanning.scanner import Scanner, has_been_scanned
from stackroom.indexing.scheduler import SearchPriority
from stackroom.indexing.waiting import Waiting
from stackroom.models import model_cache
from stackroom.parts import Backend, Chunker, Embedder, Reader, Reranker, Tokenizer, part_errors
from stackroom.readers.limits import Limits
from stackroom.readers.ocr.scans import ocr_advice
from stackroom.readers.parser import CustomReader, Parser
from stackroom.search.parse.query import QueryParser
from stackroom.search.retrieve.retriever import Retriever
from stackroom.search.score.scorer import Reranking, Scorer
from stackroom.search.score.signals import SIGNALS
from stackroom.search.search import Search
from stackroom.search.select.freshness import Freshness
from stackroom.settings import Settings, local_model
from stackroom.sources.folders import Folders
from stackroom.sources.gate.gate import Gate
from stackroom.sources.walk import Walker
from stackroom.storage import parsed
from stackroom.storage.catalog.passage_maker import PassageMaker
from stackroom.storage.catalog.queue import Cause
from stackroom.storage.index import FORMAT, About, Index, index_folder, open_index
from stackroom.storage.parsed import ParsedTexts
from stackroom.storage.upkeep import upgrade
from stackroom.storage.vectors.vector_index import PlacedBackend, VectorIndexOpener
from stackroom.system import locations
from stackroom.system.threads import Threads, TimeBudget, release_free_memory
from stackroom.text import terms

_JOIN_SECONDS = 10  # a thread takes this long only if someone else's part hangs
_OWN_BACKENDS = ("embedded", "memory")
_SHAPING_SETTINGS = ("include", "exclude", "pdf_engine", "readers", *Limits._fields)


@dataclass(frozen=True)
class GivenParts:
    """Parts passed as objects, which go before those that the settings name."""

    readers: Sequence[Reader] = ()
    chunker: Chunker | None = None
    embedder: Embedder | None = None
    backend: Backend | None = None
    tokenizer: Tokenizer | None = None
    reranker: Reranker | None = None


class Pipeline:
    """The stages, joined. Making one opens no store and starts no thread."""

    def __init__(self, settings: Settings, given: GivenParts, is_scratch: bool = False) -> None:
        """A scratch pipeline keeps its index in memory, and leaves nothing behind in a backend."""
        self.settings = settings
        self.closed = threading.Event()
        self.threads = Threads()
        self.priority = SearchPriority(self.closed)
        self._given = given
        self._is_scratch = is_scratch
        self._maker = PartMaker(settings, self.closed)
        self._run_name = f"run-{secrets.token_hex(6)}"
        self._has_erased_old_text = False
        self._has_erased_old_vectors = False
        self._has_checked_patterns = False

        self.folders = Folders(settings.folders)
        self.gate = Gate(settings, self.folders)
        hidden = HiddenFinder(self.gate)
        self.selector = Selector(self.gate, hidden, self.folders, ocr_advice(settings.ocr))
        self.corrections = Corrections(self.folders, self.gate)

        limits = Limits(*(getattr(settings, name) for name in Limits._fields))
        readers = [*self._maker.readers(), *map(CustomReader, given.readers)]
        self.parser = Parser(readers, limits, settings.pdf_engine)
        chunker = given.chunker or self._maker.chunker(given.tokenizer)
        is_own_chunker = settings.chunker == "structure" and not given.chunker
        self._passages = PassageMaker(chunker, is_own_chunker)

        on_disk = settings.backend != "memory" and not is_scratch
        self._about = About(FORMAT, list(map(str, settings.folders)), self._shaping(chunker))
        # A key for all that shapes the index. Collections on servers are marked with it.
        versions = [reader.version for reader in readers]
        self._identity = locations.key(sorted(settings.folders), self._about.settings, versions)
        self.index_folder = index_folder(self._identity)
        self.indexes = open_index(
            self.index_folder if on_disk else None,
            self._about,
            lambda catalog: hidden.hidden_in(catalog).segments,
            self.closed,
        )
        self._texts = ParsedTexts(self.parser, on_disk, self.closed)
        self._custom_backend = given.backend
        if given.backend is None:
            self._custom_backend = self._maker.plugin("backend")
        self.vectors = VectorIndexOpener(self._embedder, self._backend, on_disk, self.closed)

        self.documents = Documents(self.folders, self.gate, self.parser, self._texts, self.selector)
        self.committer = Committer(self._texts, lambda source: self.gate.view().knows_of(source))
        self.indexer = self._make_indexer()
        self.monitor = HealthMonitor(
            self.folders, self.gate, self.selector, self.indexer, self.vectors
        )
        self.waiting = Waiting(self.indexer, self.monitor)
        self.exact = ExactSearch(self.selector, self.documents)
        self.querying = Querying(self.documents)
        self.search = self._make_search()

    def has_index(self) -> bool:
        """Whether these folders have been indexed under these settings, by any release."""
        return self.index_folder.exists() or bool(upgrade.predecessors_of(self._about))

    def disk_use(self, index: Index) -> dict[str, int]:
        """In bytes. All indexes share the last two."""
        folder, vectors = index.database.folder, self.vectors.opened
        if not folder:
            return {}
        stores = [vectors.store.database.folder] if vectors else []
        return {
            "passages": locations.bytes_in(*folder.glob("data.sqlite*")),
            "keywords": locations.bytes_in(*index.keywords.folders),
            "vector_search": locations.bytes_in(*folder.glob("vectors-*")),
            "vectors": locations.bytes_in(*filter(None, stores)),
            "parsed_text": locations.bytes_in(parsed.store_folder()),
        }

    def warn_of_idle_patterns(self, index: Index) -> None:
        """Once, and to the host's log. In a reply, a pattern would name what it hides."""
        audience = self.gate.view().audience
        if self._has_checked_patterns or not audience.has_patterns():
            return
        if has_been_scanned(index.catalog):
            self._has_checked_patterns = True
            sources = [*index.queue.stamps(""), *index.catalog.stamps("")]
            for pattern in audience.idle_patterns(sources):
                message = "warning: the pattern %r matches no file"
                logging.getLogger("stackroom").warning(message, pattern)

    def warm_up(self) -> None:
        """Loads the rules, and the local models, so that the first search need not."""
        with suppress(StackroomError):
            self.indexes.get().hidden_segments()
        if local_model(self.settings, "embedder"):
            with suppress(StackroomError):
                self.vectors.open(self.indexes.get()).embedder.embed_query("ready")
        reranking = self.search.scorer.reranking
        if reranking and local_model(self.settings, "reranker"):
            with suppress(StackroomError):
                reranking.logits("ready", ["ready"])

    def unload_models(self) -> None:
        self._maker.unload_models()

    def close(self) -> None:
        """Stops the work, waits for its threads, and then lets go of every file."""
        self.closed.set()
        self.indexer.stop()
        self.threads.join(_JOIN_SECONDS)
        self.priority.wait_for_searches(_JOIN_SECONDS)
        with ExitStack() as to_close:
            for part in (self.indexes, self._texts, self._maker, self.vectors):
                to_close.callback(part.close)
            with suppress(StackroomError):
                self.indexer.release()
            with suppress(StackroomError):
                self._leave_backend()

    def _make_indexer(self) -> Indexer:
        settings, committer, pause = self.settings, self.committer, self.priority.pause
        containers = Containers(self.parser)
        walker = Walker(
            self.folders,
            self.gate.rules_for_a_scan,
            containers.reason_to_skip,
            containers.is_named_as_one,
        )
        preparer = Preparer(self.parser, self._texts, self._passages, self.gate)
        has_ocr = self.selector.ocr_advice is None
        parts = IndexerParts(
            indexes=self.indexes,
            vectors=self.vectors,
            scanner=Scanner(self.folders, walker, self.parser, containers, committer, pause),
            reader=FileReader(self.folders, self.parser, containers, preparer, committer, pause),
            recogniser=Recogniser(self.documents, preparer, committer, pause) if has_ocr else None,
            fetch_models=lambda: self._maker.fetch_models(with_embedder=not self._given.embedder),
            before_scan=self._before_scan,
            after_text=self._after_text,
            give_memory_back=self._give_memory_back,
            use_events=not settings.poll,
            works_on_battery=settings.work_on_battery,
        )
        return Indexer(parts, self.threads, self.closed)

    def _make_search(self) -> Search:
        """Our own embedders and backends have no time budget: if they are slow, the machine is."""
        settings, given = self.settings, self._given
        is_in_process = local_model(settings, "embedder") or settings.embedder == "hashing"
        is_own_embedder = bool(is_in_process) and not given.embedder and not settings.embedder_url
        is_own_backend = self._custom_backend is None and settings.backend in _OWN_BACKENDS
        embedder_seconds = None if is_own_embedder else settings.time_budget
        backend_seconds = None if is_own_backend else settings.time_budget

        reranking = None
        if given.reranker or settings.reranker_url or settings.reranker != "none":
            reranking = Reranking(
                lambda: given.reranker or self._maker.reranker(),
                TimeBudget("reranker", settings.time_budget, self.threads),
            )
        may_be_loading = self._maker.embedder_may_be_loading
        embedder_budget = TimeBudget("embedder", embedder_seconds, self.threads, may_be_loading)
        return Search(
            self.selector,
            QueryParser(self.vectors, self.threads, embedder_budget, settings.search_embed_seconds),
            Retriever(self.threads, TimeBudget("backend", backend_seconds, self.threads)),
            Scorer(SIGNALS[settings.fusion], reranking, settings.min_similarity),
            Freshness(self.documents, self._passages),
            self.corrections,
        )

    def _shaping(self, chunker: Chunker) -> dict[str, object]:
        """What tells this index from others on the same folders: the settings that are changed."""
        shaping: dict[str, object] = {
            name: getattr(self.settings, name)
            for name in _SHAPING_SETTINGS
            if getattr(self.settings, name) != Settings.model_fields[name].default
        }
        if self._given.readers:
            shaping["own readers"] = [type(reader).__name__ for reader in self._given.readers]
        return shaping | {"chunker": chunker.name}

    def _embedder(self) -> Embedder:
        try:
            return self._given.embedder or self._maker.embedder()
        except PartError as error:
            model = local_model(self.settings, "embedder")
            if not model or model_cache.is_prepared(model):
                raise
            # The job that fetches the model knows better why it is not here.
            state = self.indexer.scheduler.state
            cause = str(error)
            if Job.FETCH_MODELS in state.active:
                cause = "its model is being fetched, and vectors will follow"
            raise PartError(state.problems.get(Job.FETCH_MODELS, cause)) from error

    def _backend(self, index: Index, embedder: str) -> PlacedBackend:
        if self._custom_backend is not None:
            # Nothing says that it outlives this run, so it has a new name, and is filled afresh.
            return PlacedBackend(self._run_name, self._custom_backend)
        if self._is_scratch:
            return self._maker.backend(index, embedder, self._run_name, collection=None)
        return self._maker.backend(index, embedder, self._identity, self.settings.collection)

    def _leave_backend(self) -> None:
        vectors = self.vectors.opened
        if vectors and self._custom_backend is not None:
            vectors.backlog.end()
        if vectors and self._is_scratch:
            with part_errors("backend"):
                vectors.backend.delete_all()

    def _give_memory_back(self) -> None:
        """All of it is loaded again when it is next needed."""
        self.unload_models()
        self.querying.forget()
        terms.forget_tokens()
        gc.collect()
        release_free_memory()

    def _before_scan(self) -> None:
        if self.indexes.parent and not self._has_erased_old_text:
            with suppress(StorageError):  # the next scan tries again
                upgrade.erase_old_text(self._texts, self.closed)
                self._has_erased_old_text = True

    def _after_text(self, index: Index) -> None:
        if self._is_scratch:
            return
        self.warn_of_idle_patterns(index)
        self.corrections.follow_files(index)
        with suppress(StorageError):
            index.database.shrink()
        if index.database.folder and not self._has_erased_old_vectors and self._is_whole(index):
            with suppress(StorageError):
                upgrade.erase_old_vectors(self._about, self.closed)
            self._has_erased_old_vectors = True

    def _is_whole(self, index: Index) -> bool:
        """Whether it has every passage that it is going to have."""
        waits_for_ocr = self.indexer.has_ocr and index.catalog.next_for_ocr()
        has_its_folders = all(map(os.path.isdir, self.settings.folders))
        return has_its_folders and not waits_for_ocr and not index.queue.count(Cause.NEW)
