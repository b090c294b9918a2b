"""Puts a table's lines together into rows, so that wrapped text stays in its cell."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, starmap, zip_longest
from statistics import median

from stackroom.readers.layout.pieces import Box, Level, Piece, Rules, is_figure, is_year, text_of

Cells = list[list[str]]

_UNFINISHED = re.compile(r"([,/&\x02\ufffe\xad]|\w-|\b(and|or|of|for|to|in|the|with|from|by))$")
_MOST_HEADER_LINES = 9
_FEWEST_RULED_ROWS = 4
_MOST_CAPITALS_IN_A_SPAN = 3  # lines that start with one; more are the labels of single rows
# Distances, in heights of a line.
_INTERLEAVED = 0.7  # between the middles of lines whose cells are centred beside each other
_CLOSER = 0.12  # by which the lines of a cell are closer together than rows are
_WIDEST_LEADING = 1.5
_OVERHANG = 0.3  # by which a piece may reach into the next column without spanning it


@dataclass
class _Line:
    """One level of the table, with its text sorted into columns."""

    cells: dict[int, Piece]
    spanning: set[int]  # the columns whose text reaches on into the next
    middle: float
    height: float
    rules_above: Sequence[Box] = ()  # between it and the line before
    depth: float = 0  # from its middle to that of the last line that was joined to it

    def distance_from(self, above: "_Line") -> float:
        return self.middle - above.middle - above.depth

    @property
    def figures(self) -> set[int]:
        """The columns in which it has one. The first column holds labels, whatever they are."""
        return {at for at, piece in self.cells.items() if at and is_figure(piece.text)}

    def has_data(self) -> bool:
        """A year may head a column."""
        texts = [self.cells[at].text for at in self.figures]
        return any(not is_year(text) for text in texts)


_Row = list[_Line]


def cells_of(levels: Sequence[Level], edges: Sequence[float], rules: Rules) -> Cells:
    """The lines of a cell's text are parted by line feeds."""
    lines = [_line_of(level, edges, rules) for level in levels]
    for above, line in pairwise(lines):
        between = (rule for rule in rules.across if above.middle < rule.top < line.middle)
        line.rules_above = list(between)
    lines = _with_interleaved_joined(lines)
    bands = _split(lines, [bool(line.rules_above) for line in lines])
    is_grid = bool(rules.down) and len(bands) >= _FEWEST_RULED_ROWS
    header_lines = _header_length(lines, edges)
    rows = list(_header_rows(lines[:header_lines], is_grid))
    header_rows = len(rows)
    body = lines[header_lines:]
    pitch, ends_with_figures = _usual_pitch(body), _rows_end_with_figures(body)
    body_bands = _split(body, [bool(line.rules_above) for line in body])
    is_ruled = len(body_bands) >= _FEWEST_RULED_ROWS - 1 or (bool(rules.down) and len(bands) > 2)
    for band in body_bands:
        if is_ruled and _is_one_row(band, is_grid):
            rows += _split(band, [False, *starmap(_opens_a_row, pairwise(band))])
        else:
            rows += _unruled_rows(band, pitch, ends_with_figures)
    cells = [[_text_in(row, column) for column in range(len(edges) + 1)] for row in rows]
    if is_grid:
        _merge_spans(cells, rows, edges, header_rows)
    return cells


def _line_of(level: Level, edges: Sequence[float], rules: Rules) -> _Line:
    longest = max(level, key=lambda piece: len(piece.text))
    by_column: dict[int, Level] = defaultdict(list)
    spanning = set()
    for piece in level:
        first, last = _columns_under(piece, edges, rules)
        may_be_data = last > first and any(is_figure(each.text) for each in level)
        parts = _figures_run_together(piece, last - first + 1) if may_be_data else [piece]
        for column, part in enumerate(parts, first):
            by_column[column].append(part)
        if last > first and len(parts) == 1:
            spanning.add(first)
    cells = {
        column: Piece(*Box.around(pieces), text_of(pieces)) for column, pieces in by_column.items()
    }
    return _Line(cells, spanning, longest.middle, longest.height)


def _figures_run_together(piece: Piece, columns: int) -> list[Piece]:
    """A piece that lies across several columns, cut so that each of its last figures has one."""
    start, *figures = piece.text.rsplit(" ", columns - 1)
    are_figures = all(is_figure(each) and not is_year(each) and each[-1] != "," for each in figures)
    if not are_figures or len(figures) < columns - 1:
        return [piece]
    return [piece._replace(text=text) for text in (start, *figures)]


