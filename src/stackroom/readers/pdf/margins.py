"""Finds a PDF's running headers and footers: the lines that recur at the top or foot of pages."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# A line of this many characters is body text.
_TOO_LONG_FOR_A_MARGIN = 200
# A number that could be a page's: up to four digits that stand alone.
_SHORT_NUMBER = re.compile(r"(?<![\w-])\d{1,4}(?![\w-])")
# A number this far from the page's index is something else, such as an invoice's number.
_TOO_FAR_FOR_A_PAGE_NUMBER = 50
# A line must recur on three pages, with the third at most this many after the first. A common word
# can open three pages by chance, but hardly three so close together.
_MAX_PAGE_SPREAD = 4


class LinePosition(NamedTuple):
    """The indexes, from 0, of a page and of a line on it."""

    page: int
    line: int


class _NumberedLine(NamedTuple):
    """A line with a page number, in a form that is the same from page to page."""

    before: str
    offset: int  # the printed number less the page's index
    after: str


def find_running_lines(pages: Sequence[Sequence[str]]) -> set[LinePosition]:
    """Where headers and footers are repeated. The first of each is left out, to be searched."""
    occurrences: dict[str | _NumberedLine, list[LinePosition]] = defaultdict(list)
    for page_index, lines in enumerate(pages):
        for line_index in _margin_indexes(lines):
            for form in _comparable_forms(lines[line_index], page_index):
                occurrences[form].append(LinePosition(page_index, line_index))

    repeats = set()
    for positions in occurrences.values():
        for first, second, third in zip(positions, positions[1:], positions[2:], strict=False):
            if first.page < second.page < third.page <= first.page + _MAX_PAGE_SPREAD:
                repeats.add(second)
                repeats.add(third)
    return repeats


def _margin_indexes(lines: Sequence[str]) -> set[int]:
    """The indexes of those among a page's first two and last two lines that are short."""
    count = len(lines)
    return {
        index
        for index in (0, 1, count - 2, count - 1)
        if 0 <= index < count and len(lines[index]) < _TOO_LONG_FOR_A_MARGIN
    }


def _comparable_forms(line: str, page_index: int) -> Iterator[str | _NumberedLine]:
    """The line as it stands, and once more for each number in it that could be the page's."""
    yield line
    for number in _SHORT_NUMBER.finditer(line):
        offset = int(number[0]) - page_index
        if abs(offset) < _TOO_FAR_FOR_A_PAGE_NUMBER:
            yield _NumberedLine(line[: number.start()], offset, line[number.end() :])
