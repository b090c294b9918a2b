"""The Python API. The command line and the server are thin layers on it."""

from __future__ import annotations

import datetime
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from stackroom import audit_log, plugins
from stackroom.errors import RequestError, StackroomError
from stackroom.parts import Backend, Chunker, Embedder, Reader, Reranker, Tokenizer
from stackroom.printable import one_line, visible
from stackroom.results import Results, Status
from stackroom.settings import Settings, named_plugins, settings_file
from stackroom.sources.folders import Folders

if TYPE_CHECKING:
    from stackroom.engine import Engine
    from stackroom.query.filters import Filters

MOST_HITS = 20
LONGEST_QUERY = 2000
Progress = Callable[[str, int, int], None]
_Path = str | os.PathLike[str]


class Library:
    """Search over some folders. Safe to share between threads, and to open in any number of processes.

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
        """Folders in place of `settings` mean the default settings. Parts given here go before those named there."""
        if not isinstance(settings, Settings):
            settings = Settings(
                folders=[settings] if isinstance(settings, str | os.PathLike) else settings
            )
        self.settings = settings
        self._parts = readers, chunker, embedder, backend, tokenizer, reranker
        self._loaded: Engine | None = None
        self._mode = "manual"
        self._loading = threading.Lock()
        for kind, name in named_plugins(settings):
            plugins.approved(kind, name)
        folders = Folders(settings.folders)
        # A folder that was indexed before may just be unmounted: that is reported, and its index is kept.
        if not all(map(os.path.isdir, settings.folders)) and not self._engine.folder.exists():
            folders.require_present()

    @property
    def _engine(self) -> Engine:
        with self._loading:
            if not self._loaded:
                from stackroom.engine import Engine, Given

                self._loaded = Engine(self.settings, Given(*self._parts))
                if self._mode != "manual":
                    self._loaded.follow(watching=self._mode == "watch")
        if self._loaded.closed.is_set():
            raise StackroomError("this library is closed; make a new one")
        return self._loaded

    def search(
        self,
        query: str = "",
        limit: int = 5,
        *,
        path: str | None = None,
        tag: str | None = None,
        since: str | datetime.date | None = None,
    ) -> Results:
        """The best passage of each of the best files. With a filter and no query, the newest files."""
        return self._engine.search(*self._request(query, limit, path, tag, since))[0]

    def _request(
        self,
        query: str,
        limit: int,
        path: str | None,
        tag: str | None,
        since: str | datetime.date | None,
    ) -> tuple[str, int, Filters]:
        from stackroom.query.filters import Filters, parse_since

        if not 1 <= limit <= MOST_HITS:
            raise RequestError(f"limit is {limit}; use 1 to {MOST_HITS}")
        if max(len(query), len(path or ""), len(tag or "")) > LONGEST_QUERY:
            audit_log.record("refusal", cause="query too long")
            raise RequestError(
                f"the query or a filter is over {LONGEST_QUERY:,} characters; use just the key words"
            )
        if path:
            path = self._engine.folders.as_source(path).rstrip("/")
            path = "**" if path in ("", ".") else path
        filters = Filters(
            path or None,
            (tag or "").strip().lstrip("#") or None,
            parse_since(since) if since else None,
        )
        if not (query := visible(query).strip()) and not any(filters):
            raise RequestError(
                "the query is blank; give some words to search for, or a path, tag or since to list files"
            )
        return query, limit, filters

    def read(
        self,
        source: str,
        offset: int = 1,
        limit: int | None = None,
        *,
        page: int | None = None,
        column: int = 1,
    ) -> str:
        """A stretch of an indexed file as it is now, under a line that says which."""
        from stackroom.query.reading import excerpt

        for name, value in (("offset", offset), ("limit", limit), ("column", column)):
            if value is not None and value < 1:
                raise RequestError(f"{name} is {value}; it counts from 1")
        file = self._engine.find(source)
        return excerpt(file.source, self._engine.document(file), offset, limit, page, column)

    def correct(self, query: str, source: str) -> str:
        """From now on, this file comes first for the query and its rewordings. Returns a line that says so."""
        if not visible(query).strip():
            raise RequestError("the query is blank; give the question that missed")
        query, engine = self._request(query, 1, None, None, None)[0], self._engine
        engine.corrections.add(engine.stores.get(), query, file := engine.find(source))
        audit_log.record(
            "correction", source=file.source, query=query if self.settings.log_queries else None
        )
        return f"{file.source} is now pinned for {one_line(query)!r}."

    def reindex(
        self, full: bool = False, *, wait: float | None = None, progress: Progress | None = None
    ) -> Status:
        """Catches up with the disk or, with `full`, reads every file again while the index keeps answering.

        Returns when every vector is stored or, after `wait` seconds, leaves the rest to the background. A part that
        fails is named in the notes. `progress` is called with "files" or "passages", the number done and the total.
        """
        keeper = self._engine.keeper
        sweep = keeper.reindex(
            full, float("inf") if wait is None else wait, progress or (lambda *_: None)
        )
        status = replace(self.status(), updated=sweep.updated, removed=sweep.removed)
        audit_log.record(
            "reindex", full=full, files=status.files, updated=sweep.updated, removed=sweep.removed
        )
        if keeper.sweeping() or (keeper.filling() and status.embedded < status.chunks):
            return replace(
                status,
                notes=(
                    *status.notes,
                    "Indexing goes on in the background; search works meanwhile.",
                ),
            )
        return status

    def watch(self) -> None:
        """Catches up, then follows every change, all in the background, until the library is closed."""
        self._engine.follow(watching=True)

    def seal(self) -> str:
        """Takes the network and other files away from this whole process, for good, as the command line does.

        Call it early, before threads start. Returns the level in force: "kernel", or "hook" where there is no other.
        """
        from stackroom.seal import policy

        policy.seal([self.settings], inputs=[settings_file()])
        return policy.current_level().name

    def _start_soon(self, mode: str) -> None:
        """For a server: loading waits until the handshake is over, or until a request needs it."""
        self._mode = mode
        if self._loaded and mode != "manual":
            self._loaded.follow(watching=mode == "watch")
        timer = threading.Timer(0.3, lambda: self._engine.settle_in())
        timer.daemon = True
        timer.start()

    def index_if_empty(self) -> Status:
        """Indexes, as `reindex` does, only if nothing is indexed yet."""
        status = self.status()
        return status if status.files else self.reindex()

    def status(self) -> Status:
        """What is searchable now, and what was skipped. It never indexes."""
        return self._engine.status()

    def close(self) -> None:
        """Stops all background work. Nothing is lost: the next library on these folders takes it up."""
        if self._loaded:
            self._loaded.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
