"""Finds the tables on a page: within grids of rules, and where lines have gaps in the same places.

Prose in columns has such gaps too. It is told by the order of the lines: a column of prose is read
through before anything beside it.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from stackroom.readers.layout.columns import Gap, column_edges, gaps_of
from stackroom.readers.layout.joining import as_cells
from stackroom.readers.layout.judging import (
    FEWEST_ROWS,
    is_data,
    is_readable,
    may_be_a_row,
    may_be_data,
)
from stackroom.readers.layout.pieces import (
    Box,
    Level,
    Piece,
    Rules,
    is_prose,
    is_right_to_left,
    is_wordy,
    levels_of,
)
from stackroom.readers.layout.rows import Cells, cells_of

_TOUCHING_RULES = 3.0  # points
_MOST_RULES = 600  # in each direction; a page with more is a map or a plan
# Distances, in heights of a line.
_WIDEST_GAP_IN_PROSE = 1.3
_WIDEST_ROW_GAP = 3.5
_FURTHEST_ROWS = 8
_NEXT_LINE = 1.6
_FULL_LINE = 0.8  # of the width of its paragraph's first
_WIDEST_COLUMN = 0.68  # of the width of the page's text
_FEWEST_LINES_OF_PROSE = 5
_MOST_LONE_LINES = 4  # in a row, within a table
_MOST_LINES_IN_A_CELL = 25


class Table(NamedTuple):
    box: Box
    cells: Cells
    edges: Sequence[float]  # between its columns
    pieces: Sequence[Piece]
    rules: Rules


def tables_among(pieces: Sequence[Piece], rules: Rules) -> list[Table]:
    """`pieces` are in the order of their lines."""
    tables = []
    for box, grid in _grids(rules):
        inside = [piece for piece in pieces if box.holds(piece)]
        table = _ruled_table(inside, box, grid)
        if table and not _goes_on_beside(inside, pieces):
            tables.append(table)
            pieces = [piece for piece in pieces if not box.holds(piece)]
    for stretch in _between_columns_of_prose(pieces) if _has_two_rows(pieces) else ():
        levels = list(filter(None, map(as_cells, levels_of(stretch))))
        for run in _aligned_runs(levels):
            if not may_be_data([piece.text for level in run if len(level) > 1 for piece in level]):
                continue
            box = Box.around(piece for level in run for piece in level)
            within = [piece for piece in stretch if box.top <= piece.middle <= box.bottom]
            table = _table_of(run, Rules(rules.near(box, 0).across), box, within)
            if table and is_data(table.cells, run):
                tables.append(table)
    return tables


def in_order(pieces: Sequence[Piece], tables: Sequence[Table]) -> Iterator[Level | Table]:
    """The lines that are in no table, and each table where its first piece is read."""
    table_of = {piece: table for table in tables for piece in table.pieces}
    seen = set()
    for (table, _), line in groupby(pieces, lambda piece: (table_of.get(piece), piece.line)):
        if table is None:
            yield list(line)
        elif table.box not in seen:
            seen.add(table.box)
            yield table


def _grids(rules: Rules) -> list[tuple[Box, Rules]]:
    """The groups of rules that meet, with their bounds. One within a frame comes before that."""
    groups = [Rules([], [rule]) for rule in rules.down[:_MOST_RULES]]
    for rule in rules.across[:_MOST_RULES] if groups else ():
        met, apart = Rules([rule], []), []
        for group in groups:
            if any(rule.touches(other, _TOUCHING_RULES) for other in group.down):
                met = Rules([*met.across, *group.across], [*met.down, *group.down])
            else:
                apart.append(group)
        groups = [*apart, met] if met.down else apart
    grids = [(Box.around([*each.across, *each.down]), each) for each in groups if each.across]
    return sorted(grids, key=lambda grid: grid[0].width * grid[0].height)


def _goes_on_beside(inside: Sequence[Piece], pieces: Sequence[Piece]) -> bool:
    """Whether most lines of a grid go on outside it, so that it is only a part of a table."""
    lines, own = {piece.line for piece in inside}, set(inside)
    going_on = {piece.line for piece in pieces if piece.line in lines and piece not in own}
    return 2 * len(going_on) > len(lines)


def _has_two_rows(pieces: Sequence[Piece]) -> bool:
    """A quick test, after which most pages need no further look."""
    rows = [level for level in levels_of(pieces) if may_be_a_row(level)]
    return any(
        below[0].top - above[0].top < _FURTHEST_ROWS * above[0].height
        and _are_aligned(gaps_of(above), gaps_of(below))
        for above, below in pairwise(rows)
    )


def _ruled_table(pieces: Sequence[Piece], box: Box, rules: Rules) -> Table | None:
    text = Box.around(pieces) if pieces else box
    if len(pieces) < 4 or not any(text.left < rule.left < text.right for rule in rules.down):
        return None
    if sum(map(is_readable, (piece.text for piece in pieces))) < len(pieces) / 5:
        return None
    levels = [as_cells(level, rules.down) for level in levels_of(pieces)]
    table = _table_of(list(filter(None, levels)), rules, box, pieces)
    if table is None:
        return None
    full_rows = sum(sum(map(bool, row)) > 1 for row in table.cells)
    longest = max(cell.count("\n") for row in table.cells for cell in row)
    is_a_frame = longest > _MOST_LINES_IN_A_CELL and full_rows < FEWEST_ROWS
    return table if full_rows > 1 and not is_a_frame else None


def _table_of(
    levels: Sequence[Level], rules: Rules, box: Box, pieces: Sequence[Piece]
) -> Table | None:
    edges = column_edges(levels, rules.down)
    if not edges:
        return None
    cells = cells_of(levels, edges, rules)
    texts = [piece.text for piece in pieces]
    if 2 * sum(map(is_right_to_left, texts)) > sum(map(is_wordy, texts)):
        cells = [row[::-1] for row in cells]
    return Table(box, cells, edges, pieces, rules)


def _between_columns_of_prose(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """The stretches of the page, in its order, that are left when such columns are taken out."""
    lines = [list(line) for _, line in groupby(pieces, lambda piece: piece.line)]
    widest_column = _WIDEST_COLUMN * Box.around(pieces).width
    stretch: list[Piece] = []
    for paragraph in _paragraphs(lines):
        own = [piece for line in paragraph for piece in line]
        is_long = len(paragraph) >= _FEWEST_LINES_OF_PROSE
        if is_long and Box.around(own).width < widest_column and _runs_on(paragraph):
            yield stretch
            stretch = []
        else:
            stretch += own
    yield stretch


def _runs_on(lines: Sequence[Level]) -> bool:
    """The labels of a table's rows start with capitals, and most lines of prose do not."""
    return sum(line[0].text[0].isupper() for line in lines) < 0.75 * len(lines)


