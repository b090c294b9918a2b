"""Puts the document or passage that a correction names first, whatever the scores say.

A correction also holds for rewordings of its question. To tell those, no cosine is compared with a
fixed number, since those differ between models: the corrected question has to match better than the
best hit does.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise

from stackroom.corrections.ledger import gist
from stackroom.corrections.rules import Rule
from stackroom.corrections.spots import passages_at
from stackroom.parts import FileFilter
from stackroom.search.parse.question import Question
from stackroom.search.parse.words import Word
from stackroom.search.retrieve.candidates import Candidate, Match, Pin
from stackroom.search.score.scorer import Ranking
from stackroom.search.select.passages import PassageChooser, opening_of
from stackroom.storage.index import Index
from stackroom.storage.keywords.keyword_queries import any_of, term
from stackroom.text.language import FRAMING_WORDS
from stackroom.text.terms import Role, analyse

# Shares of a question's weight.
_MUST_SHARE = 0.5  # for two questions to have the same rare words
_MAY_DROP = 0.4  # of the corrected question's; with more gone, it is a wider question
_TELLING = 0.15  # for some words to set a question apart
_FAR_NEARER = 0.3  # of the best hit's distance, where the words leave room for doubt
_RULES_TRIED = 3
# Small words, but they are all that tells some questions apart.
_question_word = re.compile(
    r"\b(when|where|who|why|wann|wo|wer|warum|quand|où|pourquoi|quando|onde|quem"
    r"|cuándo|dónde|quién)\b"
)
_denial = re.compile(
    r"\b(off|without|not|no|never|before|after|except|nicht|ohne|sans|pas|não|sem|sin)\b|n't\b"
)
_gist = lru_cache(maxsize=20_000)(gist)


def with_pin(
    ranking: Ranking, rules: Sequence[Rule], where: FileFilter | None, passages: PassageChooser
) -> Ranking:
    """The same ranking, unless one of the rules is for this question."""
    rules = [rule for rule in rules if _applies(rule, where)]
    if not rules:
        return ranking
    index, (question, query_vector) = passages.index, ranking.wordings[0]
    best = next(iter(ranking.candidates), None)
    cosine_to = partial(passages.parser.cosine, query_vector)
    rule = RuleChooser(index, question, best, cosine_to).choose(rules)
    if not rule or not rule.document:
        return ranking

    document, spot = rule.document, rule.correction.spot
    others = [each for each in ranking.candidates if each.document.id != document.id]
    own = [each for each in ranking.candidates if each.document.id == document.id]
    own = own or passages.rank_within(document, ranking.wordings)
    unmatched = [Match()] * len(ranking.wordings)
    at_spot = passages_at(spot, index, document) if spot else {}
    if spot and at_spot:
        ranked = {each.id: each for each in own}
        named = [
            ranked.get(id) or Candidate(id, document, at_spot[id], unmatched) for id in at_spot
        ]
        if not spot.first_line:  # on a whole page, those that match best come first
            named.sort(key=lambda each: -question.coverage(each.passage))
        best_score = max((each.score for each in own), default=0)
        pinned = [each._replace(score=best_score, pin=Pin.PASSAGE) for each in named]
    else:
        own = own or list(filter(None, [opening_of(index, document)]))
        pinned = [each._replace(pin=Pin.DOCUMENT) for each in own]
    return ranking._replace(candidates=pinned + others)


def _applies(rule: Rule, where: FileFilter | None) -> bool:
    if rule.first_segment is None:
        return False
    return where is None or where.allows(rule.first_segment)


@dataclass
class RuleChooser:
    index: Index
    question: Question
    best: Candidate | None  # the best hit without corrections
    cosine_to: Callable[[str], float | None]  # from the question to another

    def choose(self, rules: Sequence[Rule]) -> Rule | None:
        question = self.question
        for rule in rules:
            if _gist(rule.question) == _gist(question.text):
                return rule
        in_best = question.matched(self.best.passage.with_trail()) if self.best else frozenset()
        least_share = max(_MUST_SHARE, _share(in_best, question) - 1e-6)
        shares = [(_share(_shared(question, rule.question), question), rule) for rule in rules]
        shares.sort(key=lambda pair: -pair[0])
        for share, rule in shares[:_RULES_TRIED]:
            if share >= least_share and self._is_rewording(rule, in_best):
                return rule
        return None

    def _is_rewording(self, rule: Rule, in_best: frozenset[Word]) -> bool:
        question = self.question
        corrected = Question.parse(rule.question, self.index.keywords.snapshot())
        shared = _shared(question, rule.question)
        added = set(question.words) - shared
        dropped = set(corrected.words) - _shared(corrected, question.text)
        # Words that the corrected question lacks, and its file too, may be the real subject.
        foreign = {word for word in added if not self._is_in_answer(word, rule)}

        swaps_exact_words = any(map(_is_exact, dropped)) and any(map(_is_exact, added))
        if swaps_exact_words or _differ_in_sense(question.text, rule.question):
            return False
        if not added and _is_short_form(question, corrected, dropped):
            return True
        if _share(foreign & in_best, question) > _TELLING / 2:
            return False
        if _share(dropped, corrected) > (_MUST_SHARE if added else _MAY_DROP):
            return False
        if not self.best or self.best.cosine is None:
            return not dropped and not added

        asked_more = _share(dropped, corrected) > _TELLING and not _share(
            shared - in_best, question
        )
        is_in_doubt = asked_more or _share(foreign, question) > _TELLING
        distance = 1 - (self.cosine_to(rule.question) or 0)
        return distance < (1 - self.best.cosine) * (_FAR_NEARER if is_in_doubt else 1)

    def _is_in_answer(self, word: Word, rule: Rule) -> bool:
        if not word.terms or not rule.document:
            return False
        segments = self.index.shown_segments(rule.document.id)
        query = any_of([term(text) for text in word.terms])
        only_it = FileFilter(frozenset(segments))
        return bool(self.index.keywords.snapshot().passages.matching(query, 1, only_it))


@lru_cache(maxsize=20_000)
def _terms(text: str, languages: tuple[str, ...]) -> frozenset[str]:
    return frozenset(term for language in languages for term in analyse(text, language).split())


def _shared(question: Question, other: str) -> set[Word]:
    """Those of the question's words that another question has too."""
    terms = _terms(other, tuple(question.languages[:3]))
    return {word for word in question.words if not terms.isdisjoint(word.spellings)}


