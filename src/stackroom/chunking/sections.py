"""The stretches of a document that no passage crosses, and the way from offsets back to lines."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from stackroom.document import Document, Passage


class Lines:
    def __init__(self, text: str) -> None:
        self.text = text
        self._starts = array(
            "q", accumulate((len(line) + 1 for line in text.split("\n")), initial=0)
        )

    def start(self, line: int) -> int:
        return min(self._starts[min(line, len(self._starts)) - 1], len(self.text))

    def at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def passage(self, start: int, end: int, headings: tuple[str, ...]) -> Passage | None:
        piece = self.text[start:end]
        if not (text := piece.strip()):
            return None
        start += len(piece) - len(piece.lstrip())
        first = self.at(start)
        return Passage(
            text, first, self.at(start + len(text) - 1), headings, start - self.start(first) + 1
        )


class Section(NamedTuple):
    start: int
    end: int
    headings: tuple[str, ...]
    opens_with_heading: bool


def sections(document: Document, lines: Lines) -> Iterator[Section]:
    """Every heading and every page starts one."""
    at_line = {heading.line: heading for heading in document.headings}
    firsts = sorted({1, *at_line, *(page.line for page in document.pages)})
    trail: dict[int, str] = {}
    for first, end in zip(firsts, [*map(lines.start, firsts[1:]), len(lines.text)], strict=True):
        if heading := at_line.get(first):
            trail = {level: text for level, text in trail.items() if level < heading.level}
            trail[heading.level] = heading.text[:200]
        yield Section(lines.start(first), end, tuple(trail.values()), heading is not None)