def _paragraphs(lines: Sequence[Level]) -> Iterator[list[Level]]:
    """Runs of full lines of prose, one below the other. Any other line is a run of its own."""
    run: list[Level] = []
    for line in lines:
        if run and not _continues(run, line):
            yield run
            run = []
        run.append(line)
    if run:
        yield run


def _continues(run: Sequence[Level], line: Level) -> bool:
    above, height = run[-1], line[0].height
    if not 0 < line[0].top - above[0].top < 2 * _NEXT_LINE * height:
        return False
    if abs(line[0].left - above[0].left) > 3 * height or not _has_no_wide_gap(line):
        return False
    if len(run) == 1:
        return _has_no_wide_gap(above) and is_prose(" ".join(piece.text for piece in above))
    # One short line ends a paragraph, and the next paragraph is of the same column.
    full = _FULL_LINE * (run[0][-1].right - run[0][0].left)
    return any(each[-1].right - each[0].left > full for each in (above, line))


def _has_no_wide_gap(line: Level) -> bool:
    gaps = (after.left - before.right for before, after in pairwise(line))
    return len(line) == 1 or all(gap < _WIDEST_GAP_IN_PROSE * line[0].height for gap in gaps)


def _aligned_runs(levels: Sequence[Level]) -> Iterator[Sequence[Level]]:
    """The runs of lines that have their gaps in the same places, with the lone lines among them."""
    start = earliest = 0
    while start < len(levels):
        end = _end_of_run(levels, start) if _is_parted(levels[start]) else start
        parted = [level for level in levels[start:end] if len(level) > 1]
        if len(parted) > 1:
            first_gap = max(parted, key=len)[0].right
            while start > earliest and _heads_columns(levels[start - 1], levels[start], first_gap):
                start -= 1
            while end < len(levels) and _is_wrapped_text(levels[end], levels[end - 1], parted[-1]):
                end += 1
            yield levels[start:end]
            earliest = end
        start = max(end, start + 1)


