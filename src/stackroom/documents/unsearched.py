"""The caveats that keep "not searched" from passing for "not there"."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from stackroom.caveats import FILES_NAMED, Caveat, NeedsOcr, NotSearched, Omission
from stackroom.documents.filters import for_unread_files, path_test
from stackroom.documents.names import NameMatch
from stackroom.documents.selection import Selector
from stackroom.printable import one_line
from stackroom.readers.formats import is_markdown
from stackroom.request import Filters
from stackroom.sources.globs import fixed_part
from stackroom.sources.skips import OUTSIDE_LINK, SkipKind
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index
from stackroom.text.language import DEFAULT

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
        self._is_in_path = path_test(path, self.selector.links(self.index)) if path else bool
        self._has_advised = False

    def namesakes(self, wordings: Sequence[str], language: str = DEFAULT) -> list[Caveat]:
        """What was not read but is called as the query asks, whatever the hits are."""
        namesakes = self._skipped_namesakes(wordings, language)
        namesakes += self._queued_namesakes(wordings, language)
        fitting = sorted(
            filter(_Namesake.fits, namesakes),
            key=lambda each: (-each.match.words, -each.match.share_of_name, each.match.source),
        )
        reasons = {each.match.source: each.reason for each in fitting}
        if not reasons:
            return []
        named = dict(islice(reasons.items(), FILES_NAMED))
        self._named.update(named)
        entries = filter(None, map(self._skipped.by_source.get, named))
        return [NotSearched(Omission.NAMESAKE, len(reasons), named), *self._advice(entries)]

    def unread(self) -> list[Caveat]:
        """For a search that finds nothing good: the documents and linked folders in its range."""
        caveats: list[Caveat] = []
        unread = self.selector.unread(self.index, self.filters)
        if self.filters.tag or self.filters.links_to:  # only notes have these
            unread = [each for each in unread if is_markdown(each.source) or each.source[-1] == "/"]
        if any(entry.source not in self._named for entry in unread):
            caveats.append(_with_reasons(Omission.UNREADABLE, unread))
        caveats += _any(Omission.DISCARDED, self.selector.discarded(self.index, self.filters))
        waiting, with_gaps = self._partly_read()
        caveats += _any(Omission.WAITING_FOR_OCR, waiting)
        caveats += _any(Omission.PARTLY_READ, with_gaps)
        caveats += self._advice([*unread, *waiting])
        outside = [entry for entry in self._skipped.entries if entry.reason == OUTSIDE_LINK]
        links = self._not_yet_named(outside)
        caveats += _any(Omission.OUTSIDE_LINK, links)
        self._named.update(entry.source for entry in (*unread, *links))

        above = self._skipped.holding(fixed_part(self.filters.path or ""))
        if above and above.source not in self._named:
            self._named.add(above.source)
            caveats.append(
                NotSearched(Omission.SKIPPED_FOLDER, 1, {above.source: above.reason or ""})
            )
        return caveats

    def all_skipped(self) -> list[Caveat]:
        """For a reply that claims to be whole: everything in its range that was skipped."""
        caveats = self.unread()
        if for_unread_files(self.filters) != self.filters:
            return caveats
        others = self._not_yet_named(self._skipped.entries)
        if others:
            others.sort(key=lambda entry: entry.skip is SkipKind.IGNORED)
            caveats.append(_with_reasons(Omission.SKIPPED, others))
        return caveats + self._advice(others[:FILES_NAMED])

    def _not_yet_named(self, skipped: Sequence[DocumentRecord]) -> list[DocumentRecord]:
        """Those that are in the request's range, too."""
        in_range = self.selector.skipped_passing(self.index, self.filters, skipped)
        return [entry for entry in in_range if entry.source not in self._named]

    def _partly_read(self) -> tuple[list[DocumentRecord], list[DocumentRecord]]:
        """The searchable documents with scans that wait for OCR, and those with other gaps."""
        with_gaps = self.index.catalog.with_gaps()
        if not with_gaps and not self.selector.scanned_pages(self.index):
            return [], []
        chosen = self.selector.chosen(self.index, self.filters)
        waiting = [each for each in chosen if each.scanned_pages]
        return waiting, [each for each in chosen if each.id in with_gaps]

    def _advice(self, named: Iterable[DocumentRecord]) -> list[Caveat]:
        """How to get OCR, once, if that would read any of these."""
        advice = self.selector.ocr_advice
        if not advice or self._has_advised or not any(each.scanned_pages for each in named):
            return []
        self._has_advised = True
        return [NeedsOcr(advice)]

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


def _any(why: Omission, documents: Sequence[DocumentRecord]) -> list[Caveat]:
    return [NotSearched.of(why, [each.source for each in documents])] if documents else []


def _with_reasons(why: Omission, skipped: Sequence[DocumentRecord]) -> NotSearched:
    named = {entry.source: short_reason(entry) for entry in skipped[:FILES_NAMED]}
    return NotSearched(why, len(skipped), named)


def short_reason(entry: DocumentRecord) -> str:
    return _shortened(entry.reason or "")


@lru_cache(maxsize=1000)
def _shortened(reason: str) -> str:
    """Without a parser's own words, which are in brackets, and the advice after a semicolon."""
    return one_line(reason.partition(" (")[0].partition(";")[0], 50)
