"""Lays out one page of a PDF: its lines, its tables, and marks for what is only drawn."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from stackroom.readers.inline import tick
from stackroom.readers.layout.continuing import with_continuation
from stackroom.readers.layout.pieces import Box, Piece, clusters_of
from stackroom.readers.layout.regions import Table, in_order, tables_among
from stackroom.readers.pdf.additions import Additions, Field, Region
from stackroom.readers.pdf.characters import Characters
from stackroom.readers.pdf.ink import Ink, ink_on
from stackroom.readers.pdf.parts import Drawing, Line, Part, Picture

# In points. What is smaller is taken for a logo or an ornament.
_LEAST_SIDE, _LEAST_AREA = 36, 12_000
_LARGEST_ICON = 20
_MOST_SHAPES_IN_A_TABLE = 2
_PICTURE_SEAM = 1.0  # a picture may be stored in strips
# What has this share of its area covered by text is only the background of that text.
_COVERED_BY_TEXT = 0.12
_LONGEST_STAMP = 200  # characters that a scan may have as text of its own
_MOST_MARKS = 100
_LONGEST_HEADING = 120
_COMMON_WORD = re.compile(
    r"\b[A-Za-z]?[a-z]*[aeiou][a-z]*\b|\b[A-Z]*[AEIOU][A-Z]*(?= )|\d[\d.,/]+(?= )"
)


def parts_of(page: Any, added: Additions, above: Table | None, wants_type: bool) -> list[Part]:
    """In the order of reading. `above` is a table that may go on from the page before."""
    characters = Characters(page.get_textpage())
    ink = ink_on(page, characters.upright)

    def box_of(region: Region) -> Box:
        return Box(*characters.upright.on_rect(*region))

    drawn_pieces = characters.pieces(ink.rules, list(map(box_of, added.struck)))
    pieces = _legible(drawn_pieces, characters)
    is_scan = len(pieces) < len(drawn_pieces) or _is_scan(page, pieces, ink)
    sheet = box_of(page.get_bbox())
    figures = {} if is_scan else dict(_figures(ink, pieces, characters))
    figures = {box: figure for box, figure in figures.items() if sheet.holds(box)}
    fields = {box_of(each.region): each for each in added.fields}
    for box, is_ticked in ink.ticks(list(map(box_of, added.laid_over))):
        if not any(map(box.touches, [*figures, *fields])) and not any(map(box.holds, pieces)):
            fields[box] = Field((), tick(is_ticked), "")
    unplaced = [each.alone for box, each in sorted(fields.items()) if not _put(pieces, box, each)]

    labels = {piece for box in figures for piece in pieces if box.holds(piece)}
    free = [piece for piece in pieces if piece not in labels] if labels else pieces
    tables = tables_among(free, ink.rules)
    tables = with_continuation(tables, free, above) if above and free else tables
    tables = [table for table in tables if not _is_a_diagram(table, figures, ink)]
    placed: list[tuple[float, Part]] = [(_line_below(box, pieces), figures[box]) for box in figures]
    for part in in_order(pieces, tables):
        if isinstance(part, Table):
            line = min(piece.line for piece in part.pieces)
            placed.append((line, part))
            if _has_drawn_marks(part, ink):
                placed.append((line, Drawing("marks or icons that are drawn in the table above")))
        else:
            may_be_a_heading = wants_type and part[0] not in labels
            placed.append((part[0].line, _line_of(part, characters, may_be_a_heading)))
    parts = [part for _, part in sorted(placed, key=lambda each: each[0])]
    parts += map(Line, dict.fromkeys(filter(None, [*unplaced, *added.comments])))
    return [*parts, Picture()] if is_scan else parts


def _line_of(pieces: Sequence[Piece], characters: Characters, wants_type: bool) -> Line:
    text = " ".join(piece.text for piece in pieces)
    if not wants_type:
        return Line(text)
    longest = max(pieces, key=lambda piece: len(piece.text))
    is_bold = len(text) <= _LONGEST_HEADING and all(map(characters.is_bold, pieces))
    return Line(text, round(longest.height, 1), is_bold)


def _legible(pieces: Sequence[Piece], characters: Characters) -> list[Piece]:
    """Without the text of fonts that have no map to characters, unless that reads as words anyway.

    Old programs use such fonts with the usual codes, and formulae use them for a few signs.
    """
    unmapped = set(characters.without_a_map())
    text = " ".join(piece.text for piece in unmapped if len(piece.text) > 3)
    in_words = sum(map(len, _COMMON_WORD.findall(text)))
    if len(text) < 20 or in_words > 0.3 * len(text):
        return list(pieces)
    return [piece for piece in pieces if piece not in unmapped]


def _is_scan(page: Any, pieces: Sequence[Piece], ink: Ink) -> bool:
    """Without any text, whatever is drawn may be writing. With a little, a picture must fill it."""
    if not pieces:
        return bool(ink.pictures or ink.shapes or ink.fills or ink.rules.across)
    if sum(len(piece.text) for piece in pieces) >= _LONGEST_STAMP:
        return False
    area = sum(picture.width * picture.height for picture in ink.pictures)
    return bool(area > page.get_width() * page.get_height() / 2)


def _figures(
    ink: Ink, pieces: Sequence[Piece], characters: Characters
) -> Iterator[tuple[Box, Picture | Drawing]]:
    """The large pictures and drawings that are not just behind text."""
    pictures = clusters_of(ink.pictures, _PICTURE_SEAM)
    for boxes, is_picture in ((pictures, True), (ink.drawings(), False)):
        for box in boxes:
            area = box.width * box.height
            if min(box.width, box.height) < _LEAST_SIDE or area < _LEAST_AREA:
                continue
            covered = sum((p.right - p.left) * p.height for p in pieces if box.holds(p))
            if covered < _COVERED_BY_TEXT * area:
                # The turn is its own inverse.
                yield box, Picture(characters.upright.on_rect(*box)) if is_picture else Drawing()


def _is_a_diagram(table: Table, figures: Iterable[Box], ink: Ink) -> bool:
    """Whether its cells are only the labels around a chart, or among curves and arrows."""
    area = table.box.width * table.box.height
    if any(table.box.holds(box) and box.width * box.height > area / 3 for box in figures):
        return True
    large = (shape for shape in ink.shapes if min(shape.width, shape.height) > _LARGEST_ICON)
    return sum(map(table.box.holds, large)) > max(_MOST_SHAPES_IN_A_TABLE, len(table.cells) / 3)


def _has_drawn_marks(table: Table, ink: Ink) -> bool:
    """Such as ticks with no box around them, without which their cells would pass for empty."""
    small = (each for each in (*ink.shapes, *ink.pictures) if each.width <= _LARGEST_ICON)
    marks = [mark for mark in small if table.box.holds(mark)]
    return any(not any(map(mark.touches, table.pieces)) for mark in marks[:_MOST_MARKS])


def _put(pieces: list[Piece], box: Box, field: Field) -> bool:
    """Puts a field among the words that are level with it, and says whether there are any."""
    level = [at for at, each in enumerate(pieces) if box.top <= each.middle <= box.bottom]
    if not level:
        return _put_after_its_label(pieces, box, field)

    def distance(at: int) -> float:
        return max(pieces[at].left - box.right, box.left - pieces[at].right)

    nearest = min(level, key=distance)
    neighbour = pieces[nearest]
    piece = Piece(
        box.left, neighbour.top, box.right, neighbour.bottom, field.in_place, neighbour.line
    )
    pieces.insert(nearest + (neighbour.left < box.left), piece)
    return True


def _put_after_its_label(pieces: list[Piece], box: Box, field: Field) -> bool:
    """For a field whose label is printed just above it."""
    for at, label in enumerate(pieces):
        is_above = 0 <= box.top - label.middle < 2 * label.height
        if is_above and label.left < box.right and box.left < label.right and field.alone:
            pieces.insert(at + 1, label._replace(left=label.right, text=field.in_place))
            return True
    return False


def _line_below(box: Box, pieces: Sequence[Piece]) -> float:
    """The number of the line that is read after a figure's top."""
    below = [p for p in pieces if p.top >= box.top and p.left < box.right and box.left < p.right]
    return min(below, key=lambda piece: piece.top).line if below else float("inf")
