"""The default chunker: cuts at headings and pages, then at paragraphs, sentences, lines and words."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise

from stackroom.chunking.sections import Lines, Section, sections
from stackroom.document import Document, Passage

_paragraph_end = re.compile(r"\n[ \t]*\n")
_sentence_end = re.compile(r"[.!?][\"'”’)]?\s+(?![a-z])|[。！？।]|\n(?=[ \t]*(?:[-+*|>]|\d+\.) )")
_BOUNDARIES = (
    _paragraph_end,
    _sentence_end,
    re.compile(r"\n"),
    re.compile(r"[\s，、；]"),
    re.compile(r"\W"),
)
_SLACK = 1.25  # a little over the size is better than a scrap of a passage

_Span = tuple[int, int, str]


class StructureChunker:
    def __init__(self, size: int = 1000) -> None:
        self.name = f"structure-{size}"
        self._size = size

    def chunk(self, document: Document) -> Iterator[Passage]:
        lines = Lines(document.searchable)
        blocks = [
            (lines.start(b.first_line), lines.start(b.last_line + 1), b.header)
            for b in document.blocks
        ]
        for section, following in pairwise(
            chain(sections(document, lines), [Section(0, 0, (), False)])
        ):
            body = _after_heading(section, lines)
            passages = self._passages(lines, body, section, blocks)
            if first := next(passages, None):
                yield (
                    first
                    if body == section.start
                    else replace(first, first_line=lines.at(section.start), column=1)
                )
                yield from passages
            elif body > section.start and following.headings[:-1] != section.headings:
                # A heading with nothing under it is in no other passage's trail.
                yield from filter(None, [lines.passage(section.start, body, section.headings)])

    def _passages(
        self, lines: Lines, start: int, section: Section, blocks: list[_Span]
    ) -> Iterator[Passage]:
        while start < section.end:
            cut = self._cut(lines.text, start, section.end, blocks)
            if passage := lines.passage(start, cut, section.headings):
                table = _block_around(start, blocks)
                header = table[2][: self._size // 3] if table else ""
                yield replace(passage, text=f"{header}\n{passage.text}") if header else passage
            start = cut if cut == section.end else self._overlap(lines.text, start, cut, blocks)

    def _cut(self, text: str, start: int, end: int, blocks: list[_Span]) -> int:
        longest = int(self._size * _SLACK)
        if end - start <= longest:
            return end
        even = (end - start) // math.ceil((end - start) / self._size)
        aim, low, high = start + even, start + even // 2, min(start + int(even * _SLACK), end - 1)
        cut = aim
        for boundary in _BOUNDARIES:
            if ends := [found.end() for found in boundary.finditer(text, low, high)]:
                cut = min(ends, key=lambda offset: abs(offset - aim))
                break
        if block := _block_around(cut, blocks):
            if block[1] - start <= longest:
                return min(block[1], end)
            if block[1] - block[0] <= self._size and block[0] > start + self._size // 4:
                return block[0]
            return text.rfind("\n", low, cut + 1) + 1 or cut
        return cut

    def _overlap(self, text: str, start: int, cut: int, blocks: list[_Span]) -> int:
        """Where the next passage starts: a sentence before the cut, so that an answer lying across it survives."""
        low = max(cut - self._size // 5, (start + cut) // 2)
        last = low + len(text[low:cut].rstrip()) - 1
        if block := _block_around(last, blocks):
            whole_rows = text[cut - 1] == "\n" and block[2]
            if whole_rows or cut >= block[1]:
                return cut
        for boundary in _BOUNDARIES[:3]:
            if ends := [found.end() for found in boundary.finditer(text, low, last)]:
                return ends[-1]
        if _paragraph_end.search(text, last, cut):
            return cut
        low = (low + cut) // 2
        word = _BOUNDARIES[3].search(text, low, last)
        return word.end() if word else low


def _after_heading(section: Section, lines: Lines) -> int:
    """Skips a line that holds just the heading, which the passage has in its trail already."""
    if not section.opens_with_heading:
        return section.start
    following = min(lines.start(lines.at(section.start) + 1), section.end)
    is_heading = (
        " ".join(lines.text[section.start : following].split()).strip("# ") == section.headings[-1]
    )
    return following if is_heading else section.start


def _block_around(offset: int, blocks: list[_Span]) -> _Span | None:
    index = bisect_right(blocks, offset, key=lambda block: block[0]) - 1
    return blocks[index] if index >= 0 and blocks[index][0] < offset < blocks[index][1] else None