def _is_parted(level: Level) -> bool:
    """The spaces of justified prose are wide, but all alike and between words."""
    if len(level) < 2:
        return False
    return not _has_no_wide_gap(level) or not is_prose(" ".join(piece.text for piece in level))


def _end_of_run(levels: Sequence[Level], start: int) -> int:
    """Just after its last line that has several pieces.

    After a blank line or a heading another table may begin, so there the columns must fit closely.
    """
    end, parted = start + 1, [gaps_of(levels[start])]
    fullest, pitch, is_after_a_break = parted[0], _WIDEST_ROW_GAP, False
    for at in range(start + 1, len(levels)):
        level, gaps = levels[at], gaps_of(levels[at])
        distance = (level[0].middle - levels[at - 1][0].middle) / level[0].height
        is_after_a_break |= distance > max(_NEXT_LINE, 1.3 * pitch)
        pitch = min(pitch, max(distance, 1))
        if distance > _WIDEST_ROW_GAP:
            break
        if gaps and is_after_a_break and len(parted) >= FEWEST_ROWS and not _fits(level, fullest):
            break
        if gaps and any(_are_aligned(gaps, earlier) for earlier in parted[-FEWEST_ROWS:]):
            end, fullest, is_after_a_break = at + 1, max(gaps, fullest, key=len), False
            parted.append(gaps)
            continue
        has_trailed_off = at - end >= _MOST_LONE_LINES and distance > _NEXT_LINE
        if has_trailed_off or _covers_most(level, fullest):
            break
    return end


def _fits(level: Level, gaps: Sequence[Gap]) -> bool:
    """Whether it neither has further columns, nor runs across those that there are."""
    unknown = sum(not any(map(own.overlaps, gaps)) for own in gaps_of(level))
    crossing = sum(_covers(piece, gap) for piece in level for gap in gaps)
    return unknown + crossing <= len(gaps) // 4 and len(level) <= len(gaps) + 2


def _covers(piece: Piece, gap: Gap) -> bool:
    return piece.left < gap.before.right and piece.right > gap.after.left


def _are_aligned(gaps: Sequence[Gap], others: Sequence[Gap]) -> bool:
    fewer, more = sorted([gaps, others], key=len)
    return 2 * sum(any(map(gap.overlaps, more)) for gap in fewer) > len(fewer)


def _covers_most(level: Level, gaps: Sequence[Gap]) -> bool:
    """Whether its text runs across the columns, from the first on, as a caption or a note does."""
    covered = sum(_covers(piece, gap) for piece in level for gap in gaps)
    return 2 * covered >= len(gaps) and level[0].left < gaps[0].before.right


def _heads_columns(level: Level, below: Level, end_of_labels: float) -> bool:
    is_near = below[0].middle - level[0].middle < _NEXT_LINE * level[0].height
    return is_near and level[0].left > end_of_labels and not is_prose(level[0].text)


def _is_wrapped_text(level: Level, above: Level, last_row: Level) -> bool:
    """Whether it goes on with a cell of the last row."""
    piece = level[0]
    is_near = piece.middle - above[0].middle < _NEXT_LINE * piece.height
    is_under = sum(each.left < piece.right and piece.left < each.right for each in last_row) == 1
    return is_near and is_under and (piece.text[0].islower() or piece.left > last_row[0].right)
