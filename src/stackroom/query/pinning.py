"""Decides whether a stored question stands for the one that is being asked.

No cosine is compared with a fixed number: a stored phrasing has to beat the folder's own best hit, whatever the model.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

from stackroom.corrections.ledger import gist
from stackroom.corrections.rules import Rule
from stackroom.index.keywords import Snapshot, any_of, term
from stackroom.query.question import Question, Word
from stackroom.query.ranking import Candidate
from stackroom.text.terms import Role, analyse

_MOST = 0.5  # of a question's weight, for two to share their rare words
_TELLING = 0.15  # of it, for words to set a question apart
_FAR_NEARER = 0.3  # of the best hit's distance, where the words leave room for doubt
# Small words, but they are all that tells some questions apart.
_asking = re.compile(
    r"\b(when|where|who|why|wann|wo|wer|warum|quand|où|pourquoi|quando|onde|quem|cuándo|dónde|quién)\b"
)
_denying = re.compile(
    r"\b(off|without|not|no|never|before|after|except|nicht|ohne|sans|pas|não|sem|sin)\b|n't\b"
)

_gist = lru_cache(maxsize=20_000)(gist)


@lru_cache(maxsize=20_000)
def _terms(text: str, languages: tuple[str, ...]) -> frozenset[str]:
    return frozenset(term for language in languages for term in analyse(text, language).split())


def _share(words: Iterable[Word], question: Question) -> float:
    return sum(word.weight for word in words) / (question.weight or 1)


def _shared(question: Question, other: str) -> set[Word]:
    terms = _terms(other, tuple(question.languages[:3]))
    return {word for word in question.words if not terms.isdisjoint(word.spellings)}


def pinning_rule(
    rules: Sequence[Rule],
    question: Question,
    best: Candidate | None,
    snapshot: Snapshot,
    cosine_to: Callable[[str], float | None],
) -> Rule | None:
    if same := next((rule for rule in rules if _gist(rule.question) == _gist(question.text)), None):
        return same
    alike = sorted(
        ((_shared(question, rule.question), rule) for rule in rules),
        key=lambda p: -_share(p[0], question),
    )
    in_best = question.matched(f"{best.record.trail}\n{best.record.text}") if best else frozenset()
    for shared, rule in alike[:3]:
        if _share(shared, question) < max(_MOST, _share(in_best, question) - 1e-6) or not rule.file:
            break
        stored = Question.parse(rule.question, snapshot)
        dropped = set(stored.words) - _shared(stored, question.text)
        # Words that the stored question lacks, and its file too, may be what this question is really about.
        added = set(question.words) - shared
        foreign = {word for word in added if not _holds(snapshot, rule.file.id, word)}
        is_swap = any(map(_is_exact, dropped)) and any(map(_is_exact, added))
        if (
            is_swap
            or _contrast(question.text, rule.question)
            or _share(foreign & in_best, question) > _TELLING / 2
        ):
            continue
        if _share(dropped, stored) > (
            _MOST if added else 0.4
        ):  # with nothing in their place, it is a wider question
            continue
        if not best or best.cosine is None:
            if not dropped and not added:  # the same words, and no vector to say otherwise
                return rule
            continue
        asks_more = _share(dropped, stored) > _TELLING and _share(shared - in_best, question) == 0
        is_in_doubt = asks_more or _share(foreign, question) > _TELLING
        if 1 - (cosine_to(rule.question) or 0) < (1 - best.cosine) * (
            _FAR_NEARER if is_in_doubt else 1
        ):
            return rule
    return None


def _contrast(one: str, other: str) -> bool:
    """Differences that neither keywords nor vectors see: another question word, a denial, or two words exchanged."""
    asks, denials = (
        [set(signs.findall(text.lower())) for text in (one, other)] for signs in (_asking, _denying)
    )
    first, second = (re.findall(r"\w+", text.lower()) for text in (one, other))
    moved = [
        (a, b) for a, b in zip(first, second, strict=False) if a != b and a in second and b in first
    ]
    is_reversed = any(
        ("to", word) in pairwise(second) for before, word in pairwise(first) if before == "from"
    )
    is_exchange = (
        len(moved) == 2
        and moved[0] == moved[1][::-1]
        and abs(first.index(moved[0][0]) - first.index(moved[0][1])) > 1
    )
    return (
        (all(asks) and asks[0] != asks[1]) or denials[0] != denials[1] or is_reversed or is_exchange
    )


def _is_exact(word: Word) -> bool:
    """Numbers and identifiers have no synonyms: with another one, it is another question."""
    return (
        word.role is Role.WHOLE
        or any(map(str.isdigit, word.text))
        or (len(word.text) < 3 and word.text.isupper())
    )


def _holds(snapshot: Snapshot, file: int, word: Word) -> bool:
    return bool(
        word.terms and snapshot.files.scores(any_of([term(text) for text in word.terms]), [file])
    )
