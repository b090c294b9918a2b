"""Finds a table's header row, and writes rows as lines of text."""

from collections.abc import Sequence

from stackroom.readers.inline import collapse_spaces

Row = Sequence[str]

# A header is looked for among this many rows from the top.
HEADER_SEARCH_ROWS = 30
# A header has more than this share of the filled cells of the fullest row.
_HEADER_FULLNESS = 0.6
# A merged cell counts for at most this many columns, whatever the file claims.
MAX_COLUMN_SPAN = 100


def find_header_row(rows: Sequence[Row]) -> int:
    """The index of the header: the first row that is about as full as the fullest.

    It is not always the top row, since people put titles and blank rows above a table.
    """
    filled_counts = [_count_filled(row) for row in rows[:HEADER_SEARCH_ROWS]]
    threshold = _HEADER_FULLNESS * max(filled_counts, default=0)
    for index, filled in enumerate(filled_counts):
        if filled > threshold:
            return index
    return 0


def _count_filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def table_line(row: Row) -> str:
    """A row as `| a | b |`, without the empty cells at its end. An empty row gives no text."""
    # A bar within a cell becomes a broken bar, so that it does not start another column.
    cells = [collapse_spaces(cell).replace("|", "¦") for cell in row]
    joined = " | ".join(cells).rstrip("| ")
    return f"| {joined} |" if joined else ""