def _share(words: Iterable[Word], question: Question) -> float:
    return sum(word.weight for word in words) / (question.weight or 1)


def _is_short_form(question: Question, corrected: Question, dropped: set[Word]) -> bool:
    """As "internet bill" is of "how much is my internet bill". It has no words of its own."""
    is_shorter = len(question.text.split()) < len(corrected.text.split())
    return is_shorter and all(word.text.lower() in FRAMING_WORDS for word in dropped)


def _is_exact(word: Word) -> bool:
    """Numbers and identifiers have no synonyms: with another one, it is another question."""
    is_label = len(word.text) < 3 and word.text.isupper()
    return word.role is Role.WHOLE or any(map(str.isdigit, word.text)) or is_label


def _differ_in_sense(one: str, other: str) -> bool:
    """Finds the differences that neither keywords nor vectors see."""
    one, other = one.lower(), other.lower()
    asks, other_asks = set(_question_word.findall(one)), set(_question_word.findall(other))
    if asks and other_asks and asks != other_asks:
        return True
    if set(_denial.findall(one)) != set(_denial.findall(other)):
        return True
    words, other_words = re.findall(r"\w+", one), re.findall(r"\w+", other)
    return _reverses_direction(words, other_words) or _exchanges_two_words(words, other_words)


def _reverses_direction(one: list[str], other: list[str]) -> bool:
    """As "from London" and "to London" do."""
    origins = (word for before, word in pairwise(one) if before == "from")
    return any(("to", origin) in pairwise(other) for origin in origins)


def _exchanges_two_words(one: list[str], other: list[str]) -> bool:
    """As "what Anna owes Tom" and "what Tom owes Anna" do. Two neighbours may change places."""
    pairs = zip(one, other, strict=False)
    moved = [(a, b) for a, b in pairs if a != b and a in other and b in one]
    if len(moved) != 2 or moved[0] != moved[1][::-1]:
        return False
    return abs(one.index(moved[0][0]) - one.index(moved[0][1])) > 1
