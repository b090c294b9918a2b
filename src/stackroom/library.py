"""The Python API. The command line and the server are thin layers on it.

The stages behind it take a while to import, so each method imports what it needs.
"""

from __future__ import annotations

import datetime
import math
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, Self, overload

from stackroom import plugins
from stackroom.errors import ClosedError, RequestError, StackroomError
from stackroom.parts import Backend, Chunker, Embedder, Reader, Reranker, Tokenizer
from stackroom.printable import one_line, visible
from stackroom.request import LONGEST_READ, SHORTEST_READ, Filters, SearchRequest, Wanted
from stackroom.results import Check, Correction, Overview, PageImage, Report, Results, Status
from stackroom.settings import Settings, named_plugins, settings_file
from stackroom.sources.folders import Folders
from stackroom.system import audit_log

if TYPE_CHECKING:
    from stackroom.app.pipeline import Pipeline

Progress = Callable[[str, int, int], None]
_Path = str | os.PathLike[str]
_HANDSHAKE_SECONDS = 0.3


def _no_progress(unit: str, done: int, total: int) -> None:
    pass


class Library:
    """Search over some folders. Safe to share between threads, and to open in several processes.

    Making one loads nothing and indexes nothing.
    """

    def __init__(
        self,
        settings: Settings | _Path | Sequence[_Path],
        *,
        readers: Sequence[Reader] = (),
        chunker: Chunker | None = None,
        embedder: Embedder | None = None,
        backend: Backend | None = None,
        tokenizer: Tokenizer | None = None,
        reranker: Reranker | None = None,
    ) -> None:
        """Folders in place of `settings` mean the default settings.

        Parts that are given here go before those that the settings name.
        """
        if isinstance(settings, str | os.PathLike):
            settings = [settings]
        self.settings = settings if isinstance(settings, Settings) else Settings(folders=settings)
        self._given = readers, chunker, embedder, backend, tokenizer, reranker
        self._folders = Folders(self.settings.folders)
        self._loaded: Pipeline | None = None
        self._mode_at_load: str | None = None
        self._starter: threading.Thread | None = None
        self._closed = threading.Event()
        self._lock = threading.RLock()
        for kind, name in named_plugins(self.settings):
            plugins.approved(kind, name)
        # A folder that was indexed before may just be unmounted; then its index is kept.
        if not all(map(os.path.isdir, self.settings.folders)) and not self._pipeline.has_index():
            self._folders.require_present()

    # Searching and reading.

    def search(
        self,
        query: str = "",
        limit: int = 5,
        *,
        path: str | None = None,
        tag: str | None = None,
        since: str | datetime.date | None = None,
        also: str | Sequence[str] | None = None,
        exact: bool = False,
        date: str | datetime.date | None = None,
        property: str | None = None,
        links_to: str | None = None,
        like: str | None = None,
        offset: int = 0,
    ) -> Results:
        """The best passages of the best files. With only filters, a list of files, newest first.

        `also` gives up to three other wordings of the query, whose scores are added to its own.
        With `exact`, they are literal texts, and the hits show every line that holds any.
        `like` names a file, and gives those that are most like it.
        """
        from stackroom.app import handlers

        filters = Filters.checked(
            path=path and self._as_pattern(path),
            tag=tag,
            since=since,
            date=date,
            property=property,
            links_to=links_to and self._folders.as_source(links_to),
            like=like,
        )
        request = SearchRequest.checked(query, limit, filters, also, offset, exact)
        return handlers.search(self._pipeline, request)

    def _as_pattern(self, path: str) -> str:
        negation = "!" if path.startswith("!") else ""
        pattern = self._folders.as_source(path.removeprefix("!")).rstrip("/")
        return negation + ("**" if pattern in ("", ".") else pattern)

    @overload
    def read(
        self,
        source: str,
        offset: int = 1,
        limit: int | None = None,
        *,
        page: int | None = None,
        column: int = 1,
        outline: bool = False,
        sql: str = "",
        compare: str = "",
        thread: bool = False,
        size: int | None = None,
    ) -> str: ...

    @overload
    def read(self, source: str, *, page: int | None = None, image: Literal[True]) -> PageImage: ...

    def read(
        self,
        source: str,
        offset: int = 1,
        limit: int | None = None,
        *,
        page: int | None = None,
        column: int = 1,
        image: bool = False,
        outline: bool = False,
        sql: str = "",
        compare: str = "",
        thread: bool = False,
        size: int | None = None,
    ) -> str | PageImage:
        """A stretch of an indexed file as it is now, or the overview of a folder such as `/`.

        With `image`, it gives a PDF's page or a picture to look at. A source that ends in
        `#Heading` gives that section, and `outline` lists them. `sql` runs one SELECT over its
        tables, `compare` gives how it differs from another source, and `thread` a mail's thread.
        `size` cuts the text sooner, at about so many bytes.
        """
        from stackroom.app import handlers

        if image:
            return handlers.image(self._pipeline, source, 1 if page is None else page)
        wanted = Wanted(offset, limit, page, column, outline, sql or "", compare or "", thread)
        wanted = wanted._replace(size=min(max(size or LONGEST_READ, SHORTEST_READ), LONGEST_READ))
        return handlers.read(self._pipeline, source, wanted)

    def overview(self, folder: str = "/") -> Overview:
        """What a folder holds, as data."""
        from stackroom.app import handlers

        return handlers.overview(self._pipeline, folder)

    def path(self, source: str) -> str:
        """The absolute path of a source that a hit has named."""
        return self._folders.path(source)

    def highlights(self, query: str, text: str) -> list[tuple[int, int]]:
        """The start and end of each word in a text that matches the query."""
        from stackroom.app import handlers

        return handlers.highlights(self._pipeline, query, text)

    # Indexing.

    def reindex(
        self, full: bool = False, *, wait: float | None = None, progress: Progress | None = None
    ) -> Status:
        """Catches up with the disk. With `full`, it reads every file again while the index answers.

        It returns when every vector is stored or, after `wait` seconds, leaves the rest to the
        background. A part that fails is named in the notes. `progress` is called with "files" or
        "passages", the number done and the total; if it raises, the wait ends and the work goes on.
        """
        from stackroom.app import handlers

        seconds = math.inf if wait is None else wait
        return handlers.reindex(self._pipeline, full, seconds, progress or _no_progress)

    def index_if_empty(self) -> Status:
        """Indexes, as `reindex` does, only if nothing is indexed yet."""
        status = self.status()
        return status if status.files else self.reindex()

    def catch_up(self, wait: float | None = None, *, progress: Progress | None = None) -> Status:
        """Prepares for a search: brings the text up to date, and embeds for up to `wait` seconds.

        By default that is 15, or less if the vectors are minutes away. Unlike `reindex`, it raises
        nothing if an index that is there cannot be written: replies say so.
        """
        self._pipeline.gate.refresh(at_once=True)
        self._pipeline.waiting.catch_up(wait, progress or _no_progress)
        return self.status()

    def watch(self) -> None:
        """Catches up, then follows every change, all in the background, until it is closed."""
        _follow(self._pipeline, "watch")

    def start(self, index: Literal["watch", "boot", "manual"] = "watch") -> None:
        """For a server: loads the index and the models in the background, after the handshake.

        `index` says when to index: as `watch()` does, once at the start, or only on `reindex`.
        """
        if index not in ("watch", "boot", "manual"):
            raise RequestError(f"index is {index!r}; use watch, boot or manual")
        with self._lock:
            self._mode_at_load = index
            if self._loaded:
                _follow(self._pipeline, index)
            if not self._starter:
                self._starter = threading.Thread(target=self._load_soon, daemon=True)
                self._starter.start()

    def warm_up(self) -> None:
        """Loads the index and the models now, so that the first search need not."""
        self._pipeline.warm_up()

    def status(self) -> Status:
        """What is searchable now, and what was skipped. It never indexes."""
        from stackroom.app import handlers

        return handlers.status(self._pipeline)

    # Correcting and measuring.

    def correct(
        self,
        query: str,
        source: str,
        *,
        lines: str | int | tuple[int, int] | None = None,
        page: int | None = None,
    ) -> str:
        """From now on, this file comes first for the query and its rewordings. It says so.

        `lines`, such as "12-18", and `page` name the passage that the hit is to show.
        """
        from stackroom.app import handlers
        from stackroom.corrections.spots import checked_spot

        if not visible(query).strip():
            raise RequestError("the query is blank; give the question that missed")
        query = SearchRequest.checked(query).query
        spot = checked_spot(lines, page)
        pinned = handlers.correct(self._pipeline, query, source, spot)
        audit_log.record(
            "correction", source=pinned, query=query if self.settings.log_queries else None
        )
        what = f"{pinned} {spot}" if spot else pinned
        return f"{what} is now pinned for {one_line(query)!r}."

    def corrections(self) -> list[Correction]:
        """Those on these folders, newest first."""
        pipeline = self._pipeline
        pipeline.gate.refresh()
        return [
            Correction(
                query=rule.question,
                source=rule.source,
                gone=rule.document is None,
                place=str(rule.correction.spot or ""),
            )
            for rule in pipeline.corrections.current(pipeline.indexes.get())
        ]

    def remove_correction(self, query: str) -> None:
        pipeline = self._pipeline
        pipeline.gate.refresh()
        if not pipeline.corrections.remove(pipeline.indexes.get(), query):
            raise RequestError(
                f"there is no correction for {one_line(query)!r}; "
                "`stackroom corrections` lists them"
            )

    def why(self, query: str, source: str) -> str:
        """Explains where a file ranks for a query, or why it cannot be found.

        Unlike a search, it tells a hidden file from a missing one, so do not offer it as a tool.
        """
        from stackroom.evaluation.why import why

        return "\n".join(why(self._pipeline, SearchRequest.checked(query).query, source))

    def audit(
        self,
        questions: _Path | None = None,
        *,
        accept: bool = False,
        progress: Progress | None = None,
    ) -> Report:
        """Indexes, and replays the corrections and a file of `questions`. A fall fails it."""
        from stackroom.evaluation.audit import audit

        return audit(self._pipeline, questions, accept, progress or _no_progress)

    @staticmethod
    def compare(
        both: Mapping[str, Settings],
        questions: _Path | None = None,
        *,
        progress: Progress | None = None,
    ) -> str:
        """Measures two settings, each under a name, in memory. The live index stays as it was."""
        from stackroom.evaluation.compare import compare

        return "\n".join(compare(both, questions, progress or _no_progress))

    # Looking after the set-up and what is stored.

    def check(self) -> list[Check]:
        """Tries the folders, each part, the watch limit and the index. It reads no document."""
        from stackroom.app.checks import run_checks

        return run_checks(self._pipeline)

    @staticmethod
    def forget(path: _Path, settings: Settings | None = None) -> str:
        """Removes a file's or folder's text from every index and cache, and says what it did.

        Its vectors go from backend servers too. `settings`, which are loaded if not given, supply
        a server's key and the consent to reach one that is not on this machine.
        """
        from stackroom.app import housekeeping

        return housekeeping.forget(path, settings)

    @staticmethod
    def clean(*, dry_run: bool = False, vectors: bool = False) -> str:
        """Lists the indexes, and removes those no longer in use.

        With `vectors`, the vectors and the parsed text that no index needs go now, not in a week.
        """
        from stackroom.app import housekeeping

        return housekeeping.clean(dry_run, drop_unused_now=vectors)

    def seal(self) -> str:
        """Takes the network and other files away from this whole process, for good.

        Call it early, before threads start. Returns the level in force: "kernel", or else "hook".
        """
        from stackroom.seal import policy

        policy.seal([self.settings], inputs=[settings_file()])
        if self._loaded:  # a model's process has only the seal that was set when it started
            self._loaded.unload_models()
        return policy.current_level().name

    def close(self) -> None:
        """Ends all background work, and lets go of every file. No indexing is lost."""
        self._closed.set()
        with self._lock:
            pipeline, self._loaded = self._loaded, None
        if pipeline:
            pipeline.close()
        if self._starter:
            self._starter.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _pipeline(self) -> Pipeline:
        with self._lock:
            if self._closed.is_set():
                raise ClosedError
            if not self._loaded:
                from stackroom.app.pipeline import GivenParts, Pipeline

                self._loaded = Pipeline(self.settings, GivenParts(*self._given))
                if self._mode_at_load:
                    _follow(self._loaded, self._mode_at_load)
            return self._loaded

    def _load_soon(self) -> None:
        if self._closed.wait(_HANDSHAKE_SECONDS):
            return
        try:
            pipeline = self._pipeline
        except StackroomError:  # the first request meets the same fault, and reports it
            return
        pipeline.indexer.rest_when_idle()
        pipeline.threads.start("warm-up", pipeline.warm_up)


def _follow(pipeline: Pipeline, mode: str) -> None:
    from stackroom.indexing.indexer import Mode

    if mode != "manual":
        pipeline.waiting.follow(Mode[mode.upper()])
