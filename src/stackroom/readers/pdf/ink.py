"""Sorts what is drawn on a PDF's page into rules, pictures, drawings and boxes to tick."""

import ctypes
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, pairwise, repeat
from typing import Any

from pypdfium2 import PdfMatrix, raw

from stackroom.readers.layout.pieces import Box, Rules, clusters_of
from stackroom.readers.pdf.calls import Outputs, quick

# Lengths in points.
_THICKEST_RULE = 3.0
_STRAIGHT = 0.5  # by which a rule may be askew
_SMALLEST_TICK_BOX, _LARGEST_TICK_BOX = 5.0, 18.0
_GAP_WITHIN_A_DRAWING = 12.0
_SLANT = 0.02
_SHORTEST_RULE = 6.0
_MOSTLY_STRAIGHT = 0.8  # of the outline of a frame with round corners
_MOST_SEGMENTS = 2000  # of a grid that is drawn as one path
_SEGMENTS_OF_A_CORNER, _SEGMENTS_OF_A_FRAME = 3, 24
_DEEPEST_FORM = 8
_MOST_TICK_BOXES = 500
_SURELY_A_DRAWING = 6  # shapes in a row
_FEWEST_BARS = 3
_WHITE = 250

_Point = tuple[float, float]
_IS_DRAWN = dict.fromkeys(
    [raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM], True
)
_object_at = quick(raw.FPDFPage_GetObject)
_inner_object_at = quick(raw.FPDFFormObj_GetObject)
_count_inner_objects = quick(raw.FPDFFormObj_CountObjects)
_kind_of = quick(raw.FPDFPageObj_GetType)
_get_bounds = quick(raw.FPDFPageObj_GetBounds)
_get_matrix = quick(raw.FPDFPageObj_GetMatrix)
_get_draw_mode = quick(raw.FPDFPath_GetDrawMode)
_get_fill_colour = quick(raw.FPDFPageObj_GetFillColor)
_count_segments = quick(raw.FPDFPath_CountSegments)
_segment_at = quick(raw.FPDFPath_GetPathSegment)
_kind_of_segment = quick(raw.FPDFPathSegment_GetType)
_get_point = quick(raw.FPDFPathSegment_GetPoint)


@dataclass
class Ink:
    rules: Rules = field(default_factory=Rules)
    pictures: list[Box] = field(default_factory=list)
    shapes: list[Box] = field(default_factory=list)  # curves and slanted lines
    fills: list[Box] = field(default_factory=list)  # rectangles of some colour
    specks: list[Box] = field(default_factory=list)  # too small for a rule
    tick_boxes: list[Box] = field(default_factory=list)
    solid_boxes: list[Box] = field(default_factory=list)  # of that size, but full of colour

    def drawings(self) -> list[Box]:
        parts = [*self.shapes, *_bars_among(self.fills)]
        return clusters_of(parts, _GAP_WITHIN_A_DRAWING)

    def ticks(self, laid_over: Sequence[Box]) -> Iterator[tuple[Box, bool]]:
        """Each box, and whether anything is drawn in it, or is among what is `laid_over` the page.

        One on a curve is a point of a chart. One that is full of colour is a chart's key, unless
        there are empty ones like it.
        """
        ticks, full = {}, list(self.solid_boxes)
        for box in self.tick_boxes[:_MOST_TICK_BOXES]:
            shapes = [shape for shape in self.shapes if shape.touches(box)]
            others = filter(box.holds, (*self.fills, *self.pictures, *self.specks, *laid_over))
            marks = [each for each in (*shapes, *others) if each.width < 2 * box.width]
            if any(fill in self.fills and fill.width > 0.8 * box.width for fill in marks):
                full.append(box)
            elif all(shape in marks for shape in shapes):
                ticks[box] = any(map(box.holds, marks))
        widths = {round(box.width) for box, is_ticked in ticks.items() if not is_ticked}
        yield from ticks.items()
        yield from ((box, True) for box in full if round(box.width) in widths)


def ink_on(page: Any, upright: PdfMatrix) -> Ink:
    """`upright` turns the page's own places into those in which its text runs to the right."""
    sorter = _Sorter()
    address = ctypes.cast(page.raw, ctypes.c_void_p).value
    count = raw.FPDFPage_CountObjects(page)
    sorter.add(list(map(_object_at, repeat(address), range(count))), upright, depth=0)
    across = _joined([box for box in sorter.strokes if box.right - box.left > _THICKEST_RULE])
    down = _joined(
        [_mirrored(box) for box in sorter.strokes if box.bottom - box.top > _THICKEST_RULE]
    )
    if sorter.ink.tick_boxes:
        sorter.ink.specks = [
            box for box in sorter.strokes if max(box.width, box.height) < _SHORTEST_RULE
        ]
    sorter.ink.rules = Rules(across, list(map(_mirrored, down)))
    return sorter.ink


