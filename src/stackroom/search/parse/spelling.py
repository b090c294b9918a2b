"""Finds the word that was meant, for one that no file holds."""

from string import ascii_lowercase

from stackroom.storage.keywords.keywords import Snapshot
from stackroom.text.language import stem

_SHORTEST_STEM = 6  # a shorter one is too often one slip from another real word: baking, making
_LONGEST_WORD = 20


def corrected_term(word: str, snapshot: Snapshot) -> str | None:
    """The commonest term that is one slip away, if there is one."""
    if not (word.isascii() and word.isalpha() and _SHORTEST_STEM < len(word) <= _LONGEST_WORD):
        return None
    stems = {stem(slip, snapshot.languages[0]) for slip in _slips(word)}
    terms = (term for term in stems if len(term) >= _SHORTEST_STEM)
    count, term = max(
        ((snapshot.passages.frequency(term), term) for term in terms), default=(0, "")
    )
    return term if count else None


def _slips(word: str) -> set[str]:
    """With one letter dropped, swapped with the next, added or replaced. The first is trusted."""
    slips = set()
    for at in range(1, len(word) + 1):
        before, after = word[:at], word[at:]
        slips.add(before + after[1:])
        slips.add(before + after[1:2] + after[:1] + after[2:])
        for letter in ascii_lowercase:
            slips.add(before + letter + after)
            slips.add(before + letter + after[1:])
    return slips
