"""The default chunker: cuts at headings and pages, then at paragraphs, sentences, lines and words.

No passage crosses from one section into the next. Within a section, passages overlap a little,
and a block (code or a table) is kept whole where it fits. Sizes and offsets count characters.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from stackroom.chunking.sections import Lines, Section, sections
from stackroom.document import Document, Passage

# A blank line.
_PARAGRAPH_END = re.compile(r"\n[ \t]*\n")
_SENTENCE_END = re.compile(
    r"[.!?][\"'”’)]?\s+(?![a-z])"  # a stop, unless lower case follows, as after "e.g."
    r"|[。！？।]"  # a stop of Chinese, Japanese or Hindi, which needs no space
    r"|\n(?=[ \t]*(?:[-+*|>]|\d+\.) )"  # the break before a list item, a table row or a quotation
)
_LINE_END = re.compile(r"\n")
# White space, or a pause of Chinese or Japanese.
_WORD_END = re.compile(r"[\s，、；]")
# Any sign, for text without spaces, such as an address.
_NON_LETTER = re.compile(r"\W")
# Where a passage may end, and where the next may start, from best to worst.
_PLACES_TO_CUT = (_PARAGRAPH_END, _SENTENCE_END, _LINE_END, _WORD_END, _NON_LETTER)
_PLACES_TO_RESUME = (_PARAGRAPH_END, _SENTENCE_END, _LINE_END)

# A passage may be this many times its intended length, which is better than leaving a scrap.
_SLACK = 1.25
# The rest of a section is shared out evenly once it is no more than this many times the size.
_EVEN_SHARE_PASSAGES = 32
_MAX_CAPTION_LENGTH = 120


class _BlockSpan(NamedTuple):
    """A block of code or a table, as offsets."""

    start: int
    end: int
    header: str  # a table's header row; code has none
    caption: str  # the line above a table, if that seems to name it


class StructureChunker:
    """Cuts a document into passages of about `size` characters, along its structure."""

    def __init__(self, size: int = 1000) -> None:
        self.name = f"structure-{size}"
        self._size = size
        self._max_length = int(size * _SLACK)
        # A passage is ended early, to keep a block whole, only if it is longer than this.
        self._min_length = size // 4
        self._max_overlap = size // 5
        self._max_header_length = size // 3

    def chunk(self, document: Document) -> Iterator[Passage]:
        lines = Lines(document.searchable)
        blocks = _block_spans(document, lines)
        all_sections = list(sections(document, lines))
        for section, following in zip_longest(all_sections, all_sections[1:]):
            body_start = _body_start(section, lines)
            skips_heading = body_start > section.start
            passages = self._passages(lines, body_start, section, blocks)
            first = next(passages, None)
            if first is not None:
                if skips_heading:  # it is cited from its heading all the same
                    top = lines.line_at(section.start)
                    first = Passage(first.text, top, first.last_line, first.headings)
                yield first
                yield from passages
            elif skips_heading and not _is_subsection(following, section):
                # No passage is under this heading, so it must be one itself to be found.
                heading = lines.passage(section.start, body_start, section.headings)
                if heading is not None:
                    yield heading

    def _passages(
        self, lines: Lines, start: int, section: Section, blocks: list[_BlockSpan]
    ) -> Iterator[Passage]:
        """The passages from `start` to the end of the section."""
        while start < section.end:
            cut = self._cut(lines.text, start, section.end, blocks)
            passage = lines.passage(start, cut, section.headings)
            if passage is not None:
                yield self._with_table_header(passage, _block_around(start, blocks))
            if cut == section.end:
                return
            start = self._next_start(lines.text, start, cut, blocks)

    def _with_table_header(self, passage: Passage, block: _BlockSpan | None) -> Passage:
        """A passage that starts in the middle of a table gets its header, and its caption."""
        if block is None or not block.header:
            return passage
        header = block.header[: self._max_header_length]
        headings = (*passage.headings, block.caption) if block.caption else passage.headings
        return replace(passage, text=f"{header}\n{passage.text}", headings=headings)

    def _cut(self, text: str, start: int, end: int, blocks: list[_BlockSpan]) -> int:
        """Where the passage that begins at `start` ends. Its section ends at `end`."""
        remaining = end - start
        if remaining <= self._max_length:
            return end

        length = self._intended_length(remaining)
        earliest = start + length // 2
        latest = min(start + int(length * _SLACK), end - 1)
        cut = _best_cut(text, earliest, latest, aim=start + length)

        block = _block_around(cut, blocks)
        if block is None:
            return cut
        # The cut would split a block. Take all of it, leave all of it, or cut between its lines.
        if block.end - start <= self._max_length:
            return min(block.end, end)
        fits_in_a_passage = block.end - block.start <= self._size
        if fits_in_a_passage and block.start - start > self._min_length:
            return block.start
        line_break = text.rfind("\n", earliest, cut + 1)
        return cut if line_break == -1 else line_break + 1

    def _intended_length(self, remaining: int) -> int:
        """The length to aim at, given how much of the section is left.

        Near the end it is an even share of the rest, so that the last passage is no scrap. Far
        from the end it must not depend on the rest, or else appending to a long text would move
        every cut, and all of its passages would be embedded again.
        """
        if remaining > _EVEN_SHARE_PASSAGES * self._size:
            return self._size
        passage_count = math.ceil(remaining / self._size)
        return remaining // passage_count

    def _next_start(self, text: str, start: int, cut: int, blocks: list[_BlockSpan]) -> int:
        """Where the next passage starts: a sentence before the cut, if there is a short one.

        An answer that lies across the cut is then whole in one of the two.
        """
        earliest = max(cut - self._max_overlap, (start + cut) // 2)
        last_character = earliest + len(text[earliest:cut].rstrip()) - 1

        block = _block_around(last_character, blocks)
        if block is not None:
            is_between_table_rows = bool(block.header) and text[cut - 1] == "\n"
            if is_between_table_rows or cut >= block.end:
                return cut
            if text[cut - 1] == "\n":  # code resumes at the start of a line
                return max(_match_ends(_LINE_END, text, earliest, last_character), default=cut)

        for boundary in _PLACES_TO_RESUME:
            offsets = _match_ends(boundary, text, earliest, last_character)
            if offsets:
                return offsets[-1]
        if _PARAGRAPH_END.search(text, last_character, cut):
            return cut

        # The last sentence is too long to repeat, so just its last words are.
        halfway = (earliest + cut) // 2
        word_end = _WORD_END.search(text, halfway, last_character)
        return word_end.end() if word_end else halfway


def _best_cut(text: str, earliest: int, latest: int, aim: int) -> int:
    """Of the best kind of boundary between two offsets, the one that is nearest to `aim`."""
    for boundary in _PLACES_TO_CUT:
        offsets = _match_ends(boundary, text, earliest, latest)
        if offsets:
            return min(offsets, key=lambda offset: abs(offset - aim))
    return aim


def _match_ends(pattern: re.Pattern[str], text: str, start: int, end: int) -> list[int]:
    return [match.end() for match in pattern.finditer(text, start, end)]


def _body_start(section: Section, lines: Lines) -> int:
    """Where a section's text starts: after its first line, if that holds just the heading.

    The passages carry their headings already, so the line would only repeat one.
    """
    if not section.opens_with_heading:
        return section.start
    second_line = lines.line_at(section.start) + 1
    line_end = min(lines.start_of(second_line), section.end)
    words = lines.text[section.start : line_end].split()
    is_just_the_heading = " ".join(words).strip("# ") == section.headings[-1]
    return line_end if is_just_the_heading else section.start


def _is_subsection(section: Section | None, parent: Section) -> bool:
    return section is not None and section.headings[:-1] == parent.headings


def _block_spans(document: Document, lines: Lines) -> list[_BlockSpan]:
    spans: list[_BlockSpan] = []
    heading_lines = {heading.line for heading in document.headings if heading.text}
    for block in document.blocks:
        start = lines.start_of(block.first_line)
        end = lines.start_of(block.last_line + 1)
        caption = ""
        for line in (block.first_line - 1, block.first_line - 2):  # a blank one may lie between
            is_free = line >= 1 and (not spans or lines.start_of(line) >= spans[-1].end)
            above = lines.text[lines.start_of(line) : lines.start_of(line + 1)] if is_free else ""
            if block.header and above.strip():
                caption = "" if line in heading_lines else _as_caption(above)
                break
        spans.append(_BlockSpan(start, end, block.header, caption))
    return spans


def _as_caption(line: str) -> str:
    """Empty if the line is a sentence, or too long to be a name."""
    if len(line) > _MAX_CAPTION_LENGTH or line.rstrip().endswith("."):
        return ""
    return " ".join(line.replace("|", " ").split()).strip("*_,;: ")


def _block_around(offset: int, blocks: list[_BlockSpan]) -> _BlockSpan | None:
    """The block that an offset is within. One at a block's very start or end is not within it."""
    index = bisect_right(blocks, offset, key=lambda block: block.start) - 1
    if index < 0:
        return None
    block = blocks[index]
    return block if block.start < offset < block.end else None
