"""A query as keyword terms. It is only split into words, so nothing in it is a syntax error."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from tantivy import Query

from stackroom.search.parse.asked_dates import asked_dates
from stackroom.search.parse.long_numbers import groupings_in_files, is_a_long_number
from stackroom.search.parse.quotes import quotes_in, verbatim, words_in_order
from stackroom.search.parse.words import Word, language_of, tokens_of, words_of
from stackroom.storage.catalog.records import PassageRecord
from stackroom.storage.keywords.keyword_queries import Ranking, Sought, any_of
from stackroom.storage.keywords.keywords import Snapshot
from stackroom.text.language import detect, stop_word_in
from stackroom.text.terms import Role, analyse

_letter_beside_digit = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")
_label = re.compile(r"\b[^\W\d]{3,}\.? \d{1,3}(?:\.\d{1,2})*(?![\w%]|[.,]\d)")
_FEW_HOLDERS = 10
_MOST_NEIGHBOURS = 30
_LANGUAGES_TRIED = 3  # when a text is matched against the question


@dataclass(frozen=True)
class Question:
    text: str
    words: Sequence[Word] = ()
    languages: Sequence[str] = ()  # those of the index
    identifier: Query | None = None  # that it is, or a rare one in it; its holders come first
    language: str = ""  # its own, as far as can be told

    @classmethod
    def parse(cls, text: str, snapshot: Snapshot, mend_slips: bool = True) -> "Question":
        language = language_of(text, snapshot)
        trusted = quotes_in(text) if mend_slips else [text]
        as_typed = {word for part in trusted for word, _ in tokens_of(part)}
        groupings = groupings_in_files(text, snapshot)
        return cls(
            text,
            words_of(_respelt(text, groupings), language, as_typed, snapshot),
            snapshot.languages,
            identifier=_identifier(text, groupings, snapshot),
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
    def labels(self) -> list[str]:
        """Each word with a small number after it, such as "figure 5" or "clause 12.3"."""
        found = _label.findall(self.text)
        return [each for each in found if not stop_word_in(each.split()[0].lower())]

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


def _respelt(text: str, groupings: Mapping[str, Sequence[str]]) -> str:
    """With each long number as the files write it."""
    for number, in_files in groupings.items():
        as_typed = " ".join(re.findall(r"\w+", number))
        text = text.replace(
            number, "; ".join(number if each == as_typed else each for each in in_files)
        )
    return text


def _identifier(
    text: str, groupings: Mapping[str, Sequence[str]], snapshot: Snapshot
) -> Query | None:
    """Matches what the whole query is, or else a long number in it that few passages hold."""
    as_typed = verbatim(text, snapshot) if _is_identifier(text) else None
    # The same parts with other signs between them may well be another identifier.
    others = [
        words_in_order(each, snapshot)
        for in_files in groupings.values()
        for each in in_files
        if not as_typed or each.split() != re.findall(r"\w+", text)
    ]
    queries = list(filter(None, [as_typed, *others]))
    if not queries:
        return None
    if as_typed or is_a_long_number(text):
        return any_of(queries)
    holders = snapshot.passages.matching(any_of(queries), _FEW_HOLDERS + 1)
    return any_of(queries) if len(holders) <= _FEW_HOLDERS else None


def _is_identifier(text: str) -> bool:
    if len(text.split()) != 1:
        return False
    has_joining_signs = any(role is Role.WHOLE for _, role in tokens_of(text))
    return has_joining_signs or bool(_letter_beside_digit.search(text))
