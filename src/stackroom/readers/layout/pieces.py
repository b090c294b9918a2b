"""What lies on a page, and where. The origin is at the top left, and `bottom` is the larger."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

# Pieces are level if their middles differ by less than this share of their height.
_LEVEL = 0.4
_SHORTEST_PROSE = 28  # bytes of UTF-8, so that Chinese needs fewer characters
_RIGHT_TO_LEFT = re.compile("[\u0590-\u06ff]")
# A number with any signs around it or a short unit after it, or what stands in for a missing one.
_FIGURE = re.compile(r"[\W_]*(?:[A-Z]{3} )?\d[\d\W]*(?:[^\W\d]{1,3}\W*)?|[-–—−]+|n[./]?a\.?", re.I)
_YEAR_OR_RANGE = re.compile(r"\W?(19|20)\d\d(\W{1,3}\d{2,4})?\W?")


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, parts: Iterable[Sequence[Any]]) -> "Box":
        """Of boxes or pieces."""
        lefts, tops, rights, bottoms, *_ = zip(*parts, strict=False)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def holds(self, other: "Box | Piece") -> bool:
        """Whether the other's centre lies within it."""
        return (
            self.top <= (other.top + other.bottom) / 2 <= self.bottom
            and self.left <= (other.left + other.right) / 2 <= self.right
        )

    def touches(self, other: "Box | Piece", margin: float = 0) -> bool:
        return (
            self.top - margin <= other.bottom
            and other.top <= self.bottom + margin
            and self.left - margin <= other.right
            and other.left <= self.right + margin
        )


class Piece(NamedTuple):
    """Words on one line with no wide gap between them."""

    left: float
    top: float
    right: float
    bottom: float
    text: str
    line: int = 0  # the number of its line, in the order in which the page is read

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def joined_to(self, following: "Piece", between: str = " ") -> "Piece":
        longer = self if len(self.text) >= len(following.text) else following
        right, text = max(self.right, following.right), self.text + between + following.text
        return Piece(self.left, longer.top, right, longer.bottom, text, self.line)


Level = list[Piece]  # those that stand beside each other, from left to right


class Rules(NamedTuple):
    """The straight lines that are drawn on a page, each as a box with no thickness."""

    across: Sequence[Box] = ()
    down: Sequence[Box] = ()

    def near(self, box: Box, margin: float) -> "Rules":
        return Rules(*([rule for rule in rules if box.touches(rule, margin)] for rules in self))


def levels_of(pieces: Iterable[Piece]) -> list[Level]:
    """From the top down."""
    levels: list[Level] = []
    limit = float("-inf")
    for piece in sorted(pieces, key=lambda each: each.top + each.bottom):
        middle, reach = (piece.top + piece.bottom) / 2, _LEVEL * (piece.bottom - piece.top)
        if middle - reach / 2 < limit:
            levels[-1].append(piece)
        else:
            levels.append([piece])
            limit = middle + reach / 2
    return list(map(sorted, levels))


def clusters_of(boxes: Iterable[Box], margin: float) -> list[Box]:
    """The bounds of each group of boxes that lie within `margin` of each other."""
    closed: list[Box] = []
    still_open: list[Box] = []
    for box in sorted(boxes, key=lambda each: each.top):
        (left, top, right, bottom), apart = box, []
        for other in still_open:
            if other.bottom + margin < box.top:
                closed.append(other)
            elif other.left - margin <= box.right and box.left <= other.right + margin:
                left, top = min(left, other.left), min(top, other.top)
                right, bottom = max(right, other.right), max(bottom, other.bottom)
            else:
                apart.append(other)
        still_open = [*apart, Box(left, top, right, bottom)]
    return closed + still_open


def text_of(level: Level) -> str:
    texts = [piece.text for piece in level]
    return " ".join(reversed(texts) if is_right_to_left("".join(texts)) else texts)


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and _RIGHT_TO_LEFT.search(text) is not None


def is_figure(text: str) -> bool:
    return _FIGURE.fullmatch(text) is not None


def is_year(text: str) -> bool:
    return _YEAR_OR_RANGE.fullmatch(text) is not None


def is_wordy(text: str) -> bool:
    return sum(map(str.isalpha, text)) > 0.55 * len(text)


def is_prose(text: str) -> bool:
    return len(text.encode(errors="replace")) >= _SHORTEST_PROSE and is_wordy(text)
