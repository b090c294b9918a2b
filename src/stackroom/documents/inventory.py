"""What one version of the catalog holds under the gate's rules: visible, skipped and hidden."""

import re
import threading
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import filterfalse
from operator import attrgetter
from typing import NamedTuple

from stackroom.documents.names import NameFinder
from stackroom.readers.mail.folders import is_discarded
from stackroom.readers.mail.headers import message_ids
from stackroom.readers.screening import attachment_source
from stackroom.request import Period
from stackroom.sources.gate.gate import Gate, View
from stackroom.sources.skips import SkipKind
from stackroom.storage.catalog.catalog import Catalog
from stackroom.storage.catalog.details import comparable_link
from stackroom.storage.catalog.records import DocumentRecord

_by_source = attrgetter("source")
_with_message_ids = re.compile("^(?:message-id|in-reply-to|references)=(.*)", re.MULTILINE)


class Inventory:
    """What is searchable. Every list in it is in the order of the sources."""

    def __init__(self, catalog: Catalog, view: View, earlier: "Inventory | None" = None) -> None:
        """After a few changes, it is made from the `earlier` one, which is far quicker."""
        self.catalog: Catalog = catalog
        self.view: View = view
        self.journal_end: int = catalog.journal_end()
        self.with_hidden: list[DocumentRecord] = []
        self.shown: list[DocumentRecord] = []
        self.by_id: dict[int, DocumentRecord] = {}
        self.by_name: dict[str, list[str]] = {}  # the sources under each name, as a link spells it

        changed = None
        if earlier and earlier.catalog is catalog and earlier.view is view:
            changed = catalog.changed_since(earlier.journal_end)
        if earlier and changed is not None:
            self._copy(earlier, without=set(changed))
            self._add(catalog.searchable_among(changed))
        else:
            self._add(catalog.searchable())
        # Mail in spam or trash is shown only to a request that asks for its tag.
        self.discarded = [each for each in self.shown if each.tags and _is_discarded(each)]
        self.documents = (
            list(filterfalse(_is_discarded, self.shown)) if self.discarded else self.shown
        )

    def _copy(self, earlier: "Inventory", without: set[int]) -> None:
        self.with_hidden = [each for each in earlier.with_hidden if each.id not in without]
        self.shown = [each for each in earlier.shown if each.id not in without]
        self.by_id, self.by_name = earlier.by_id.copy(), earlier.by_name.copy()
        for id in without & self.by_id.keys():
            source = self.by_id.pop(id).source
            others = [each for each in self.by_name.pop(_name_of(source)) if each != source]
            if others:
                self.by_name[_name_of(source)] = others

    def _add(self, documents: list[DocumentRecord]) -> None:
        visible = [each for each in documents if self.view.shows(each.source)]
        self.with_hidden = sorted(self.with_hidden + documents, key=_by_source)
        if len(self.shown) + len(visible) < len(self.with_hidden):
            self.shown = sorted(self.shown + visible, key=_by_source)
        else:
            self.shown = self.with_hidden
        self.by_id.update((each.id, each) for each in visible)
        for name, sources in sources_by_name(visible).items():
            self.by_name[name] = sorted(self.by_name.get(name, []) + sources)

    def sources_titled(self, name: str) -> list[str]:
        """Those with this title, or with this file name apart from its extension."""
        wanted = comparable_link(name)
        if not wanted:
            return []
        return [
            document.source
            for document in self.documents
            if wanted in (comparable_link(document.title), _stem_of(document.source))
        ]

    @cached_property
    def properties(self) -> dict[int, str]:
        """Of each document that has any, a line `name=value` for each, in lower case."""
        stored = self.catalog.details("properties")
        return {id: lines.casefold() for id, lines in stored.items() if id in self.by_id}

    def values(self, document: DocumentRecord, name: str) -> list[str]:
        """Those of one of its properties."""
        lines = self.properties.get(document.id, "").splitlines()
        return [line.removeprefix(f"{name}=") for line in lines if line.startswith(f"{name}=")]

    def time_of(self, document: DocumentRecord) -> str:
        """The moment that it states, to tell the order of those of one day."""
        return max(self.values(document, "sent") or self.values(document, "date"), default="")

    @cached_property
    def by_message_id(self) -> dict[str, list[int]]:
        """The mails that have such an id, or that answer the one that has it."""
        mails: dict[str, list[int]] = {}
        for id, lines in self.properties.items():
            for message_id in message_ids_in(lines):
                mails.setdefault(message_id, []).append(id)
        return mails

    def names_a_day_in(self, document: DocumentRecord, period: Period) -> bool:
        return any(map(period.holds, self._named_days.get(document.id, "").splitlines()))

    @cached_property
    def _named_days(self) -> dict[int, str]:
        return self.catalog.details("days")

    @cached_property
    def folders(self) -> list[str]:
        folders = {document.source.rpartition("/")[0] for document in self.documents}
        for folder in list(folders):
            while folder:
                folder = folder.rpartition("/")[0]
                folders.add(folder)
        return sorted(folders - {""})


