"""Puts the cells of a table into their rows, in whatever order a PDF has drawn them."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

# Fragments are level if their middles differ by less than this share of their height.
_LEVEL = 0.3
_FEWEST_ROWS = 3
_LONG_LIST = 12
_ALIGNED_POINTS = 1.0
_WORD_OR_AMOUNT = re.compile(r"\w{3}|\d[.,/]\d|[\u3040-\u9fff]")
_WIDEST_ROW_GAP = 6  # in heights of a line
_SHORTEST_PROSE = 28  # bytes of UTF-8, so that Chinese needs fewer characters
_RIGHT_TO_LEFT = re.compile("[\u0590-\u06ff]")


class Fragment(NamedTuple):
    """Text that was drawn in one go: a line, or some cells of a row."""

    text: str
    left: float
    right: float
    middle: float  # up the page
    height: float

    def is_prose(self) -> bool:
        return len(self.text.encode(errors="replace")) >= _SHORTEST_PROSE and self.is_wordy()

    def is_wordy(self) -> bool:
        return sum(map(str.isalpha, self.text)) > 0.55 * len(self.text)


_Row = list[Fragment]


def in_rows(fragments: Sequence[Fragment]) -> list[str]:
    """The page's lines. Outside tables, they stay in the order in which they were drawn."""
    lines = {fragment: fragment.text for fragment in fragments}
    for table in _tables(level_rows(fragments)):
        inside = _within(table, fragments)
        if _is_beside_a_column(table, inside) or _is_a_list_in_two_columns(table, inside):
            continue
        rows = level_rows(inside)
        lines |= dict.fromkeys(inside, "")
        lines[inside[0]] = "\n".join(map(row_text, rows))
    return list(filter(None, lines.values()))


def level_rows(fragments: Sequence[Fragment]) -> list[_Row]:
    """From the top down, each from left to right."""
    rows: list[_Row] = []
    for fragment in sorted(fragments, key=lambda each: -each.middle):
        above = rows[-1][0] if rows else None
        if above and above.middle - fragment.middle < _LEVEL * max(above.height, fragment.height):
            rows[-1].append(fragment)
        else:
            rows.append([fragment])
    return [sorted(row, key=lambda each: each.left) for row in rows]


def row_text(row: _Row) -> str:
    texts = [fragment.text.strip() for fragment in row]
    return " ".join(reversed(texts) if _RIGHT_TO_LEFT.search("".join(texts)) else texts)


def _tables(rows: list[_Row]) -> Iterator[list[_Row]]:
    """The runs of rows that were drawn in several pieces, unless those are prose or formulae."""
    runs: list[list[_Row]] = []
    for row in filter(_is_in_pieces, rows):
        gap = runs[-1][-1][0].middle - row[0].middle if runs else None
        if gap is not None and gap < _WIDEST_ROW_GAP * row[0].height:
            runs[-1].append(row)
        else:
            runs.append([row])
    for run in runs:
        of_prose = sum(sum(each.is_prose() for each in row) > 1 for row in run)
        if of_prose < len(run) / 4 and _has_a_column(run):
            yield run


def _is_in_pieces(row: _Row) -> bool:
    """In a formula, the pieces are close together, of several sizes, or just signs."""
    heights = [cell.height for cell in row]
    is_apart = any(right.left > left.right + left.height / 2 for left, right in pairwise(row))
    is_nested = any(right.right < left.right for left, right in pairwise(row))
    has_a_word = any(_WORD_OR_AMOUNT.search(cell.text) for cell in row)
    return (is_apart or is_nested) and has_a_word and min(heights) > 0.8 * max(heights)


def _has_a_column(rows: list[_Row]) -> bool:
    """Whether cells after the first stand one above another, by their left, middle or right."""
    cells = [cell for row in rows for cell in row[1:]]
    edges = (
        sorted(cell.left * (1 - share) + cell.right * share for cell in cells)
        for share in (0, 0.5, 1)
    )
    needed = max(_FEWEST_ROWS, len(rows) // 3)
    return any(
        last - first < _ALIGNED_POINTS
        for places in edges
        for first, last in zip(places, places[needed - 1 :], strict=False)
    )


def _within(table: list[_Row], fragments: Sequence[Fragment]) -> list[Fragment]:
    cells = [cell for row in table for cell in row]
    left, right = min(cell.left for cell in cells), max(cell.right for cell in cells)
    bottom, top = min(cell.middle for cell in cells), max(cell.middle for cell in cells)
    return [
        each
        for each in fragments
        if bottom <= each.middle <= top and each.left < right and each.right > left
    ]


def _is_a_list_in_two_columns(table: list[_Row], inside: list[Fragment]) -> bool:
    """Such as a book's index: long, of words on both sides, and drawn a column at a time."""
    pairs = [row for row in table if len(row) == 2 and all(cell.is_wordy() for cell in row)]
    if len(pairs) < max(_LONG_LIST, len(table) * 2 / 3):
        return False
    order = {fragment: at for at, fragment in enumerate(inside)}
    return max(order[left] for left, _ in pairs) < min(order[right] for _, right in pairs)


def _is_beside_a_column(table: list[_Row], inside: list[Fragment]) -> bool:
    """Whether its rows are level only by chance, as those of a sidebar and the text beside it."""
    cells = {cell for row in table for cell in row}
    loose_prose = sum(each.is_prose() for each in inside if each not in cells)
    return loose_prose > len(table)
