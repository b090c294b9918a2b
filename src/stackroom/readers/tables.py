"""Tables of any format: collects cells, finds the header row, and writes rows as lines."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from stackroom.readers.inline import collapse_spaces
from stackroom.readers.limits import Limits
from stackroom.text.values import number_in

Row = Sequence[str]

# A header is looked for among this many rows from the top.
HEADER_SEARCH_ROWS = 30
# A header has more than this share of the filled cells of the fullest row.
_HEADER_FULLNESS = 0.6
# A merged cell counts for at most this many columns, whatever the file claims.
MAX_COLUMN_SPAN = 100
_ROWS_TO_JUDGE_BY = 8
# A number, with any sign, currency or percent sign.
_FIGURE = re.compile(r"\W{0,3}\d[\d.,' ]*\W{0,3}")
_YEAR = re.compile(r"(19|20)\d\d")
# Excel's own bounds.
_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_BYTES_PER_MB = 1e6


class Figure(str):
    """The text of a workbook's cell, which knows the number that it stands for."""

    value: float

    @classmethod
    def of(cls, text: str, value: float) -> str:
        """Plain text, if that tells the number exactly. A percentage counts as it is written."""
        value = float(f"{value * 100 if '%' in text else value:.15g}")
        shown = None if text == f"{value:.15g}" else number_in(text)
        if not shown or (shown.with_point == value and shown.readings == {value}):
            return text
        figure = cls(text)
        figure.value = value
        return figure


def find_header_row(rows: Sequence[Row]) -> int:
    """The index of the header: the first row that is about as full as the fullest.

    It is not always the top row, since people put titles and blank rows above a table.
    """
    filled_counts = [_count_filled(row) for row in rows[:HEADER_SEARCH_ROWS]]
    threshold = _HEADER_FULLNESS * max(filled_counts, default=0)
    full = [index for index, filled in enumerate(filled_counts) if filled > threshold]
    if full and width_of(rows[full[0]]) == 2:
        return next((index for index in full[1:] if _ends_preamble(rows, full[0], index)), full[0])
    return full[0] if full else 0


def _ends_preamble(rows: Sequence[Row], start: int, index: int) -> bool:
    """Whether this row is a header, and those above it are only pairs such as `Account;4410`."""
    above = [row for row in rows[start:index] if width_of(row)]
    row, below = rows[index], rows[index + 1 : index + 1 + _ROWS_TO_JUDGE_BY]
    if _has_figures(row) or max(map(width_of, above)) > 2 or not any(map(_has_figures, below)):
        return False
    has_no_header = _has_figures(above[0])
    if width_of(row) == 2:
        return not width_of(rows[index - 1]) and (has_no_header or len(above) == 1)
    return has_no_header or len(above) < 3 or not all(map(_has_figures, above[1:]))


class SheetTable(NamedTuple):
    """A table on a sheet, as the indexes of rows."""

    start: int  # of its caption, if it has one
    header: int
    end: int  # just after its last row


def find_tables(rows: Sequence[Row]) -> list[SheetTable]:
    """The tables that stand below one another on a sheet. Some row must be filled."""
    filled = [index for index, row in enumerate(rows) if _count_filled(row)]
    start = filled[0]
    header = start + find_header_row(rows[start : start + HEADER_SEARCH_ROWS])
    tables = []
    for above, index in pairwise(filled):
        is_after_a_gap = index > above + 1 and above > header
        next_header = (
            _next_header(rows, header, index, index - above - 1) if is_after_a_gap else None
        )
        if next_header is not None:
            tables.append(SheetTable(start, header, above + 1))
            start, header = index, next_header
    return [*tables, SheetTable(start, header, filled[-1] + 1)]


def _next_header(rows: Sequence[Row], header: int, start: int, blank_rows: int) -> int | None:
    """The header of the table that starts here, or None if the one above just goes on."""
    top = rows[start : start + _ROWS_TO_JUDGE_BY]
    at = find_header_row(top)
    row, below = top[at], top[at + 1 :]
    if _count_filled(row) < 2 or _has_figures(row) or not any(map(_count_filled, below)):
        return None
    earlier = rows[header + 1 : min(header + 1 + _ROWS_TO_JUDGE_BY, start)]
    stands_among_figures = any(map(_has_figures, below)) and any(map(_has_figures, earlier))
    is_repeated = list(filter(None, row)) == list(filter(None, rows[header]))
    return start + at if stands_among_figures or is_repeated or blank_rows > 1 else None


def _has_figures(row: Row) -> bool:
    """A year does not count, since it may head a column."""
    cells = (cell.strip() for cell in row if not _YEAR.fullmatch(cell))
    return any(_FIGURE.fullmatch(cell) or number_in(cell) for cell in cells)


def _count_filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def width_of(row: Row) -> int:
    """The number of its cells, without the empty ones at its end."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def table_line(row: Row, least_width: int = 0) -> str:
    """A row as `| a | b |`, with empty cells up to `least_width`. An empty row gives no text."""
    # A bar within a cell becomes a broken bar, so that it does not start another column.
    cells = [collapse_spaces(cell).replace("|", "¦") for cell in row[: width_of(row)]]
    missing = min(least_width - len(cells), MAX_COLUMN_SPAN)
    return f"| {' | '.join(cells + [''] * missing)} |" if cells else ""


class Cell(NamedTuple):
    """Both count from 0."""

    row: int
    column: int


class Sheet:
    """Empty rows and cells are kept, so that each value has its true row and column."""

    def __init__(self, limits: Limits) -> None:
        self.rows: list[list[str]] = []
        self._limits = limits
        self._size = 0  # a few bytes of markup can ask for a great many cells

    def put(self, cell: Cell, text: str) -> None:
        if not text:
            return
        if not (0 <= cell.row < _MOST_ROWS and 0 <= cell.column < _MOST_COLUMNS):
            raise ValueError("a cell lies outside its sheet")
        self.rows += [[] for _ in range(len(self.rows), cell.row + 1)]
        row = self.rows[cell.row]
        missing = max(cell.column + 1 - len(row), 0)
        self._size += 8 * missing + len(text)
        self._limits.check("max_unpacked_mb", self._size / _BYTES_PER_MB)
        row += [""] * missing
        row[cell.column] = text

    def append(self, row: int, text: str) -> None:
        """Adds a further cell at the end of a row, as for a comment."""
        self.put(Cell(row, len(self.rows[row]) if row < len(self.rows) else 0), text)

    def merge(self, top: Cell, last_row: int) -> None:
        """A merged cell's value holds for every row that it spans, so each of them gets it."""
        values = self.rows[top.row][top.column : top.column + 1] if top.row < len(self.rows) else []
        for row in range(top.row + 1, min(last_row + 1, len(self.rows))):
            if values and any(self.rows[row]):
                self.put(Cell(row, top.column), values[0])