class Skipped:
    """What is not searched, as far as it may be named: what is secret or private is left out."""

    def __init__(self, catalog: Catalog, view: View) -> None:
        self.entries = [
            entry
            for entry in catalog.skipped()
            if entry.skip not in (SkipKind.SECRET, SkipKind.PRIVATE) and view.knows_of(entry.source)
        ]

    @cached_property
    def unread(self) -> list[DocumentRecord]:
        """Those that the user would expect to be searched."""
        kinds = SkipKind.UNREADABLE, SkipKind.UNAVAILABLE
        return [entry for entry in self.entries if entry.skip in kinds]

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        return sources_by_name(self.entries)

    @cached_property
    def by_source(self) -> dict[str, DocumentRecord]:
        return {entry.source: entry for entry in self.entries}

    @cached_property
    def finder(self) -> NameFinder:
        return NameFinder(list(self.by_source))

    def holding(self, source: str) -> DocumentRecord | None:
        """The skipped folder or link that this source is, or lies in."""
        names = source.split("/")
        for depth in range(1, len(names) + 1):
            above = "/".join(names[:depth])
            entry = self.by_source.get(f"{above}/") or self.by_source.get(above)
            if entry:
                return entry
        return None


def message_ids_in(properties: str) -> list[str]:
    """A mail's own, and those of the mails that it answers."""
    return [id for header in _with_message_ids.findall(properties) for id in message_ids(header)]


def _is_discarded(document: DocumentRecord) -> bool:
    return is_discarded(document.source, document.tags)


def _name_of(source: str) -> str:
    return comparable_link(source.rpartition("/")[2])


def _stem_of(source: str) -> str:
    return comparable_link(source.rpartition("/")[2].rpartition(".")[0])


def sources_by_name(documents: Sequence[DocumentRecord]) -> dict[str, list[str]]:
    by_name: dict[str, list[str]] = {}
    for document in documents:
        by_name.setdefault(_name_of(document.source), []).append(document.source)
    return by_name


def below(documents: Sequence[DocumentRecord], folder: str) -> Sequence[DocumentRecord]:
    """Those in a folder, which is empty or ends in a slash. They must be in order of source."""
    if not folder:
        return documents
    start = bisect_left(documents, folder, key=_by_source)
    return documents[start : end_of(documents, folder, start)]


def end_of(documents: Sequence[DocumentRecord], folder: str, start: int) -> int:
    """The position after the last of those in a folder."""
    after_the_last = f"{folder[:-1]}0"  # "0" is the character after "/"
    return bisect_left(documents, after_the_last, start, key=_by_source)


class Hidden(NamedTuple):
    segments: frozenset[int] = frozenset()  # of hidden documents and attachments; some may be gone
    attachments: frozenset[int] = frozenset()  # those of them whose documents are shown
    has_discarded_mail: bool = False  # in spam or trash


class HiddenFinder:
    """A segment never changes and ids only rise, so each is looked at once for a view."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._made_for: object = None
        self._last_segment = 0
        self._hidden = Hidden()
        self._lock = threading.Lock()

    def hidden_in(self, catalog: Catalog) -> Hidden:
        with self._lock:
            view = self._gate.view()
            if self._made_for != (view, catalog):
                self._made_for, self._last_segment, self._hidden = (view, catalog), 0, Hidden()
            new_segments = catalog.segments_after(self._last_segment)
            if new_segments:
                self._hidden = _with_segments(self._hidden, new_segments, view)
                self._last_segment = new_segments[-1][0]
            return self._hidden


def _with_segments(hidden: Hidden, new: Sequence[tuple[int, str, str, str]], view: View) -> Hidden:
    of_documents, of_attachments = set(), set()
    for segment, source, tags, attachments in new:
        attached = (attachment_source(source, name) for name in attachments.splitlines())
        if not view.shows(source):
            of_documents.add(segment)
        elif attachments and not all(map(view.shows, attached)):
            of_attachments.add(segment)
        elif tags and is_discarded(source, tags):
            hidden = hidden._replace(has_discarded_mail=True)
    if not of_documents and not of_attachments:
        return hidden
    segments = hidden.segments | of_documents | of_attachments
    return hidden._replace(segments=segments, attachments=hidden.attachments | of_attachments)
