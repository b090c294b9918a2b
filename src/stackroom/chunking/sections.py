"""Divides a document into sections, and converts between offsets in its text and line numbers."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from stackroom.document import Document, Passage

# A heading is cut to this many characters, since every passage below it repeats it.
_MAX_HEADING_LENGTH = 200


class Lines:
    """A text, and the offset at which each of its lines starts. Lines count from 1."""

    def __init__(self, text: str) -> None:
        self.text = text
        lengths = [len(line) + 1 for line in text.split("\n")]
        # An array of 64-bit numbers takes a fraction of the memory of a list.
        self._starts = array("q", accumulate(lengths, initial=0))

    def start_of(self, line: int) -> int:
        """The offset at which a line starts. A line past the last starts at the text's end."""
        return self._starts[line - 1] if line < len(self._starts) else len(self.text)

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def passage(self, start: int, end: int, headings: tuple[str, ...]) -> Passage | None:
        """The text between two offsets without the space around it, or None if it is blank."""
        piece = self.text[start:end]
        text = piece.strip()
        if not text:
            return None
        leading_space = len(piece) - len(piece.lstrip())
        text_start = start + leading_space
        first_line = self.line_at(text_start)
        last_line = self.line_at(text_start + len(text) - 1)
        column = text_start - self.start_of(first_line) + 1
        return Passage(text, first_line, last_line, headings, column)


class Section(NamedTuple):
    """The text from one heading or page to the next, as offsets."""

    start: int
    end: int
    headings: tuple[str, ...]  # those that it is under, outermost first
    opens_with_heading: bool


def sections(document: Document, lines: Lines) -> Iterator[Section]:
    """The document's sections in order. The first line, every heading and every page starts one."""
    heading_by_line = {heading.line: heading for heading in document.headings}
    page_lines = [page.line for page in document.pages]
    first_lines = sorted({1, *heading_by_line, *page_lines})
    starts = [lines.start_of(line) for line in first_lines]
    ends = [*starts[1:], len(lines.text)]

    trail: dict[int, str] = {}  # the headings in force, by level
    for first_line, start, end in zip(first_lines, starts, ends, strict=True):
        heading = heading_by_line.get(first_line)
        if heading is not None:
            trail = {level: text for level, text in trail.items() if level < heading.level}
        name = heading.text[:_MAX_HEADING_LENGTH] if heading else ""
        if heading and name:
            trail[heading.level] = name
        yield Section(start, end, tuple(trail.values()), opens_with_heading=bool(name))
