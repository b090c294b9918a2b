"""A query as keyword terms. It is only ever split into words, so no character in it is a syntax error."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tantivy import Query

from stackroom.index import keywords
from stackroom.index.keywords import Snapshot
from stackroom.index.language import stop_word_in
from stackroom.index.terms import Role, analyse, forms, split

_MOST_WORDS = 100
_WEIGHTS = {Role.WORD: 1.0, Role.WHOLE: 1.0, Role.PIECE: 0.3}


class Word(NamedTuple):
    text: str
    terms: tuple[str, ...]  # those of its forms that the index holds
    role: Role
    rarity: float

    @property
    def weight(self) -> float:
        return self.rarity * _WEIGHTS[self.role]


@dataclass(frozen=True)
class Question:
    text: str
    words: Sequence[Word]
    languages: Sequence[str]

    @classmethod
    def parse(cls, text: str, snapshot: Snapshot) -> "Question":
        """Nothing says what language a query is in, so it is stemmed in each that the folder holds."""
        found = [(word, role) for token in text.split() for word, role in split(token)]
        votes = Counter(language for word, _ in found for language in stop_word_in(word.lower()))
        spoken = max(snapshot.languages, key=lambda language: votes[language])
        # Capitals mark a name, such as IT or WHO.
        telling = [(w, role) for w, role in found if spoken not in stop_word_in(w.lower()) or (w.isupper() and w[1:])]
        words: dict[object, Word] = {}
        for word, role in list(dict.fromkeys(telling or found))[:_MOST_WORDS]:
            spellings = {term for language in snapshot.languages for term in forms(word, role, language)}
            held = {term: count for term in sorted(spellings) if (count := snapshot.passages.frequency(term))}
            rarity = snapshot.passages.rarity(max(held.values(), default=0))
            words.setdefault(tuple(held) or word, Word(word, tuple(held), role, rarity))
        return cls(text, list(words.values()), snapshot.languages)

    @cached_property
    def query(self) -> Query:
        clauses = []
        for word in filter(lambda word: word.terms, self.words):
            terms = [keywords.term(term) for term in word.terms]
            clause = terms[0] if len(terms) == 1 else Query.disjunction_max_query(terms)
            clauses.append(Query.boost_query(clause, _WEIGHTS[word.role]))
        return keywords.any_of(clauses)

    def matched(self, text: str) -> frozenset[Word]:
        terms = {term for language in self.languages[:3] for term in analyse(text, language).split()}
        return frozenset(word for word in self.words if not terms.isdisjoint(word.terms))