def _with_interleaved_joined(lines: Sequence[_Line]) -> list[_Line]:
    """Beside a cell of two lines, a centred cell of one lies half a line lower."""
    joined = [lines[0]]
    for line, below in zip_longest(lines[1:], lines[2:]):
        above = joined[-1]
        is_close = line.distance_from(above) < _INTERLEAVED * line.height
        if below and below.figures and above.figures and not line.figures:  # it goes to the nearer
            is_close &= line.distance_from(above) < below.distance_from(line)
        if not is_close or line.rules_above or above.spanning or (line.figures & above.figures):
            joined.append(line)
            continue
        for column, piece in line.cells.items():
            earlier = above.cells.get(column)
            above.cells[column] = earlier.joined_to(piece, "\n") if earlier else piece
        above.spanning, above.depth = line.spanning, line.middle - above.middle
    return joined


def _columns_under(piece: Piece, edges: Sequence[float], rules: Rules) -> tuple[int, int]:
    """The first and the last. In a grid, a cell reaches from one rule to the next."""
    overhang = min(_OVERHANG * piece.height, (piece.right - piece.left) / 2)
    first = bisect_right(edges, piece.left + overhang)
    last = bisect_right(edges, piece.right - overhang)

    def is_open(edge: float) -> bool:
        """Whether a rule stands at this edge, but not on this line."""
        rules_there = [rule for rule in rules.down if abs(rule.left - edge) <= piece.height / 3]
        is_beside = (rule.top <= piece.middle <= rule.bottom for rule in rules_there)
        return bool(rules_there) and not any(is_beside)

    if rules.down and not is_figure(piece.text):
        while first > 1 and is_open(edges[first - 1]):
            first -= 1
        while first > 0 and last < len(edges) and is_open(edges[last]):
            last += 1
    return first, last


def _split(lines: Sequence[_Line], starts: Sequence[bool]) -> list[_Row]:
    parts: list[_Row] = []
    for line, is_a_start in zip(lines, starts, strict=True):
        if is_a_start or not parts:
            parts.append([])
        parts[-1].append(line)
    return parts


def _header_length(lines: Sequence[_Line], edges: Sequence[float]) -> int:
    """The lines above the first rule that follows headings side by side, or above the data."""
    top = lines[: _MOST_HEADER_LINES + 1]
    ruled_off = (
        at
        for at, line in enumerate(top)
        if any(rule.left < edges[0] < rule.right for rule in line.rules_above)
        and any(len(each.cells) > 1 for each in top[:at])
    )
    first_data = next((at for at, line in enumerate(top) if line.has_data() and 0 in line.cells), 0)
    while first_data and set(top[first_data - 1].cells) == {0}:  # the name of a group of rows
        first_data -= 1
    for length, most_labelled in ((next(ruled_off, 0), 3), (first_data, 2)):
        labelled = [line for line in top[:length] if 0 in line.cells and len(line.cells) > 1]
        if length and len(labelled) <= most_labelled and sum(map(_Line.has_data, labelled)) < 2:
            return length
    return 0


def _header_rows(lines: Sequence[_Line], is_grid: bool) -> Iterator[_Row]:
    """A heading over several columns is a row of its own, above the headings of those."""
    starts = [False]
    for above, line in pairwise(lines):
        ends_a_span = any(at + 1 in line.cells for at in above.spanning)
        starts.append(bool(line.rules_above) or ends_a_span)
    rows = _split(lines, starts[: len(lines)])
    if not is_grid:
        _keep_wrapped_headings_whole(rows)
    return (row for row in rows if any(line.cells for line in row))


def _keep_wrapped_headings_whole(rows: list[_Row]) -> None:
    """Moves a heading's first lines down, if they only reach up beside one that spans columns."""
    for row, next_row in pairwise(rows):
        spanning = set().union(*(line.spanning for line in row))
        for line in reversed(row):
            for column in line.cells.keys() - spanning:
                piece = line.cells[column]
                below = next_row[0].rules_above
                is_underlined = any(rule.left <= piece.left <= rule.right for rule in below)
                if not is_underlined and any(column in each.cells for each in next_row):
                    moved = _Line({column: line.cells.pop(column)}, set(), line.middle, line.height)
                    moved.rules_above = below
                    next_row.insert(0, moved)


