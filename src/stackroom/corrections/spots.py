"""The passage that a correction names, and how it is found again after its file has changed."""

import re
from typing import NamedTuple

from stackroom.errors import RequestError
from stackroom.printable import one_line
from stackroom.storage.catalog.records import DocumentRecord, PassageRecord
from stackroom.storage.index import Index

_lines = re.compile(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?")
_REMEMBERED_WORDS = 40
_MOST_PASSAGES = 6

Lines = str | int | tuple[int, int]


class Spot(NamedTuple):
    page: int | None = None
    first_line: int | None = None  # None for a whole page
    last_line: int | None = None
    words: str = ""  # the first ones on those lines, when the correction was made

    def __str__(self) -> str:
        page = f"page {self.page}" if self.page else ""
        lines = f"lines {self.first_line}-{self.last_line}" if self.first_line else ""
        return f"{page} {lines}".strip()

    def lines_shared_with(self, passage: PassageRecord) -> int:
        place = passage.place
        if place.page != self.page:
            return 0
        first = max(self.first_line or 1, place.first_line)
        last = min(self.last_line or place.last_line, place.last_line)
        return max(last - first + 1, 0)


def checked_spot(lines: Lines | None, page: int | None) -> Spot | None:
    """Raises `RequestError`."""
    if page is not None and page < 1:
        raise RequestError(f"page is {page}; pages count from 1")
    if lines is None:
        return Spot(page) if page else None
    typed = "-".join(map(str, lines)) if isinstance(lines, tuple) else str(lines)
    match = _lines.fullmatch(typed)
    first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 1 <= first <= last:
        raise RequestError(f"lines is {one_line(typed, 40)!r}; give them as a hit does, like 12-18")
    return Spot(page, first, last)


def with_words(spot: Spot, index: Index, document: DocumentRecord) -> Spot:
    """The spot with the words that stand there now. Raises `RequestError` if there are none."""
    opening = next(index.shown_passages(document.id), None)
    has_pages = bool(opening and opening[1].place.page)
    if has_pages and not spot.page:
        raise RequestError(f"{document.source} counts its lines by the page; give the page too")
    if spot.page and not has_pages:
        raise RequestError(f"{document.source} has no pages; give only the lines")
    there = [each for _, each in index.shown_passages(document.id) if spot.lines_shared_with(each)]
    if not there:
        raise RequestError(f"{document.source} has no text at {spot}; read it to find the place")

    fullest = max(there, key=spot.lines_shared_with) if spot.first_line else there[0]
    lines = fullest.text.split("\n")
    skipped = max((spot.first_line or 1) - fullest.place.first_line, 0)
    words = " ".join(lines[skipped:]).split() or fullest.text.split()
    return spot._replace(words=" ".join(words[:_REMEMBERED_WORDS]))


def passages_at(spot: Spot, index: Index, document: DocumentRecord) -> dict[int, PassageRecord]:
    """The passages that are meant, by id. If the words have moved, they decide."""
    in_place, holders = {}, {}
    for id, passage in index.shown_passages(document.id):
        if spot.lines_shared_with(passage):
            in_place[id] = passage
        if spot.words in " ".join(passage.text.split()):
            holders[id] = passage
    if holders and in_place.keys().isdisjoint(holders):
        return dict([next(iter(holders.items()))])
    if not spot.first_line:
        return in_place
    fullest_first = sorted(in_place, key=lambda id: -spot.lines_shared_with(in_place[id]))
    return {id: in_place[id] for id in fullest_first[:_MOST_PASSAGES]}
