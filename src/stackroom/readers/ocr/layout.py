"""Puts recognised lines in order: columns of prose one after another, and all else by rows."""

from collections.abc import Sequence

from stackroom.readers.pdf.rows import Fragment, level_rows, row_text

_FEWEST_LINES_IN_A_COLUMN = 4


def in_reading_order(fragments: Sequence[Fragment]) -> list[str]:
    gutter = _gutter(fragments)
    if gutter is None:
        return [row_text(row) for row in level_rows(fragments)]

    # A line that crosses the gutter, such as a title, ends the columns above it.
    lines: list[str] = []
    left: list[Fragment] = []
    right: list[Fragment] = []
    for fragment in sorted(fragments, key=lambda each: -each.middle):
        if _crosses(fragment, gutter):
            lines += [*in_reading_order(left), *in_reading_order(right), fragment.text]
            left, right = [], []
        else:
            (left if fragment.left + fragment.right < 2 * gutter else right).append(fragment)
    return [*lines, *in_reading_order(left), *in_reading_order(right)]


def _gutter(fragments: Sequence[Fragment]) -> float | None:
    """Where a column of prose starts that has another on its left, if there is one."""
    prose = [each for each in fragments if each.is_prose()]
    best, fewest_crossing = None, len(fragments) / 3
    for start in sorted({each.left for each in prose}):
        clear = [each for each in fragments if not _crosses(each, start)]
        left = [each for each in clear if each.left + each.right < 2 * start]
        right = [each for each in clear if each.left + each.right >= 2 * start]
        crossing = len(fragments) - len(clear)
        if crossing < fewest_crossing and _is_column(left) and _is_column(right):
            best, fewest_crossing = start, crossing
    return best


def _crosses(fragment: Fragment, gutter: float) -> bool:
    """The boxes are drawn with a margin, so those of two columns may overlap a little."""
    return fragment.left + fragment.height < gutter < fragment.right - fragment.height


def _is_column(fragments: Sequence[Fragment]) -> bool:
    prose = sum(each.is_prose() for each in fragments)
    return prose >= max(_FEWEST_LINES_IN_A_COLUMN, len(fragments) / 2)
