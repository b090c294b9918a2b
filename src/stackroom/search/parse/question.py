"""A query as keyword terms. It is only split into words, so nothing in it is a syntax error."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from tantivy import Query

from stackroom.search.parse.asked_dates import asked_dates
from stackroom.search.parse.quotes import quotes_in, verbatim
from stackroom.search.parse.words import Word, language_of, tokens_of, words_of
from stackroom.storage.catalog.records import PassageRecord
from stackroom.storage.keywords.keyword_queries import Ranking, Sought
from stackroom.storage.keywords.keywords import Snapshot
from stackroom.text.language import detect
from stackroom.text.terms import Role, analyse

_letter_beside_digit = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")
_MOST_NEIGHBOURS = 30
_LANGUAGES_TRIED = 3  # when a text is matched against the question


@dataclass(frozen=True)
class Question:
    text: str
    words: Sequence[Word] = ()
    languages: Sequence[str] = ()  # those of the index
    identifier: Query | None = None  # if the whole query is one; its holders come first
    language: str = ""  # its own, as far as can be told

    @classmethod
    def parse(cls, text: str, snapshot: Snapshot, mend_slips: bool = True) -> "Question":
        language = language_of(text, snapshot)
        trusted = quotes_in(text) if mend_slips else [text]
        as_typed = {word for part in trusted for word, _ in tokens_of(part)}
        return cls(
            text,
            words_of(text, language, as_typed, snapshot),
            snapshot.languages,
            identifier=verbatim(text, snapshot) if _is_identifier(text) else None,
            language=language,
        )

    @cached_property
    def ranking(self) -> Ranking:
        """Each word scores by the best of its terms."""
        return [_sought_for(word) for word in self.words if word.terms]

    @cached_property
    def neighbours(self) -> list[tuple[str, str]]:
        """The terms of the words that stand next to each other in it."""
        terms = [word.terms[0] for word in self.words if word.terms and word.role is Role.WORD]
        return [pair for pair in pairwise(terms[:_MOST_NEIGHBOURS]) if pair[0] != pair[1]]

    @cached_property
    def dates(self) -> list[str]:
        return asked_dates(self.text)[0]

    @property
    def is_just_a_date(self) -> bool:
        """With at most one other word, as in "what happened on 6 March"."""
        return bool(self.dates) and len(self.words_in(asked_dates(self.text)[1])) <= 1

    @cached_property
    def weight(self) -> float:
        return sum(word.weight for word in self.words)

    def coverage(self, passage: PassageRecord) -> float:
        """The share of the question's weight that a passage holds."""
        return self.share_of(set(self.terms_in(passage.with_trail())))

    def share_of(self, terms: set[str]) -> float:
        """The share of the question's weight that is among these terms."""
        held = (word.weight for word in self.words if not terms.isdisjoint(word.terms))
        return sum(held) / (self.weight or 1)

    def words_in(self, part: str) -> frozenset[Word]:
        """Those of the question's words that stand in a part of its own text."""
        typed = {word for word, _ in tokens_of(part)}
        return frozenset(word for word in self.words if word.text in typed) | self.matched(part)

    def matched(self, text: str) -> frozenset[Word]:
        """Those of the question's words that a text holds."""
        terms = set(self.terms_in(text))
        return frozenset(word for word in self.words if not terms.isdisjoint(word.terms))

    def for_parts_of(self, text: str) -> "Question":
        """The same, but quicker to match if the text is in the main language of the index."""
        is_in_the_main_one = len(self.languages) > 1 and detect(text) == self.languages[0]
        return replace(self, languages=self.languages[:1]) if is_in_the_main_one else self

    def terms_in(self, text: str) -> list[str]:
        languages = self.languages[:_LANGUAGES_TRIED]
        return [term for language in languages for term in analyse(text, language).split()]


def _sought_for(word: Word) -> list[Sought]:
    pairs = zip(word.terms, word.boosts, strict=True)
    return [Sought(term, word.emphasis * boost) for term, boost in pairs]


def _is_identifier(text: str) -> bool:
    if len(text.split()) != 1:
        return False
    has_joining_signs = any(role is Role.WHOLE for _, role in tokens_of(text))
    return has_joining_signs or bool(_letter_beside_digit.search(text))
