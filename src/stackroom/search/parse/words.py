"""The words of a query, each with the terms of the index that stand for it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from stackroom.search.parse.similar_words import compounds_with, corrected_term, parts_of
from stackroom.storage.keywords.keywords import Snapshot
from stackroom.text.amounts import amounts_in
from stackroom.text.dates import dates_in, days_in
from stackroom.text.language import LANGUAGES, stop_word_in
from stackroom.text.terms import Role, fold, forms, split, value_term

_MOST_WORDS = 200  # of a longer query, the weightiest are kept
_MOST_GUESSES = 2  # at misspelt words; each takes a few milliseconds
_MOST_COMPOUND_LOOKS = 12
_WEIGHTS = {Role.WORD: 1.0, Role.WHOLE: 1.0, Role.PIECE: 0.3}
_WEIGHT_IN_A_COMPOUND = 0.7
_REPEATS_LEVEL_OFF_AT = 8

Token = tuple[str, Role]


class Word(NamedTuple):
    text: str
    terms: tuple[str, ...]  # those that the index holds: its own forms, then compounds with it
    boosts: tuple[float, ...]  # one for each term
    role: Role
    rarity: float
    spellings: frozenset[str]  # all of its forms
    repeats: int = 1

    @property
    def emphasis(self) -> float:
        """How much the query makes of it."""
        return _WEIGHTS[self.role] * emphasis_of(self.repeats)

    @property
    def weight(self) -> float:
        return self.rarity * self.emphasis


def emphasis_of(repeats: int) -> float:
    """Each repeat of a word adds less than the one before."""
    return repeats * _REPEATS_LEVEL_OFF_AT / (repeats + _REPEATS_LEVEL_OFF_AT - 1)


def tokens_of(text: str) -> list[Token]:
    return [token for piece in text.split() for token in split(piece)]


def language_of(text: str, snapshot: Snapshot) -> str:
    """One of the index's languages, unless another has clearly more stop words in the text."""
    words = {word.lower() for word, _ in tokens_of(text)}
    votes = Counter(language for word in words for language in stop_word_in(word))
    own = max(snapshot.languages, key=lambda language: votes[language])
    other = max(LANGUAGES, key=lambda language: votes[language])
    return other if votes[other] > votes[own] + 1 else own


def words_of(text: str, language: str, as_typed: Collection[str], snapshot: Snapshot) -> list[Word]:
    """One for each token, or set of tokens with the same terms. `as_typed` are never corrected."""
    values, text_left, date_parts = _values(text, snapshot)
    tokens = tokens_of(text_left)
    telling = [token for token in tokens if not _is_stop_word(token[0], language)]
    finder = _TermFinder(snapshot, _standing_alone(text_left) - set(as_typed))

    words: dict[object, Word] = {}
    for token, repeats in Counter(telling if telling or values else tokens).items():
        for word in finder.words_for(*token):
            key = word.terms or word.text
            earlier = words.get(key, word._replace(repeats=0))
            words[key] = earlier._replace(repeats=earlier.repeats + repeats)
    for part in date_parts:
        word = finder.plain_word(part, Role.PIECE)
        if word.terms and not _is_stop_word(part, language):
            words.setdefault(word.terms, word)
    return _weightiest([*words.values(), *values])


def _standing_alone(text: str) -> set[str]:
    """The words that are no part of an identifier."""
    return {piece.strip("?!.,;:()") for piece in text.split()}


def _is_stop_word(word: str, language: str) -> bool:
    is_in_capitals = word.isupper() and len(word) > 1  # which marks a name, such as IT or WHO
    return language in stop_word_in(word.lower()) and not is_in_capitals


def _weightiest(words: list[Word]) -> list[Word]:
    """In their order. Those that no file holds are the first to go."""
    by_worth = sorted(words, key=lambda word: (not word.terms, -word.weight))
    kept = set(by_worth[:_MOST_WORDS])
    return [word for word in words if word in kept]


class _Value(NamedTuple):
    start: int
    end: int
    terms: list[str]
    is_date: bool