def _usual_pitch(lines: Sequence[_Line]) -> float:
    """The distance from a line to the next, where that surely begins a row."""
    fullest = max((len(line.cells) for line in lines), default=0)
    pitches = [
        line.distance_from(above)
        for above, line in pairwise(lines)
        if 0 in line.cells and (line.figures or len(line.cells) == fullest)
    ]
    return median(pitches) if pitches else 0


def _is_one_row(band: _Row, is_grid: bool) -> bool:
    """Whether all that lies between two rules belongs together. Figures seldom wrap."""
    with_figures = [line for line in band if line.figures]
    if len(with_figures) > 1:
        columns = set().union(*(line.cells for line in band))
        stacked = with_figures[0].figures & with_figures[1].figures
        is_labelled = all(0 in line.cells for line in with_figures[:2])
        return not stacked or (not is_labelled and 2 * len(stacked) < len(columns))
    return is_grid or not with_figures or len(band) < 3


def _opens_a_row(above: _Line, line: _Line) -> bool:
    """Between two rules, only a blank line does, with new text below it in most columns."""
    is_after_a_gap = line.distance_from(above) > _WIDEST_LEADING * line.height
    starts = sum(piece.text[0].isupper() for piece in line.cells.values())
    return is_after_a_gap and 0 in line.cells and starts == len(line.cells) > 2


def _rows_end_with_figures(lines: Sequence[_Line]) -> bool:
    """Whether amounts stand on the last line of their row, as some banks print them."""
    late = early = 0
    for above, line, below in zip_longest(lines[:-1], lines[1:], lines[2:]):
        if 0 not in line.cells:
            late += 0 in above.cells and not above.figures
            early += bool(above.figures) and not line.figures and (not below or 0 in below.cells)
    return late > early


def _unruled_rows(lines: Sequence[_Line], pitch: float, ends_with_figures: bool) -> list[_Row]:
    rows = [[lines[0]]]
    for line in lines[1:]:
        is_closed = ends_with_figures and rows[-1][-1].figures
        if not is_closed and _goes_on(rows[-1], line, pitch):
            rows[-1].append(line)
        else:
            rows.append([line])
    return rows


def _goes_on(row: _Row, line: _Line, pitch: float) -> bool:
    """Whether the line belongs to the row above it."""
    above = row[-1]
    distance = line.distance_from(above)
    if line.figures and any(each.figures for each in row):
        return False
    if distance > max(_WIDEST_LEADING * line.height, pitch + _CLOSER * line.height):
        return False
    if 0 not in line.cells:
        return True
    if distance < pitch - _CLOSER * line.height and (not line.figures or len(above.cells) == 1):
        return True
    label, label_above = line.cells[0].text, _text_in(row, 0)
    labels = (each.cells[0].text for each in row if 0 in each.cells)
    if label_above.endswith(":") or not next(labels, "a")[0].isupper():
        return False
    return label.lstrip("(")[:1].islower() or bool(_UNFINISHED.search(label_above))


def _text_in(row: _Row, column: int) -> str:
    return "\n".join(line.cells[column].text for line in row if column in line.cells)


def _merge_spans(cells: Cells, rows: Sequence[_Row], edges: Sequence[float], header: int) -> None:
    """Where a rule stops short of a column, that cell spans rows. Each of them gets its text."""
    for column in range(len(edges) + 1):
        pieces = [line.cells[column] for row in rows for line in row if column in line.cells]
        centre = median((piece.left + piece.right) / 2 for piece in pieces) if pieces else 0
        number, numbers = 0, []  # of the cell that each row lies in
        for row in rows:
            rules = row[0].rules_above
            number += not rules or any(rule.left <= centre <= rule.right for rule in rules)
            numbers.append(number)
        for _, group in groupby(range(len(rows)), numbers.__getitem__):
            span = list(group)
            texts = list(filter(None, (cells[at][column] for at in span)))
            capitals = sum(not text[0].islower() for text in texts)
            has_own_texts = capitals > min(max(0.8 * len(span), 1), _MOST_CAPITALS_IN_A_SPAN)
            if len(span) > 1 and not has_own_texts and sum(map(is_figure, texts)) < 2:
                for at in span:
                    cells[at][column] = "\n".join(texts) if at == span[0] or at >= header else ""
