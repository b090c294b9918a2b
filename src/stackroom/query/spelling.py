"""Finds the word that was meant, for one that no file holds."""

from string import ascii_lowercase

from stackroom.index.keywords import Snapshot
from stackroom.text.language import stem

_SHORTEST, _LONGEST = (
    6,
    20,
)  # a shorter stem is too often one slip from another real word: baking, making


def meant(word: str, snapshot: Snapshot) -> dict[str, int]:
    """The commonest term that is one slip away, with its frequency; empty if there is none."""
    if not (word.isascii() and word.isalpha() and _SHORTEST < len(word) <= _LONGEST):
        return {}
    slips = set()
    for at in range(1, len(word) + 1):
        before, after = word[:at], word[at:]
        slips |= {before + after[1:], before + after[1:2] + after[:1] + after[2:]}
        slips |= {
            before + letter + rest for letter in ascii_lowercase for rest in (after, after[1:])
        }
    terms = {stem(slip, snapshot.languages[0]) for slip in slips}
    count, term = max(
        ((snapshot.passages.frequency(t), t) for t in terms if len(t) >= _SHORTEST), default=(0, "")
    )
    return {term: count} if count else {}
