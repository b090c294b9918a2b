"""A comparison: the sentences, rows and lines of code in which two documents differ.

What only the format decides does not count: markup, the wrapping of lines, and kinds of space and
quotation mark.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from stackroom.browse.reading import splitting_rows, whole
from stackroom.document import Document, LineKind, rows_in
from stackroom.documents.documents import Documents
from stackroom.readers.formats import is_line_based, is_markdown, is_table
from stackroom.readers.markdown.inline import without_markup
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.text.differences import differing
from stackroom.text.typography import as_typed
from stackroom.withholding.shapes import WITHHELD

_SENTENCE = re.compile(
    r"\S.*?(?:(?<=\w\w|\w\W|\W[^\w\s])[.!?][\"'”’)]?(?=\s)|[。！？]|\Z)", re.DOTALL
)
_LEADING_MARK = re.compile(r"^\s*(?:#{1,6}|[-+*•])\s+")
_STARTS_AN_ITEM = re.compile(r"\s*([-+*•]|\(?\w{1,3}[.)])\s")


class Unit(NamedTuple):
    """A sentence, a row or a line of code."""

    line: int
    text: str
    key: str  # what is compared


class Change(NamedTuple):
    old: Sequence[Unit]
    new: Sequence[Unit]


class Side(NamedTuple):
    source: str
    document: Document

    @property
    def has_unseen_parts(self) -> bool:
        return bool(self.document.gaps or self.document.scans) or WITHHELD in self.document.text


class Comparison(NamedTuple):
    old: Side
    new: Side
    changes: Sequence[Change]


def compare(documents: Documents, old: DocumentRecord, new: DocumentRecord) -> Comparison:
    sides = [Side(each.source, whole(documents, each)) for each in (old, new)]
    is_line_by_line = all(is_line_based(each.source) for each in sides)
    before, after = (_units(each, is_line_by_line) for each in sides)
    keys = [[unit.key for unit in units] for units in (before, after)]
    stretches = json.loads(documents.parser.within_limits("the comparison", differing, *keys))
    changes = (Change(before[a:b], after[c:d]) for a, b, c, d in stretches)
    return Comparison(
        sides[0], sides[1], [each for each in changes if not _is_only_layout(each, is_line_by_line)]
    )


def _is_only_layout(change: Change, is_line_by_line: bool) -> bool:
    """Two formats may part the same words into different sentences."""
    old, new = (" ".join(unit.key for unit in units) for units in change)
    return old == new and not is_line_by_line


def _units(side: Side, is_line_by_line: bool) -> list[Unit]:
    source, document = side
    lines = document.text.split("\n")
    layout = document.layout(LineKind.CODE if is_line_by_line else LineKind.PARAGRAPH)

    def key_of(text: str) -> str:
        bare = without_markup(text) if is_markdown(source) else text
        return " ".join(as_typed(bare).split())

    units = []
    for block in (each for each in document.blocks if each.header):
        own_lines = lines[block.first_line - 1 : block.last_line]
        with splitting_rows(source):
            rows = list(rows_in(own_lines, block))
        for line, cells in rows:
            key = " | ".join(map(key_of, cells)).rstrip("| ")
            text = lines[line - 1] if not is_table(source) else f"| {' | '.join(cells)} |"
            units += [Unit(line, text, key)] if key else []
    headings = {heading.line for heading in document.headings if heading.text}
    for kind, run in groupby(enumerate(lines, 1), key=lambda each: layout[each[0] - 1]):
        if kind == LineKind.PARAGRAPH:
            for line, sentence in _sentences(list(run), headings):
                key = key_of(_LEADING_MARK.sub("", sentence))
                units += [Unit(line, " ".join(sentence.split()), key)] if key else []
        elif kind != LineKind.TABLE:
            units += (Unit(line, text, text.rstrip()) for line, text in run if text.strip())
    return sorted(units, key=lambda unit: unit.line)


def _sentences(lines: Sequence[tuple[int, str]], headings: set[int]) -> Iterator[tuple[int, str]]:
    """Each with the line on which it starts."""
    paragraphs: list[tuple[int, list[str]]] = []
    is_open = False
    for number, line in lines:
        if not is_open or number in headings or _STARTS_AN_ITEM.match(line):
            paragraphs.append((number, []))
        paragraphs[-1][1].append(line)
        is_open = bool(line.strip()) and number not in headings
    for number, own_lines in paragraphs:
        text, counted_to = "\n".join(own_lines), 0
        for sentence in _SENTENCE.finditer(text):
            number += text.count("\n", counted_to, sentence.start())
            counted_to = sentence.start()
            yield number, sentence[0]
