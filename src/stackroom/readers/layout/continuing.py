"""Gives the rows at the top of a page the columns and header of the table that they continue.

On their own they may be too few to be found as a table, or leave one of its columns empty.
"""

from bisect import bisect_right
from collections.abc import Sequence

from stackroom.readers.layout.joining import as_cells
from stackroom.readers.layout.pieces import Box, Piece, Rules, is_figure, is_year, levels_of
from stackroom.readers.layout.regions import Table
from stackroom.readers.layout.rows import cells_of
from stackroom.readers.tables import find_header_row

_MOST_LINES_ABOVE = 12  # such as a letterhead
_MOST_LOOSE_ROWS = 3  # more are found as a table
_MOSTLY = 0.9


def with_continuation(
    tables: Sequence[Table], pieces: Sequence[Piece], above: Table
) -> list[Table]:
    """The page's tables. `above` is the one that ended the page before."""
    free = set(pieces).difference(*(table.pieces for table in tables))
    top = levels_of(pieces)[: _MOST_LINES_ABOVE + _MOST_LOOSE_ROWS]
    near_the_top = [table for table in tables if table.box.top <= top[-1][0].middle]
    for first in sorted(near_the_top, key=lambda table: table.box.top):
        rows = _going_on(above, first.pieces, first.rules)
        if rows:
            return [rows if table is first else table for table in tables]
        if len(first.edges) >= len(above.edges):  # it is no mere block of a letterhead
            top = [level for level in top if level[0].middle < first.box.top]
            break
    loose = [
        p
        for level in top
        if free.issuperset(level) and _going_on(above, level, Rules())
        for p in level
    ]
    box = Box.around(loose) if loose else None
    own = [
        piece for piece in pieces if box and piece in free and box.top <= piece.middle <= box.bottom
    ]
    return [*tables, *filter(None, [_going_on(above, own, Rules())])]


def _going_on(above: Table, pieces: Sequence[Piece], rules: Rules) -> Table | None:
    """None unless the pieces keep to its columns, and begin with a row that is like its own."""
    levels = list(filter(None, (as_cells(level, rules.down) for level in levels_of(pieces))))
    within_a_column = [
        bisect_right(above.edges, piece.left) == bisect_right(above.edges, piece.right)
        for level in levels
        for piece in level
    ]
    if len(within_a_column) < 2 or sum(within_a_column) < _MOSTLY * len(within_a_column):
        return None
    cells = cells_of(levels, above.edges, rules)
    header = above.cells[find_header_row(above.cells)]
    first_row = next((row for row in cells[:2] if 2 * sum(map(bool, row)) > len(row)), header)
    if first_row == header or not _is_like_a_row_of(above, first_row):
        return None
    return Table(Box.around(pieces), [header, *cells], above.edges, pieces, rules)


def _is_like_a_row_of(table: Table, row: Sequence[str]) -> bool:
    """Whether it has figures just where the table has. Without any, it must be quite full."""
    body = table.cells[len(table.cells) // 2 :]
    for at, cell in enumerate(row):
        column = [each[at] for each in body if each[at]]
        has_figures = 2 * sum(map(_is_a_value, column)) > len(column)
        if cell and column and _is_a_value(cell) != has_figures:
            return False
    return any(map(_is_a_value, row)) or (all(row) and len(row) > 2)


def _is_a_value(text: str) -> bool:
    return is_figure(text) and not is_year(text)
