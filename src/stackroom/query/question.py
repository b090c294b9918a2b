"""A query as keyword terms. It is only ever split into words, so no character in it is a syntax error."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from tantivy import Occur, Query

from stackroom.index import keywords
from stackroom.index.keywords import Snapshot
from stackroom.index.records import Record
from stackroom.query.spelling import meant
from stackroom.text.language import stop_word_in
from stackroom.text.terms import Role, analyse, fold, forms, split

_quoted = re.compile(r'(?<![^\s(])["“„]([^"“”„]+)["”“](?!\w)')
_letters_and_digits = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")
_MOST_WORDS = 100
_MOST_GUESSES = 2  # at misspelt words; each takes a few milliseconds
_NEAR = 6  # words apart
_WEIGHTS = {Role.WORD: 1.0, Role.WHOLE: 1.0, Role.PIECE: 0.3}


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
    words: Sequence[Word]
    languages: Sequence[str]
    quoted: Query | None = None  # what a passage must hold
    literal: Query | None = None  # the identifier that is the whole query; its holders come first
    language: str = ""  # the likeliest of the folder's

    @classmethod
    def parse(cls, text: str, snapshot: Snapshot) -> "Question":
        """Nothing says what language a query is in, so it is stemmed in each that the folder holds."""
        found = [(word, role) for token in text.split() for word, role in split(token)]
        votes = Counter(language for word, _ in found for language in stop_word_in(word.lower()))
        spoken = max(snapshot.languages, key=lambda language: votes[language])
        # Capitals mark a name, such as IT or WHO.
        telling = [
            (w, role)
            for w, role in found
            if spoken not in stop_word_in(w.lower()) or (w.isupper() and w[1:])
        ]
        words: dict[object, Word] = {}
        # What is quoted, or part of an identifier, is taken as typed.
        plain, guesses = (
            {token.strip("?!.,;:()") for token in _quoted.sub("", text).split()},
            _MOST_GUESSES,
        )
        for word, role in list(dict.fromkeys(telling or found))[:_MOST_WORDS]:
            spellings = {
                term for language in snapshot.languages for term in forms(word, role, language)
            }
            held = {
                term: count
                for term in sorted(spellings)
                if (count := snapshot.passages.frequency(term))
            }
            if not held and role is Role.WORD and word in plain and (guesses := guesses - 1) >= 0:
                held = meant(fold(word), snapshot)
            rarity = snapshot.passages.rarity(max(held.values(), default=0))
            words.setdefault(
                tuple(held) or word,
                Word(word, tuple(held), role, rarity, frozenset({*spellings, *held})),
            )
        phrases = [
            (Occur.Must, q)
            for found in _quoted.findall(text)[:10]
            if (q := _verbatim(found, snapshot))
        ]
        quoted = Query.boolean_query(phrases) if phrases else None
        is_code = bool(_letters_and_digits.search(text))
        is_identifier = len(text.split()) == 1 and (
            is_code or any(role is Role.WHOLE for _, role in found)
        )
        literal = _verbatim(text, snapshot) if is_identifier else None
        return cls(text, list(words.values()), snapshot.languages, quoted, literal, spoken)

    @cached_property
    def query(self) -> Query:
        clauses = []
        for word in filter(lambda word: word.terms, self.words):
            terms = [keywords.term(term) for term in word.terms]
            clause = terms[0] if len(terms) == 1 else Query.disjunction_max_query(terms)
            clauses.append(Query.boost_query(clause, _WEIGHTS[word.role]))
        return keywords.any_of(clauses)

    @cached_property
    def nearness(self) -> Query:
        """Scores the words that are neighbours in the question and stand close together in a passage."""
        terms = [word.terms[0] for word in self.words if word.terms and word.role is Role.WORD][:30]
        return keywords.any_of(
            [keywords.phrase(pair, _NEAR) for pair in pairwise(terms) if pair[0] != pair[1]]
        )

    @cached_property
    def weight(self) -> float:
        return sum(word.weight for word in self.words)

    def coverage(self, record: Record) -> float:
        """The share of the question's weight that a passage holds."""
        return sum(word.weight for word in self.matched(f"{record.trail}\n{record.text}")) / (
            self.weight or 1
        )

    def matched(self, text: str) -> frozenset[Word]:
        terms = {
            term for language in self.languages[:3] for term in analyse(text, language).split()
        }
        return frozenset(word for word in self.words if not terms.isdisjoint(word.terms))


def _verbatim(text: str, snapshot: Snapshot) -> Query | None:
    """Matches these words in this order, whatever their case, accents and endings."""
    found = [(word, role) for token in text.split() for word, role in split(token)]
    wholes = [fold(word) for word, role in found if role is Role.WHOLE]
    if wholes and len(text.split()) == 1 and snapshot.passages.frequency(wholes[0]):
        return keywords.term(wholes[0])
    words = [word for word, role in found if role is Role.WORD and fold(word)][:_MOST_WORDS]
    if len(words) == 1:
        return keywords.any_of(
            [
                keywords.term(t)
                for name in snapshot.languages
                for t in forms(words[0], Role.WORD, name)
            ]
        )
    spellings = {
        tuple(forms(word, Role.WORD, name)[0] for word in words) for name in snapshot.languages
    }
    return keywords.any_of([keywords.phrase(terms) for terms in spellings]) if words else None
