"""The reply to a comparison: each difference, with its place in both files."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import takewhile
from operator import eq

from stackroom.browse.comparing import Change, Comparison, Side, Unit
from stackroom.document import Document, Place
from stackroom.printable import counted, one_line
from stackroom.reply.reads import as_notes, one_page_of
from stackroom.request import Wanted

_CONTEXT = 120  # characters on each side of what differs


def comparison_text(comparison: Comparison, wanted: Wanted) -> str:
    old, new, changes = comparison
    title = f"{counted(len(changes), 'difference')} from {old.source} (-) to {new.source} (+)"
    if not changes:
        title = f"{old.source} and {new.source} have the same text, apart from any layout."
    lines: list[str] = []
    last_heading = ""
    for change in changes:
        side, units = (new, change.new) if change.new else (old, change.old)
        heading = _heading_above(side.document, units[0].line)
        lines += [f"{heading}:"] if heading and heading != last_heading else []
        lines += _laid_out(change, old, new)
        last_heading = heading
    partial = [each.source for each in (old, new) if each.has_unseen_parts]
    notes = [f"What is withheld or not read in {' and '.join(partial)} was not compared."]
    return "\n".join(
        one_page_of(new.source, title, lines, wanted) + as_notes(notes * bool(partial))
    )


def _heading_above(document: Document, line: int) -> str:
    at = bisect_right(document.headings, line, key=lambda heading: heading.line)
    return one_line(document.headings[at - 1].text, 80) if at else ""


def _laid_out(change: Change, old: Side, new: Side) -> Iterator[str]:
    texts = [[unit.text for unit in units] for units in change]
    if len(change.old) == len(change.new):
        texts = list(map(list, zip(*map(_around_the_difference, *change), strict=True)))
    for sign, side, units, own_texts in zip("-+", (old, new), change, texts, strict=True):
        for unit, text in zip(units, own_texts, strict=True):
            yield f"{sign} {_short(side.document.place_of(unit.line))}: {text}"


def _around_the_difference(old: Unit, new: Unit) -> list[str]:
    texts = [old.text, new.text]
    start = max(_common_length(*texts) - _CONTEXT, 0)
    end = max(_common_length(*(text[start:][::-1] for text in texts)) - _CONTEXT, 0)
    return [
        f"{'…' * bool(start)}{text[start : len(text) - end]}{'…' * bool(end)}" for text in texts
    ]


def _common_length(one: str, other: str) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def _short(place: Place) -> str:
    line = f"{'row' if place.page_kind == 'sheet' else 'line'} {place.first_line}"
    return f"{place.page_kind} {place.page} {line}" if place.page else line
