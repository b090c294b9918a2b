"""Narrows a request to some files, before anything is ranked or counted."""

import datetime
import re
import threading
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from stackroom.errors import RequestError
from stackroom.index.catalog import File
from stackroom.index.store import Store
from stackroom.parts import FileFilter
from stackroom.printable import one_line
from stackroom.sources.globs import is_glob, matcher
from stackroom.sources.visibility import Visibility


class Filters(NamedTuple):
    path: str | None = None
    tag: str | None = None
    since: datetime.datetime | None = None

    def describe(self) -> str:
        since = self.since and self.since.isoformat().removesuffix("T00:00:00")
        return ", ".join(
            f"{name} {value}"
            for name, value in zip(self._fields, (*self[:2], since), strict=True)
            if value
        )

    def holds_path(self) -> Callable[[str], bool]:
        if not self.path:
            return lambda source: True
        path = _composed(self.path)
        # Like `find -name`, a pattern without a folder matches at any depth.
        matches = matcher(f"**/{path}" if is_glob(path) and "/" not in path else path)
        return lambda source: matches(_composed(source))

    def names_file(self, files: list[File]) -> bool:
        return any(_composed(file.source) == _composed(self.path or "") for file in files)

    def holds_tag(self, file: File) -> bool:
        """A tag also finds those nested under it, as `project` does `project/alpha`."""
        wanted = _composed(self.tag or "").casefold()
        return not wanted or any(
            f"{tag}/".startswith(f"{wanted}/")
            for tag in _composed(file.tags).casefold().split("\n")
        )


_NONE = Filters()


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def parse_since(since: str | datetime.date) -> datetime.datetime:
    text = str(since).strip()
    whole = f"{text}-01-01"[:10] if re.fullmatch(r"\d{4}(-\d\d)?", text) else text
    try:
        (moment := datetime.datetime.fromisoformat(whole)).timestamp()
    except (ValueError, OverflowError, OSError):
        raise RequestError(
            f"since is {one_line(text, 40)!r}; give a date such as 2026-03-14"
        ) from None
    return moment


class Selection(NamedTuple):
    where: FileFilter | None
    files: int
    passages: int
    newest: list[File]  # empty if nothing was filtered


class Selector:
    """Whatever is searched or counted comes through here, so that a hidden file is in none of it."""

    def __init__(self, visibility: Visibility) -> None:
        self._visibility = visibility
        self._version: object = None
        self._selections: dict[Filters, Selection] = {}
        self._lock = threading.Lock()

    def select(self, store: Store, filters: Filters = _NONE) -> Selection:
        totals = store.catalog.totals()
        if not (any(filters) or self._visibility.hides_any):
            return Selection(None, totals.files, totals.passages, [])
        with self._lock:
            if self._version != (store, totals.generation) or len(self._selections) > 16:
                self._version, self._selections = (store, totals.generation), {}
            if filters not in self._selections:
                self._selections[filters] = self._select(store.catalog.searchable(), filters)
            return self._selections[filters]

    def unreadable(self, store: Store, filters: Filters = _NONE) -> list[File]:
        """They have no tags to go by."""
        return self._within(store.catalog.unreadable(), filters._replace(tag=None))

    def _within(self, files: list[File], filters: Filters) -> list[File]:
        holds_path, since = (
            filters.holds_path(),
            filters.since.timestamp() if filters.since else -float("inf"),
        )
        chosen = (
            f
            for f in files
            if f.modified >= since and holds_path(f.source) and filters.holds_tag(f)
        )
        return [file for file in chosen if self._visibility.shows(file.source)]

    def _select(self, files: list[File], filters: Filters) -> Selection:
        chosen = self._within(files, filters)
        ids = frozenset(file.id for file in chosen)
        where = FileFilter(ids)
        if len(chosen) > len(files) / 2:  # the shorter list makes the quicker query
            where = FileFilter(frozenset(file.id for file in files) - ids, exclude=True)
        newest = sorted(chosen, key=lambda file: (-file.modified, file.source))[:100]
        return Selection(where, len(chosen), sum(file.passages for file in chosen), newest)
