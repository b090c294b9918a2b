"""Tells a table from other text that stands aligned: prose in columns, lists and formulae."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from stackroom.readers.layout.columns import gaps_of
from stackroom.readers.layout.pieces import Level, is_figure, is_prose, is_wordy
from stackroom.readers.layout.rows import Cells

FEWEST_ROWS = 3
_IN_LINE = 0.15  # in heights of a line
_LONG_LIST = 12
_LIST_LABEL = re.compile(r"\W{0,2}(\d{1,3}(\.\d{1,2})*|[A-Za-z]|[ivxIVX]{1,5})?\W{0,2}")
_WORD = re.compile(r"[^\W\d_]{3}|[\u3040-\u9fff]")
_MATHEMATICS = re.compile(r"[=∈∉≅≠∼⊊∧∨⊆⊂∀∃∂∫∑→⇒⇔↦∩∪{}]")


def may_be_a_row(level: Level) -> bool:
    pairs = pairwise(level)
    if len(level) < 2 or not any(
        after.left - before.right > before.height for before, after in pairs
    ):
        return False
    texts = [piece.text for piece in level]
    return sum(map(bool, map(_MATHEMATICS.search, texts))) < len(texts) / 4 and 3 * sum(
        map(is_readable, texts)
    ) > len(texts)


def may_be_data(texts: Sequence[str]) -> bool:
    """Formulae and the labels of diagrams stand aligned too, but are mostly single signs."""
    if sum(map(bool, map(_MATHEMATICS.search, texts))) > 0.12 * len(texts):
        return False
    if not any(map(_WORD.search, texts)) and len(texts) < _LONG_LIST:
        return False
    return sum(map(is_readable, texts)) >= 0.4 * len(texts)


def is_readable(text: str) -> bool:
    return bool(_WORD.search(text)) or is_figure(text)


def is_data(table: Cells, levels: Sequence[Level]) -> bool:
    """Whether lines that only stand aligned are a table, and no list or prose."""
    rows = [filled for row in table if len(filled := list(filter(None, row))) > 1]
    cells = [cell for row in rows for cell in row]
    figures = sum(map(is_figure, cells))
    if len(rows) < FEWEST_ROWS and not (len(rows) == 2 and len(cells) >= 6 and figures):
        return False
    if not any(gap.is_wide() for level in levels for gap in gaps_of(level)):
        return False
    pairs = [row for row in rows if len(row) == 2]
    if sum(bool(_LIST_LABEL.fullmatch(a)) and not is_figure(b) for a, b in pairs) > len(rows) / 2:
        return False
    is_aligned = 5 * figures > len(cells) or _starts_in_line(levels)
    return is_aligned and not _is_text_in_columns(levels)


def _starts_in_line(levels: Sequence[Level]) -> bool:
    """Whether most cells start, or are centred, where another does. Words of prose do not."""
    cells = [piece for level in levels for piece in level[1:]]
    step = _IN_LINE * cells[0].height
    starts = Counter(round(piece.left / step) for piece in cells)
    centres = Counter(round((piece.left + piece.right) / 2 / step) for piece in cells)

    def has_company(places: Counter[int], place: float) -> bool:
        at = round(place / step)
        return places[at - 1] + places[at] + places[at + 1] >= min(FEWEST_ROWS, len(levels) - 1)

    in_line = sum(
        has_company(starts, piece.left) or has_company(centres, (piece.left + piece.right) / 2)
        for piece in cells
    )
    return 2 * in_line > len(cells)


def _is_text_in_columns(levels: Sequence[Level]) -> bool:
    """Prose, or a long list such as a book's index, that is read a column at a time."""
    pairs = [(level[0], level[-1]) for level in levels if len(level) > 1]
    of_prose = sum(is_prose(left.text) and is_prose(right.text) for left, right in pairs)
    of_words = sum(is_wordy(left.text) and is_wordy(right.text) for left, right in pairs)
    is_one_after_the_other = max(left.line for left, _ in pairs) < min(r.line for _, r in pairs)
    if is_one_after_the_other:
        return of_prose >= len(pairs) / 4 or of_words >= max(_LONG_LIST, len(pairs) * 2 / 3)
    run_on = sum(right.text[0].islower() and left.text[0].islower() for left, right in pairs)
    return of_prose > len(pairs) * 3 / 4 and run_on > len(pairs) / 3
