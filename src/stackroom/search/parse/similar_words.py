"""Finds the terms that stand in for a word: the compounds with it, or the word that was meant."""

import re
from itertools import islice
from string import ascii_lowercase

from stackroom.storage.keywords.keywords import Snapshot
from stackroom.text.language import COMPOUNDING, stem
from stackroom.text.terms import Role, forms

_SHORTEST_PART = 4
_SHORTEST_INNER_PART = 6  # a shorter one turns up by chance in the middle of other words
_LONGEST_COMPOUND = 40
_MOST_COMPOUNDS = 30
_SHORTEST_STEM = 6  # a shorter one is too often one slip from another real word: baking, making
_LONGEST_WORD = 20


def compounds_with(word: str, snapshot: Snapshot) -> list[str]:
    """The terms that consist of this word and another, the commonest first."""
    found: list[str] = []
    for part in _stems(word, snapshot):
        if len(part) < _SHORTEST_PART:
            continue
        long_terms = snapshot.long_terms()
        for match in islice(re.finditer(re.escape(part), long_terms), 10 * _MOST_COMPOUNDS):
            start = long_terms.rfind("\n", 0, match.start()) + 1
            end = long_terms.find("\n", match.end())
            if _is_a_part(len(part), before=match.start() - start, after=end - match.end()):
                found.append(long_terms[start:end])
    return list(dict.fromkeys(found))[:_MOST_COMPOUNDS]


def _is_a_part(length: int, before: int, after: int) -> bool:
    """`before` and `after` count the letters around it. Fewer than a word's are only an affix."""
    if before >= _SHORTEST_PART and after >= _SHORTEST_PART:
        return length >= _SHORTEST_INNER_PART
    is_first = before == 0 and after > _SHORTEST_PART  # its own ending was lost with stemming
    is_last = before >= _SHORTEST_PART - 1 and after == 0
    return is_first or is_last


def parts_of(word: str, snapshot: Snapshot) -> list[str]:
    """The two words that it consists of, if the files hold both. The most even cut is taken."""

    def is_held(part: str) -> bool:
        return any(map(snapshot.passages.frequency, _stems(part, snapshot)))

    cuts = range(_SHORTEST_PART, min(len(word), _LONGEST_COMPOUND) - _SHORTEST_PART + 1)
    for cut in sorted(cuts, key=lambda cut: abs(2 * cut - len(word))):
        if is_held(word[cut:]):
            # An s often joins the two, as in Arbeitsvertrag.
            for first in (word[:cut], word[:cut].removesuffix("s")):
                if is_held(first):
                    return [first, word[cut:]]
    return []


def _stems(word: str, snapshot: Snapshot) -> list[str]:
    languages = [language for language in snapshot.languages if language in COMPOUNDING]
    return sorted({term for language in languages for term in forms(word, Role.WORD, language)})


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
