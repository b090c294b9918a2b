"""Finds a table's columns: by its rules, and by the gaps that its lines have in the same place."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from stackroom.readers.layout.pieces import Box, Level, Piece, is_figure, is_year

_SAME_RULE = 3.0  # points between the two strokes of a double rule


class Gap(NamedTuple):
    """The room between two neighbours on one line."""

    before: Piece
    after: Piece

    def holds(self, place: float) -> bool:
        return self.before.right <= place <= self.after.left

    def is_wide(self) -> bool:
        return self.after.left - self.before.right > self.before.height

    def overlaps(self, other: "Gap") -> bool:
        return self.before.right < other.after.left and other.before.right < self.after.left


class _Channel(NamedTuple):
    """A strip down the table in which no piece starts or ends."""

    place: float
    width: float
    crossing: int  # how many pieces lie across it


def gaps_of(level: Level) -> list[Gap]:
    return [Gap(*pair) for pair in pairwise(level)]


def column_edges(levels: Sequence[Level], rules_down: Sequence[Box]) -> list[float]:
    """Where each column but the first begins.

    A channel becomes an edge if it parts more neighbours than it cuts pieces. Only those
    neighbours count that no better edge parts already.
    """
    pieces = [piece for level in levels for piece in level]
    edges = _ruled_edges(pieces, rules_down)
    is_ruled = bool(edges)
    gaps = [gap for level in levels for gap in gaps_of(level)]
    gaps = [gap for gap in gaps if not any(map(gap.holds, edges))]
    channels = list(_channels(pieces))

    def merit(channel: _Channel) -> tuple[int, float]:
        return sum(gap.holds(channel.place) for gap in gaps) - channel.crossing, channel.width

    for channel in sorted(channels, key=merit, reverse=True):
        parted = [gap for gap in gaps if gap.holds(channel.place)]
        if _is_an_edge(channel, parted, is_ruled):
            edges.append(channel.place)
            gaps = [gap for gap in gaps if not gap.holds(channel.place)]
    edges.sort()
    for channel in channels:
        if not is_ruled and not channel.crossing and _parts_figures(channel, edges, pieces):
            edges = sorted([*edges, channel.place])
    return edges if is_ruled else _without_lone_headings(edges, levels)


def _without_lone_headings(edges: list[float], levels: Sequence[Level]) -> list[float]:
    """A heading that is not aligned with its figures is in their column all the same."""
    for edge in list(edges):
        at = edges.index(edge)
        sides: list[dict[int, str]] = [{}, {}]  # the texts on either side, by their line
        for number, level in enumerate(levels):
            for piece in level:
                side = bisect_right(edges, piece.left) - at
                if side in (0, 1):
                    sides[side][number] = piece.text
        has_data = [any(is_figure(t) and not is_year(t) for t in side.values()) for side in sides]
        if at and has_data[0] != has_data[1] and not sides[0].keys() & sides[1].keys():
            edges.remove(edge)
    return edges


def _ruled_edges(pieces: Sequence[Piece], rules: Sequence[Box]) -> list[float]:
    """Those with text on both sides. A column that is quite empty is left out."""
    centres = sorted((piece.left + piece.right) / 2 for piece in pieces)
    edges: list[float] = []
    for place in sorted(rule.left for rule in rules):
        before = bisect_left(centres, place)
        is_new = not edges or (
            place > edges[-1] + _SAME_RULE and before > bisect_left(centres, edges[-1])
        )
        if is_new and 0 < before < len(centres):
            edges.append(place)
    return edges


def _channels(pieces: Sequence[Piece]) -> Iterator[_Channel]:
    """Those that have the end of a piece on their left, and the start of one on their right."""
    starts, ends = ((piece.left, 1) for piece in pieces), ((piece.right, -1) for piece in pieces)
    crossing = 0
    for (left, change), (right, next_change) in pairwise(sorted([*starts, *ends])):
        crossing += change
        if change < 0 < next_change:
            yield _Channel((left + right) / 2, right - left, crossing)


def _is_an_edge(channel: _Channel, parted: Sequence[Gap], is_ruled: bool) -> bool:
    if len(parted) <= channel.crossing:
        return False
    if is_ruled:  # it must part figures, and do so widely unless it parts their headings too
        of_figures = sum(is_figure(gap.after.text) for gap in parted)
        return of_figures > 1 and (of_figures < len(parted) or all(map(Gap.is_wide, parted)))
    return len(parted) > 1 or parted[0].is_wide()


def _parts_figures(channel: _Channel, edges: Sequence[float], pieces: Sequence[Piece]) -> bool:
    """As between money paid in and money paid out, which may never stand on the same line."""
    column = bisect_right(edges, channel.place)
    sides = {
        piece.left > channel.place
        for piece in pieces
        if is_figure(piece.text) and bisect_right(edges, piece.left) == column
    }
    return len(sides) == 2 and column > 0 and channel.width > pieces[0].height
