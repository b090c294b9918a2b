"""The notes that keep "not searched" from passing for "not there"."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from stackroom.documents.names import NameMatch
from stackroom.documents.selection import Selector
from stackroom.printable import counted, one_line, some_of
from stackroom.readers.formats import is_markdown
from stackroom.readers.mail.folders import DISCARDING_TAGS
from stackroom.request import Filters
from stackroom.sources.globs import fixed_part
from stackroom.sources.skips import OUTSIDE_LINK, SkipKind
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index
from stackroom.text.language import DEFAULT

_NAMED = 3
_STILL_QUEUED = "still to be indexed"
_LONGEST_QUESTION_OF_ONE_NAME = 4  # in words


class _Namesake(NamedTuple):
    match: NameMatch
    reason: str
    skip: SkipKind

    def fits(self) -> bool:
        """A document that the user would miss needs less of a match than a picture or a cache."""
        match = self.match
        if match.share_of_query > 0.5 or (match.words > 1 and match.share_of_name >= 0.5):
            return True
        if self.skip in (SkipKind.IGNORED, SkipKind.EMPTY):
            return False
        if match.share_of_name == 1:
            return match.share_of_query >= 1 / _LONGEST_QUESTION_OF_ONE_NAME
        return self.skip is not SkipKind.UNSUPPORTED and match.share_of_query >= 0.5


@dataclass
class Unsearched:
    """For one request. No file is named twice."""

    selector: Selector
    index: Index
    filters: Filters

    def __post_init__(self) -> None:
        self._skipped = self.selector.skipped(self.index)
        self._named: set[str] = set()
        path = self.filters.path
        self._is_in_path = self.selector.path_test(self.index, path) if path else bool
        self._has_advised = False

    def notes_on_matching_names(
        self, wordings: Sequence[str], language: str = DEFAULT
    ) -> list[str]:
        """Names what was not read but is called as the query asks, whatever the hits are."""
        namesakes = self._skipped_namesakes(wordings, language)
        namesakes += self._queued_namesakes(wordings, language)
        fitting = sorted(
            filter(_Namesake.fits, namesakes),
            key=lambda each: (-each.match.words, -each.match.share_of_name, each.match.source),
        )
        named = {each.match.source: f"{each.match.source} ({each.reason})" for each in fitting}
        self._named.update(list(named)[:_NAMED])
        if not named:
            return []
        others = " and others" if len(named) > _NAMED else ""
        listed = "; ".join(list(named.values())[:_NAMED])
        entries = filter(None, map(self._skipped.by_source.get, list(named)[:_NAMED]))
        return [f"Not read, though its name matches: {listed}{others}.", *self._advice(entries)]

    def notes_on_unread(self) -> list[str]:
        """For a search that finds nothing good: the documents and linked folders in its range."""
        notes = []
        unread = self.selector.unread(self.index, self.filters)
        if self.filters.tag or self.filters.links_to:  # only notes have these
            unread = [each for each in unread if is_markdown(each.source) or each.source[-1] == "/"]
        if any(entry.source not in self._named for entry in unread):
            count = counted(len(unread), "file")
            notes.append(f"{count} could not be read, and so not searched: {_listed(unread)}")
        notes += notes_on_discarded(len(self.selector.discarded(self.index, self.filters)))
        in_part, scan_notes = self._with_unread_scans()
        notes += scan_notes
        notes += self._advice([*unread, *in_part])
        outside = [entry for entry in self._skipped.entries if entry.reason == OUTSIDE_LINK]
        in_range = self.selector.skipped_passing(self.index, self.filters, outside)
        links = [entry.source for entry in in_range if entry.source not in self._named]
        if links:
            notes.append(f"Links are not followed, so not searched: {some_of(links, _NAMED)}.")
        self._named.update(entry.source for entry in (*unread, *in_range))

        above = self._skipped.holding(fixed_part(self.filters.path or ""))
        if above and above.source not in self._named:
            self._named.add(above.source)
            notes.append(f"{above.source} is not searched: {above.reason}.")
        return notes

    def notes_on_all_skipped(self) -> list[str]:
        """For a reply that claims to be whole: everything in its range that was skipped."""
        notes = self.notes_on_unread()
        if self.filters.tag or self.filters.property or self.filters.links_to:
            return notes
        others = [
            entry
            for entry in self.selector.skipped_passing(
                self.index, self.filters, self._skipped.entries
            )
            if entry.source not in self._named
        ]
        if others:
            others.sort(key=lambda entry: entry.skip is SkipKind.IGNORED)
            notes.append(f"Not searched ({len(others):,}): {_listed(others)}")
        return notes + self._advice(others[:_NAMED])

    def _with_unread_scans(self) -> tuple[list[DocumentRecord], list[str]]:
        """The searchable documents with pages that wait for OCR, and the notes on all scans."""
        inner = self.index.catalog.with_inner_scans()
        if not inner and not self.selector.scanned_pages(self.index):
            return [], []
        chosen = self.selector.chosen(self.index, self.filters)
        waiting = [each for each in chosen if each.scanned_pages]
        by_note = {
            "Scanned pages are not searched until OCR has read them": waiting,
            "Scanned attachments are not searched": [each for each in chosen if each.id in inner],
        }
        return waiting, [
            f"{note}: {some_of([each.source for each in documents], _NAMED)}."
            for note, documents in by_note.items()
            if documents
        ]

    def _advice(self, named: Iterable[DocumentRecord]) -> list[str]:
        """How to get OCR, once, if that would read any of these."""
        advice = self.selector.ocr_advice
        if not advice or self._has_advised or not any(each.scanned_pages for each in named):
            return []
        self._has_advised = True
        return [advice]

    def _skipped_namesakes(self, wordings: Sequence[str], language: str) -> list[_Namesake]:
        skipped = self._skipped
        matches = [
            match
            for text in wordings
            for match in skipped.finder.matches(text, language, self._is_in_path)
        ]
        entries = [skipped.by_source[match.source] for match in matches]
        in_range = {
            each.source for each in self.selector.skipped_passing(self.index, self.filters, entries)
        }
        return [
            _Namesake(match, short_reason(entry), entry.skip)
            for match, entry in zip(matches, entries, strict=True)
            if entry.skip and entry.source in in_range
        ]

    def _queued_namesakes(self, wordings: Sequence[str], language: str) -> list[_Namesake]:
        finder = self.selector.queued_names(self.index)
        return [
            _Namesake(match, _STILL_QUEUED, SkipKind.UNREADABLE)
            for text in wordings
            for match in finder.matches(text, language, self._is_in_path)
        ]


def notes_on_discarded(messages: int) -> list[str]:
    count, tags = counted(messages, "message"), " or ".join(DISCARDING_TAGS)
    note = f"Left out: {count} in spam or trash. To search those, give {tags} as tag."
    return [note] if messages else []


def short_reason(entry: DocumentRecord) -> str:
    return _shortened(entry.reason or "")


@lru_cache(maxsize=1000)
def _shortened(reason: str) -> str:
    """Without a parser's own words, which are in brackets, and the advice after a semicolon."""
    return one_line(reason.partition(" (")[0].partition(";")[0], 50)


def _listed(entries: Sequence[DocumentRecord]) -> str:
    named = [f"{entry.source} ({short_reason(entry)})" for entry in entries[:_NAMED]]
    return "; ".join([*named, "…"] if len(entries) > _NAMED else named)
