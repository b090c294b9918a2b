"""A sheet's cells as text, for the readers of every kind of workbook."""

from typing import NamedTuple

from stackroom.readers.limits import Limits

# Excel's own bounds.
_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_BYTES_PER_MB = 1e6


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
