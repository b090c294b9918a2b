"""Makes one piece of those on a line that belong to one cell, such as a figure and its currency."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

from stackroom.readers.layout.pieces import Box, Level, Piece, is_figure

_WORD_GAP = 0.45  # in heights of a line
_LEADS_ON = re.compile(r"[$€£¥₹•·◦▪■●○‣\uf0a7\uf0b7☐☒]")  # a currency sign, a bullet or a box
_BEFORE_A_SIGN = re.compile(r"(?:(?<=[\d)%—] )|(?<=[)%]))(?=[$£])|(?<=\S )(?=[$£]$)")
_DECIMAL_COMMA = re.compile(r",\d\d ?[$£]")
_TRAILS = re.compile(r"[)%*]+")
_LEADER = re.compile(r"(?:[.…_·] ?){4,}|[-=]{4,}")


def as_cells(level: Level, rules_down: Sequence[Box] = ()) -> Level:
    """Joins the pieces that belong together, and leaves out the dots that lead to a figure."""
    whole = "".join([piece.text for piece in level])
    if "$" in whole or "£" in whole:
        level = [part for piece in level for part in _cut_before_signs(piece)]
    if _LEADER.search(whole):
        without = (piece._replace(text=_LEADER.sub("", piece.text).strip()) for piece in level)
        level = [piece for piece in without if piece.text]
    cells = level[:1]
    for piece in level[1:]:
        last = cells[-1]
        if rules_down and any(_parts(rule, last, piece) for rule in rules_down):
            cells.append(piece)
        elif _LEADS_ON.fullmatch(last.text) and last.text != piece.text:
            cells[-1] = last.joined_to(piece)
        elif _TRAILS.fullmatch(piece.text) and is_figure(last.text):
            cells[-1] = last.joined_to(piece, "")
        elif piece.left - last.right < _WORD_GAP * piece.height and piece.text[0] not in "$£":
            is_apart = piece.left - last.right > piece.height / 10
            is_raised = piece.bottom < last.bottom - last.height / 5 and piece.text[0].isdigit()
            cells[-1] = last.joined_to(piece, "^" if is_raised else " " * is_apart)
        else:
            cells.append(piece)
    return cells


def _cut_before_signs(piece: Piece) -> list[Piece]:
    """Accounts set a currency sign at the left of its column, close to the cell before it."""
    texts = _BEFORE_A_SIGN.split(piece.text)
    if len(texts) < 2 or _DECIMAL_COMMA.search(piece.text):  # then the sign follows its figure
        return [piece]
    step = (piece.right - piece.left) / len(piece.text)
    ends = accumulate((step * len(text) for text in texts), initial=piece.left)
    return [
        piece._replace(left=left, right=right - step / 2, text=text.strip())
        for text, (left, right) in zip(texts, pairwise(ends), strict=True)
    ]


def _parts(rule: Box, before: Piece, after: Piece) -> bool:
    is_between = before.left < rule.left < after.right and rule.left > before.right - before.height
    return is_between and rule.top <= after.middle <= rule.bottom
