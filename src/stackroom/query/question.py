"""A query as keyword terms. It is only split into words, so nothing in it is a syntax error."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from tantivy import Occur, Query

from stackroom.query.spelling import meant
from stackroom.storage import keywords
from stackroom.storage.keywords import Snapshot
from stackroom.storage.records import PassageRecord
from stackroom.text.language import stop_word_in
from stackroom.text.terms import Role, analyse, fold, forms, split

_quoted = re.compile(r'(?<![^\s(])["“„]([^"“”„]+)["”“](?!\w)')
_letter_beside_digit = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")
_MOST_WORDS = 100
_MOST_QUOTES = 10
_MOST_GUESSES = 2  # at misspelt words; each takes a few milliseconds
_MOST_NEIGHBOURS = 30
_NEAR = 6  # words apart
_LANGUAGES_TRIED = 3  # when a text is matched against the question
_WEIGHTS = {Role.WORD: 1.0, Role.WHOLE: 1.0, Role.PIECE: 0.3}

_Token = tuple[str, Role]


class Word(NamedTuple):
    text: str
    terms: tuple[str, ...]  # those of its forms that the index holds
    role: Role
    rarity: float
    spellings: frozenset[str]  # all of its forms

    @property
    def weight(self) -> float:
        return self.rarity * _WEIGHTS[self.role]


@dataclass(frozen=True)
class Question:
    text: str
    words: Sequence[Word] = ()
    languages: Sequence[str] = ()  # those of the index
    quoted: Query | None = None  # what a passage must hold
    identifier: Query | None = None  # if the whole query is one; its holders come first
    language: str = ""  # the likeliest of `languages`

    @classmethod
    def parse(cls, text: str, snapshot: Snapshot) -> "Question":
        """Nothing says what language a query is in, so it is stemmed in all of the index's."""
        tokens = _tokens(text)
        votes = Counter(language for word, _ in tokens for language in stop_word_in(word.lower()))
        language = max(snapshot.languages, key=lambda name: votes[name])
        telling = [token for token in tokens if not _is_stop_word(token[0], language)]

        phrases = [_verbatim(quote, snapshot) for quote in _quoted.findall(text)[:_MOST_QUOTES]]
        required = [(Occur.Must, phrase) for phrase in phrases if phrase]
        return cls(
            text,
            _words(text, telling or tokens, snapshot),
            snapshot.languages,
            quoted=Query.boolean_query(required) if required else None,
            identifier=_verbatim(text, snapshot) if _is_identifier(text, tokens) else None,
            language=language,
        )

    @cached_property
    def query(self) -> Query:
        clauses = []
        for word in self.words:
            if word.terms:
                terms = [keywords.term(term) for term in word.terms]
                clause = terms[0] if len(terms) == 1 else Query.disjunction_max_query(terms)
                clauses.append(Query.boost_query(clause, _WEIGHTS[word.role]))
        return keywords.any_of(clauses)

    @cached_property
    def nearness(self) -> Query:
        """Scores the words that are neighbours in the question and stand close in a passage."""
        terms = [word.terms[0] for word in self.words if word.terms and word.role is Role.WORD]
        pairs = [pair for pair in pairwise(terms[:_MOST_NEIGHBOURS]) if pair[0] != pair[1]]
        return keywords.any_of([keywords.phrase(pair, _NEAR) for pair in pairs])

    @cached_property
    def weight(self) -> float:
        return sum(word.weight for word in self.words)

    def coverage(self, passage: PassageRecord) -> float:
        """The share of the question's weight that a passage holds."""
        return sum(word.weight for word in self.matched(passage.with_trail())) / (self.weight or 1)

    def matched(self, text: str) -> frozenset[Word]:
        """Those of the question's words that a text holds."""
        languages = self.languages[:_LANGUAGES_TRIED]
        terms = {term for language in languages for term in analyse(text, language).split()}
        return frozenset(word for word in self.words if not terms.isdisjoint(word.terms))


def _tokens(text: str) -> list[_Token]:
    return [token for piece in text.split() for token in split(piece)]


def _is_stop_word(word: str, language: str) -> bool:
    is_in_capitals = word.isupper() and len(word) > 1  # which marks a name, such as IT or WHO
    return language in stop_word_in(word.lower()) and not is_in_capitals


def _is_identifier(text: str, tokens: Sequence[_Token]) -> bool:
    has_joining_signs = any(role is Role.WHOLE for _, role in tokens)
    return len(text.split()) == 1 and (has_joining_signs or bool(_letter_beside_digit.search(text)))


def _words(text: str, tokens: Sequence[_Token], snapshot: Snapshot) -> list[Word]:
    """One for each token, or for each set of tokens with the same terms."""
    # What is quoted, or part of an identifier, is taken as typed.
    may_be_misspelt = {piece.strip("?!.,;:()") for piece in _quoted.sub("", text).split()}
    guesses_left = _MOST_GUESSES
    words: dict[object, Word] = {}
    for word, role in list(dict.fromkeys(tokens))[:_MOST_WORDS]:
        spellings = {
            term for language in snapshot.languages for term in forms(word, role, language)
        }
        frequencies = {term: snapshot.passages.frequency(term) for term in sorted(spellings)}
        held = {term: count for term, count in frequencies.items() if count}
        if not held and role is Role.WORD and word in may_be_misspelt and guesses_left:
            guesses_left -= 1
            held = meant(fold(word), snapshot)
        rarity = snapshot.passages.rarity(max(held.values(), default=0))
        parsed = Word(word, tuple(held), role, rarity, frozenset({*spellings, *held}))
        words.setdefault(parsed.terms or word, parsed)
    return list(words.values())


def _verbatim(text: str, snapshot: Snapshot) -> Query | None:
    """Matches these words in this order, whatever their case, accents and endings."""
    tokens = _tokens(text)
    wholes = [fold(word) for word, role in tokens if role is Role.WHOLE]
    if wholes and len(text.split()) == 1 and snapshot.passages.frequency(wholes[0]):
        return keywords.term(wholes[0])
    words = [word for word, role in tokens if role is Role.WORD and fold(word)][:_MOST_WORDS]
    if not words:
        return None
    languages = snapshot.languages
    if len(words) == 1:
        terms = [term for language in languages for term in forms(words[0], Role.WORD, language)]
        return keywords.any_of([keywords.term(term) for term in terms])
    phrases = {
        tuple(forms(word, Role.WORD, language)[0] for word in words) for language in languages
    }
    return keywords.any_of([keywords.phrase(phrase) for phrase in phrases])
