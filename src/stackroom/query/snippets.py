"""The part of a passage that best answers a question."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stackroom.query.question import Question, Word

# The end of a sentence or a paragraph, or the start of a list item or a table's row.
_break = re.compile(r"(?<=[.!?])\s+(?![a-z])|(?<=[。！？])|\n\s*\n|\n(?=\s*(?:[-+*|>]|\d+\.) )")


class _Piece(NamedTuple):
    text: str
    starts_sentence: bool


def snippet(text: str, question: Question, size: int) -> str:
    """One line of at most `size` characters."""
    whole = " ".join(text.split())
    if len(whole) <= size:
        return whole
    pieces = list(_pieces(text, size // 3))
    start = _best_start(pieces, question, size)
    while start and sum(len(piece.text) + 1 for piece in pieces[start - 1 :]) < size:
        start -= 1  # near the end, there is room for more before it
    rest = " ".join(piece.text for piece in pieces[start:])
    if not pieces[start].starts_sentence:
        rest = f"…{rest}"
    if len(rest) <= size:
        return rest
    space = rest.rfind(" ", size - 20, size)
    return rest[: space if space > 0 else size - 1] + "…"


def _best_start(pieces: list[_Piece], question: Question, size: int) -> int:
    """Rare words count most, and a start at a match beats one before it."""
    matches = [question.matched(piece.text) for piece in pieces]
    strengths = [sum(word.weight for word in words) for words in matches]
    best_start, best_score = 0, -1.0
    for start, first in enumerate(pieces):
        end = _end_of_window(pieces, start, size)
        found: set[Word] = set().union(*matches[start:end])
        score = sum(word.weight for word in found) + 0.01
        score += 0.2 * max(strengths[start:end]) + 0.1 * strengths[start]
        if not first.starts_sentence:
            score *= 0.9
        if score > best_score + 1e-9:
            best_start, best_score = start, score
    return best_start


def _end_of_window(pieces: list[_Piece], start: int, size: int) -> int:
    length = 2  # for an ellipsis at each end
    for end in range(start, len(pieces)):
        length += len(pieces[end].text) + 1
        if length > size:
            return end
    return len(pieces)


def _pieces(text: str, longest: int) -> Iterator[_Piece]:
    """The sentences, with long ones in several pieces."""
    for sentence in _break.split(text):
        rest = " ".join(sentence.split())
        is_first = True
        while rest:
            cut = len(rest) if len(rest) <= longest else rest.rfind(" ", 0, longest) + 1 or longest
            yield _Piece(rest[:cut].rstrip(), is_first)
            rest = rest[cut:]
            is_first = False
