"""Matches a word with the compounds that it is part of, in languages that write those as one."""

import re
from itertools import islice

from stackroom.storage.keywords.keywords import Snapshot
from stackroom.text.language import COMPOUNDING
from stackroom.text.terms import Role, forms

_SHORTEST_PART = 4
_SHORTEST_INNER_PART = 6  # a shorter one turns up by chance in the middle of other words
_LONGEST_WORD = 40
_MOST_COMPOUNDS = 30


def containing(word: str, snapshot: Snapshot) -> list[str]:
    """The terms that consist of this word and another, the commonest first."""
    found: list[str] = []
    for stem in _stems(word, snapshot):
        if len(stem) < _SHORTEST_PART:
            continue
        long_terms = snapshot.long_terms()
        for match in islice(re.finditer(re.escape(stem), long_terms), 10 * _MOST_COMPOUNDS):
            start = long_terms.rfind("\n", 0, match.start()) + 1
            end = long_terms.find("\n", match.end())
            if _is_a_part(len(stem), before=match.start() - start, after=end - match.end()):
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

    cuts = range(_SHORTEST_PART, min(len(word), _LONGEST_WORD) - _SHORTEST_PART + 1)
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
