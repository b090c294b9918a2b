"""Tells when the best hits are probably not the answer.

*Meaning* here is a calibrated cosine, and *words* are a share of a question's weight.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from stackroom.errors import PartError
from stackroom.search.parse.asked_dates import date_fit
from stackroom.search.parse.query import QueryVector, Wording
from stackroom.search.parse.question import Question
from stackroom.search.retrieve.candidates import Candidate
from stackroom.search.score.scorer import Ranking
from stackroom.text.language import detect
from stackroom.text.terms import Role


class _Bar(NamedTuple):
    """The weaker the meaning of the nearest passage, the more words a real match must hold."""

    meaning_that_needs_no_words: float
    words_for_meaning: float


_IN_THE_SAME_LANGUAGE = _Bar(0.825, 1.5)
_IN_ANOTHER_LANGUAGE = _Bar(0.68, 1.0)
_UNKNOWN_WORDS_OF_ANOTHER_LANGUAGE = 0.4
# The more passages there are, the nearer the nearest one is by chance.
_PASSAGES_THAT_THE_BARS_SUIT, _MOST_PASSAGES_THAT_MATTER = 700, 1500
_MEANING_FOR_TEN_TIMES_AS_MANY = 0.08

_WORDS_NEEDED_WITHOUT_VECTORS = 0.25
_MOST_WORDS_NEEDED = 0.7
_MOST_ABSENT_WORDS = 2
_MOST_RIVAL_WORDS = 3
_SHARE_OF_A_RIVALS_SHIFT = 0.75  # "keep" beside "dog" has 0.6, "dentist" beside "appointment" 0.9
# The answer to "how often" has a number in the place of that word.
_measure = re.compile(r"\bhow (\w+)", re.IGNORECASE)
_SHIFT_BY_A_TELLING_WORD = 0.25  # of the question's meaning, when that word is left out
_MEANING_OF_AN_UNRELATED_WORD = 0.36


def is_doubtful(ranking: Ranking, passages: int) -> bool:
    """Whether no wording finds real evidence for the best three, of so many `passages`."""
    leaders = ranking.candidates[:3]
    if any(each.pin or any(match.is_exact for match in each.matches) for each in leaders):
        return False
    question, best = ranking.wordings[0].question, leaders[0].document
    if question.is_just_a_date and best.dated and date_fit(best, question.dates):
        return False
    for at, wording in enumerate(ranking.wordings):
        meaning = _best_meaning(ranking, at)
        if at:  # a guess at the answer's words finds some by chance, so it must leave no doubt
            is_sure = (meaning or 0) >= _IN_THE_SAME_LANGUAGE.meaning_that_needs_no_words
            needed = 0 if is_sure else _MOST_WORDS_NEEDED
        else:
            needed = _words_needed(question, meaning, leaders[0], passages)
        if any(wording.question.coverage(each.passage) >= needed for each in leaders):
            return False
    return True


def _best_meaning(ranking: Ranking, wording: int) -> float | None:
    """None if the best hits have no vectors yet."""
    vector = ranking.wordings[wording].vector
    cosines = [candidate.matches[wording].cosine for candidate in ranking.candidates]
    if not vector or None in cosines[:3]:
        return None
    return vector.calibration.level(max(each for each in cosines if each is not None))


def _words_needed(
    question: Question, meaning: float | None, best: Candidate, passages: int
) -> float:
    if meaning is None:
        return _WORDS_NEEDED_WITHOUT_VECTORS
    size = min(max(passages, 1), _MOST_PASSAGES_THAT_MATTER) / _PASSAGES_THAT_THE_BARS_SUIT
    meaning -= _MEANING_FOR_TEN_TIMES_AS_MANY * math.log10(size)
    bar = _IN_ANOTHER_LANGUAGE if _is_in_another_language(question, best) else _IN_THE_SAME_LANGUAGE
    lack = bar.meaning_that_needs_no_words - meaning
    return min(bar.words_for_meaning * lack, _MOST_WORDS_NEEDED)


def _is_in_another_language(question: Question, best: Candidate) -> bool:
    unknown = sum(word.weight for word in question.words if not word.terms)
    has_unknown_words = unknown > _UNKNOWN_WORDS_OF_ANOTHER_LANGUAGE * question.weight
    return has_unknown_words and detect(question.text) != detect(best.passage.text)


def absent_telling_words(ranking: Ranking, embed: Callable[[str], QueryVector | None]) -> list[str]:
    """The one or two words of the query that no file holds, if they matter.

    A name matters. Another word does if the question's meaning depends on it about as much as on
    any word that was found, and the best passage has no other word for it.
    """
    wording, best = ranking.wordings[0], ranking.candidates[0]
    words = [word for word in wording.question.words if word.role is Role.WORD]
    measures = _measure.findall(wording.question.text)
    absent = [word.text for word in words if not word.terms and word.text not in measures]
    if best.pin or best.matches[0].is_exact or not 0 < len(absent) <= _MOST_ABSENT_WORDS:
        return []
    if len(absent) == len(words) or _is_in_another_language(wording.question, best):
        return []
    names = [word for word in absent if _is_a_name(word, wording.question)]
    if names:
        return names
    with suppress(PartError):
        return [word for word in absent if _is_missed(word, wording, best, embed)]
    return []


def _is_a_name(word: str, question: Question) -> bool:
    """German gives every noun a capital, and a heading every word."""
    has_small_words = any(each.islower() for each in question.text.split())
    is_capitalised = word[0].isupper() and not question.text.startswith(word)
    return is_capitalised and has_small_words and question.language != "german"


def _is_missed(
    word: str, wording: Wording, best: Candidate, embed: Callable[[str], QueryVector | None]
) -> bool:
    whole, key = wording.vector, best.passage.key
    passage = whole.vectors.store.get([key]).get(key) if whole else None
    if not whole or passage is None:
        return False
    level, alone = whole.calibration.level, embed(word)
    if not alone or level(float(alone.vector @ passage)) > _MEANING_OF_AN_UNRELATED_WORD:
        return False

    def shift_without(left_out: str) -> float:
        rest = embed(" ".join(wording.question.text.replace(left_out, " ").split())) or whole
        return level(1) - level(float(rest.vector @ whole.vector))

    shift = shift_without(word)
    found = sorted(wording.question.words, key=lambda each: each.weight, reverse=True)
    rivals = [each.text for each in found if each.terms][:_MOST_RIVAL_WORDS]
    return shift > _SHIFT_BY_A_TELLING_WORD and all(
        shift > _SHARE_OF_A_RIVALS_SHIFT * shift_without(each) for each in rivals
    )
