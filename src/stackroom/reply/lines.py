"""Lays out single lines of a document, each with its number, as many as fit."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from stackroom.browse.matching_lines import MatchingLine
from stackroom.document import page_name
from stackroom.printable import one_line
from stackroom.reply.budget import INDENT
from stackroom.results import Hit


class Fitted(NamedTuple):
    lines: list[MatchingLine]
    text: str
    is_whole: bool

    def shown_in(self, hit: Hit) -> Hit:
        """The hit with these lines as its place and its text."""
        first, last = self.lines[0].place, self.lines[-1].place
        place = first
        if first.page == last.page:
            numbers = [line.place.first_line for line in self.lines]
            place = first._replace(first_line=min(numbers), last_line=max(numbers))
        return replace(
            hit,
            place=str(place),
            snippet=self.text,
            text=self.text,
            line=place.first_line,
            page=place.page,
            recognised=any(line.is_recognised for line in self.lines),
        )


def fitted(lines: Iterable[MatchingLine], room: int, at_least_one: bool = True) -> Fitted:
    taken: list[MatchingLine] = []
    shown: list[str] = []
    for line in lines:
        new = list(_laid_out(line, taken[-1] if taken else None))
        room -= sum(len(each) + INDENT for each in new)
        if room < 0 and (taken or not at_least_one):
            return Fitted(taken, "\n".join(shown), is_whole=False)
        taken.append(line)
        shown += new
    return Fitted(taken, "\n".join(shown), is_whole=True)


def _laid_out(line: MatchingLine, previous: MatchingLine | None) -> Iterator[str]:
    """The line with its number. Its page and its table's header go above it when they change."""
    place = line.place
    is_new_page = previous is None or previous.place.page != place.page
    if place.page and is_new_page:
        yield f"{page_name(place.page_kind, place.page, one_line(place.label, 60))}:"
    if line.header and (is_new_page or (previous and previous.header != line.header)):
        yield f"header: {one_line(line.header, 300)}"
    yield f"{place.first_line}: {line.text}"
