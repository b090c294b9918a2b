"""The part of a passage that best answers a question."""

import re
from collections.abc import Iterator

from stackroom.query.question import Question, Word

_break = re.compile(r"(?<=[.!?])\s+(?![a-z])|(?<=[。！？])|\n\s*\n|\n(?=\s*(?:[-+*|>]|\d+\.) )")


def snippet(text: str, question: Question, size: int) -> str:
    """One line of at most `size` characters. Rare words count most, and a start at a match beats one before it."""
    if len(whole := " ".join(text.split())) <= size:
        return whole
    pieces = list(_pieces(text, size // 3))
    matches = [question.matched(piece) for piece, _ in pieces]
    strength = [sum(word.weight for word in words) for words in matches]
    best = (-1.0, 0, 0)
    for start, (_, starts_sentence) in enumerate(pieces):
        end, length = start, 2
        found: set[Word] = set()
        while end < len(pieces) and (length := length + len(pieces[end][0]) + 1) <= size:
            found |= matches[end]
            end += 1
        score = (
            sum(word.weight for word in found)
            + 0.2 * max(strength[start:end])
            + 0.1 * strength[start]
        )
        if (score := (score + 0.01) * (1 if starts_sentence else 0.9)) > best[0] + 1e-9:
            best = (score, start, end)
    start = best[1]
    while (
        start and sum(len(piece) + 1 for piece, _ in pieces[start - 1 :]) < size
    ):  # near the end, there is room
        start -= 1
    rest = ("" if pieces[start][1] else "…") + " ".join(piece for piece, _ in pieces[start:])
    if len(rest) <= size:
        return rest
    space = rest.rfind(" ", size - 20, size)
    return rest[: space if space > 0 else size - 1] + "…"


def _pieces(text: str, longest: int) -> Iterator[tuple[str, bool]]:
    """Sentences, long ones in several pieces, each with whether it starts a sentence."""
    for sentence in _break.split(text):
        rest, first = " ".join(sentence.split()), True
        while rest:
            cut = (
                len(rest) if len(rest) <= longest else (rest.rfind(" ", 0, longest) + 1 or longest)
            )
            yield rest[:cut].rstrip(), first
            rest, first = rest[cut:], False