class _Sorter:
    """It asks PDFium as little as it can, since a figure may have thousands of paths."""

    def __init__(self) -> None:
        self.ink = Ink()
        self.strokes: list[Box] = []  # of which the rules are made
        self._shapes_in_a_row = 0
        self._lengths, self._numbers = Outputs(ctypes.c_float), Outputs(ctypes.c_int)

    def add(self, objects: Sequence[int], matrix: PdfMatrix, depth: int) -> None:
        """Also the objects within the groups that PDF calls forms."""
        kinds = list(map(_kind_of, objects))
        is_drawn = list(map(_IS_DRAWN.get, kinds))
        drawn = list(compress(objects, is_drawn))
        for each, kind, box in zip(
            drawn, compress(kinds, is_drawn), _bounds_of(drawn, matrix), strict=True
        ):
            left, top, right, bottom = box
            if kind == raw.FPDF_PAGEOBJ_FORM:
                count = _count_inner_objects(each) if depth < _DEEPEST_FORM else 0
                inner = list(map(_inner_object_at, repeat(each), range(count)))
                self.add(inner, self._matrix_of(each).multiply(matrix), depth + 1)
            elif kind == raw.FPDF_PAGEOBJ_PATH and self._is_part_of_the_drawing(box):
                continue
            elif right - left <= _THICKEST_RULE or bottom - top <= _THICKEST_RULE:
                self.strokes.append(box)
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                self.ink.pictures.append(box)
            else:
                self._add_path(each, matrix, box)

    def _is_part_of_the_drawing(self, box: Box) -> bool:
        """After many shapes in a row, so is whatever comes next and lies close to them."""
        if self._shapes_in_a_row < _SURELY_A_DRAWING:
            return False
        left, top, right, bottom = self.ink.shapes[-1]
        if left <= box.left and top <= box.top and box.right <= right and box.bottom <= bottom:
            return True
        if not self.ink.shapes[-1].touches(box, _GAP_WITHIN_A_DRAWING):
            return False
        self.ink.shapes[-1] = Box.around([self.ink.shapes[-1], box])
        return True

    def _matrix_of(self, drawn: int) -> PdfMatrix:
        _get_matrix(drawn, self._lengths.first_four[0])
        return PdfMatrix(*self._lengths.values[:])

    def _add_shape(self, box: Box) -> None:
        self.ink.shapes.append(box)
        self._shapes_in_a_row += 1

    def _add_path(self, path: int, matrix: PdfMatrix, box: Box) -> None:
        _get_draw_mode(path, *self._numbers.first_four[:2])
        is_filled, is_stroked = self._numbers.values[:2]
        is_a_box = (
            is_stroked and _is_a_small_square(box) and (not is_filled or self._is_white(path))
        )
        outlines = self._outlines(path, matrix, may_be_round=is_a_box)
        if not outlines:
            self._add_shape(box)
            return
        is_coloured = is_filled and not self._is_white(path)
        if not is_coloured and not is_stroked:
            return
        if is_a_box and len(outlines) == 1 and _is_closed(outlines[0]):
            self.ink.tick_boxes.append(box)
            self._shapes_in_a_row = 0
            return
        sides = [_between(*ends) for outline in outlines for ends in pairwise(outline)]
        straight = [side for side in sides if min(side.width, side.height) <= _STRAIGHT]
        if _length(straight) < _MOSTLY_STRAIGHT * _length(sides):
            self._add_shape(box)
            return
        self._shapes_in_a_row = 0
        parts = [Box.around((x, y, x, y) for x, y in outline) for outline in outlines]
        thick = [part for part in parts if min(part.width, part.height) > _THICKEST_RULE]
        if is_stroked and is_coloured and _is_a_small_square(box):
            self.ink.solid_boxes.append(box)
        self.ink.fills += thick if is_coloured else []
        self.strokes += straight if is_stroked else [part for part in parts if part not in thick]

    def _is_white(self, path: int) -> bool:
        is_known = _get_fill_colour(path, *self._numbers.first_four)
        *colours, opacity = self._numbers.values[:4]
        return bool(is_known) and (min(colours) >= _WHITE or not opacity)

    def _outlines(self, path: int, matrix: PdfMatrix, may_be_round: bool) -> list[list[_Point]]:
        """The corners of each part of a path. There are none if it is plainly no rule or frame."""
        outlines: list[list[_Point]] = []
        segments, curved = _count_segments(path), 0  # the latter counts those in a row
        if not _SEGMENTS_OF_A_CORNER <= segments <= _MOST_SEGMENTS:
            return []
        places, values = self._lengths.first_four[:2], self._lengths.values
        for segment in map(_segment_at, repeat(path), range(segments)):
            kind = _kind_of_segment(segment)
            _get_point(segment, *places)
            x, y = values[:2]
            curved = curved + 1 if kind == raw.FPDF_SEGMENT_BEZIERTO else 0
            if kind == raw.FPDF_SEGMENT_MOVETO or not outlines:
                outlines.append([(x, y)])
                continue
            across, down = abs(x - outlines[-1][-1][0]), abs(y - outlines[-1][-1][1])
            is_slanted = not curved and min(across, down) > _SLANT * max(across, down)
            is_round = curved > _SEGMENTS_OF_A_CORNER and not may_be_round
            if is_slanted or is_round or len(outlines[-1]) > _SEGMENTS_OF_A_FRAME:
                return []
            outlines[-1].append((x, y))
        own = self._matrix_of(path).multiply(matrix)
        return [[own.on_point(x, y) for x, y in outline] for outline in outlines]