def _values(text: str, snapshot: Snapshot) -> tuple[list[Word], str, list[str]]:
    """A word for each amount or date that some file holds; the text without them; dates' parts.

    The 8 and the 400 of 8,400 mean nothing apart. The parts of a date still count a little. What a
    file holds just as it was typed stays in the text, so that 3.10 finds that version before 3.1.
    """
    words: list[Word] = []
    date_parts: list[str] = []
    for value in _value_spans(text):
        typed = text[value.start : value.end]
        word = _word(typed, Role.WHOLE, value.terms, snapshot)
        if not word.terms or not typed[0].strip() or not typed[-1].strip():  # or taken already
            continue
        words.append(word)
        if not snapshot.passages.frequency(fold(typed)):
            text = text[: value.start] + " " * len(typed) + text[value.end :]
            date_parts += [part for part, _ in tokens_of(typed) if value.is_date]
    return list(dict.fromkeys(words)), text, date_parts


def _value_spans(text: str) -> Iterator[_Value]:
    for start, end, dates in (*dates_in(text), *days_in(text)):
        yield _Value(start, end, list(map(value_term, dates)), is_date=True)
    for start, end, readings in amounts_in(text):
        yield _Value(start, end, [*readings, *map(value_term, readings)], is_date=False)


def _word(text: str, role: Role, spellings: Sequence[str], snapshot: Snapshot) -> Word:
    frequencies = {term: snapshot.passages.frequency(term) for term in spellings}
    terms = tuple(term for term, count in frequencies.items() if count)
    rarity = snapshot.passages.rarity(max(frequencies.values(), default=0))
    return Word(text, terms, (1.0,) * len(terms), role, rarity, frozenset(spellings))


class _TermFinder:
    """Finds a token's terms. It rations the slow ways to look: for compounds, and for slips."""

    def __init__(self, snapshot: Snapshot, may_be_misspelt: Collection[str]) -> None:
        self._snapshot = snapshot
        self._may_be_misspelt = may_be_misspelt
        self._guesses_left = _MOST_GUESSES
        self._compound_looks_left = _MOST_COMPOUND_LOOKS

    def plain_word(self, text: str, role: Role) -> Word:
        """Nothing says what language a word is in, so it is stemmed in all of the index's."""
        languages = self._snapshot.languages
        spellings = sorted({term for language in languages for term in forms(text, role, language)})
        if text.isdecimal():
            spellings.append(value_term(fold(text)))
        return _word(text, role, spellings, self._snapshot)

    def words_for(self, text: str, role: Role) -> list[Word]:
        """Usually one. A compound that no file holds gives its two parts."""
        word = self.plain_word(text, role)
        if role is not Role.WORD:
            return [word]
        if self._compound_looks_left and text.isalpha():
            self._compound_looks_left -= 1
            word = self._with_compounds(word)
            parts = [] if word.terms else parts_of(text, self._snapshot)
            if parts:
                return [self.plain_word(part, role) for part in parts]
        if not word.terms and text in self._may_be_misspelt and self._guesses_left:
            self._guesses_left -= 1
            term = corrected_term(fold(text), self._snapshot)
            guessed = _word(text, role, [term] if term else [], self._snapshot)
            word = guessed._replace(spellings=guessed.spellings | word.spellings)
        return [word]

    def _with_compounds(self, word: Word) -> Word:
        """A compound is rarer than its part, and is scaled so that it never counts for more."""
        passages = self._snapshot.passages
        found = compounds_with(word.text, self._snapshot)
        frequencies = {term: passages.frequency(term) for term in found}
        rarities = {term: passages.rarity(count) for term, count in frequencies.items() if count}
        if not rarities:
            return word
        rarity = word.rarity if word.terms else min(rarities.values())
        weight = _WEIGHT_IN_A_COMPOUND if word.terms else 1.0
        boosts = (weight * min(rarity / own, 1) for own in rarities.values())
        return word._replace(
            terms=(*word.terms, *rarities), boosts=(*word.boosts, *boosts), rarity=rarity
        )