def _bounds_of(objects: Sequence[int], matrix: PdfMatrix) -> list[Box]:
    found = (ctypes.c_float * (4 * len(objects)))()
    start, size = ctypes.addressof(found), ctypes.sizeof(ctypes.c_float)
    places = (
        range(start + side * size, start + ctypes.sizeof(found), 4 * size) for side in range(4)
    )
    deque(map(_get_bounds, objects, *places), maxlen=0)
    sides = zip(found[::4], found[1::4], found[2::4], found[3::4], strict=True)
    a, b, c, d, e, f = matrix.get()
    if b or c or a < 0 or d > 0:
        return [Box(*matrix.on_rect(*each)) for each in sides]
    # The usual case, and a quicker one.
    return [
        Box(a * left + e, d * top + f, a * right + e, d * bottom + f)
        for left, bottom, right, top in sides
    ]


def _is_a_small_square(box: Box) -> bool:
    shorter, longer = sorted([box.right - box.left, box.bottom - box.top])
    return shorter >= _SMALLEST_TICK_BOX and longer <= min(_LARGEST_TICK_BOX, 1.15 * shorter)


def _is_closed(outline: Sequence[_Point]) -> bool:
    return len(outline) > 4 and math.dist(outline[0], outline[-1]) <= _STRAIGHT


def _between(start: _Point, end: _Point) -> Box:
    (x, y), (other_x, other_y) = start, end
    return Box(min(x, other_x), min(y, other_y), max(x, other_x), max(y, other_y))


def _length(sides: Sequence[Box]) -> float:
    return sum(side.width + side.height for side in sides)


def _mirrored(box: Box) -> Box:
    """Makes a rule across of one that runs down, and the other way round."""
    return Box(box.top, box.left, box.bottom, box.right)


def _joined(strokes: Sequence[Box]) -> list[Box]:
    """The rules across. Many programs draw one in a stroke for each cell."""
    by_height = defaultdict(list)
    for stroke in strokes:
        by_height[round((stroke.top + stroke.bottom) / 2)].append(stroke)
    rules: list[Box] = []
    for height, level in by_height.items():
        for left, _, right, _ in sorted(level):
            if rules and rules[-1].top == height and left <= rules[-1].right + _THICKEST_RULE:
                left, right = rules[-1].left, max(right, rules.pop().right)
            rules.append(Box(left, height, right, height))
    return [rule for rule in rules if rule.right - rule.left >= _SHORTEST_RULE]


def _bars_among(fills: Sequence[Box]) -> Iterator[Box]:
    """The area of each group of bars: of one thickness and base, but of several lengths."""
    yield from _lying_bars(fills)
    upside_down = (Box(-fill.bottom, fill.left, -fill.top, fill.right) for fill in fills)
    for bars in _lying_bars(upside_down):
        yield Box(bars.top, -bars.right, bars.bottom, -bars.left)


def _lying_bars(fills: Iterable[Box]) -> Iterator[Box]:
    """Parts that follow each other make one bar. So do the shaded cells of a table's row."""
    by_height, by_base = defaultdict(list), defaultdict(list)
    for fill in fills:
        by_height[round(fill.top), round(fill.bottom)].append(fill)
    for bar in (bar for row in by_height.values() for bar in clusters_of(row, _THICKEST_RULE)):
        by_base[round(bar.left), round(bar.height)].append(bar)
    for bars in by_base.values():
        if len({round(bar.width) for bar in bars}) >= max(_FEWEST_BARS, len(bars) / 2):
            yield Box.around(bars)
