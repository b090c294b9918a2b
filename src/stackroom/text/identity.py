"""The terms by which a name is matched, however it is written: `Best Buy`, `BESTBUY` or `bestbuy`.

A name is cut into parts at signs, capitals and digits. Its terms are those parts, and each two or
three neighbours run together.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from stackroom.text.language import DEFAULT, stem
from stackroom.text.terms import CAMEL_CASE_PIECE, Role, fold, split

_ASCII_WORD = re.compile(r"[A-Za-z\d]+")
_SHORT_YEAR = re.compile(r"(?<=[A-Za-z'’])\d\d(?!\d)")  # as in FY22 and '22
_MOST_JOINED = 3
_MOST_PARTS = 300


class Spelling(NamedTuple):
    term: str
    words: tuple[str, ...]  # of the text, that it is made from


def spellings_in(text: str) -> Iterator[list[Spelling]]:
    """For each part in turn, the terms that start with it."""
    parts, words = _parts_and_their_words(text)
    for at, terms in enumerate(_terms_from_each(parts, text)):
        yield [Spelling(term, tuple(words[at : at + count])) for term, count in terms]


def identity_terms(names: str) -> frozenset[str]:
    """Of a document's names, which stand one to a line."""
    return frozenset().union(*map(_terms_of_name, names.split("\n")))


@lru_cache(maxsize=5000)  # a folder's name comes again with each of its files
def _terms_of_name(name: str) -> frozenset[str]:
    parts, _ = _parts_and_their_words(name)
    return frozenset(term for terms in _terms_from_each(parts, name) for term, _ in terms)


def _parts_and_their_words(text: str) -> tuple[list[str], list[str]]:
    parts: list[str] = []
    words: list[str] = []
    for word in _ASCII_WORD.findall(text) if text.isascii() else _words_in(text):
        own = CAMEL_CASE_PIECE.findall(word) if word.isascii() else [word]
        parts += own
        words += [word] * len(own)
    return parts[:_MOST_PARTS], words


def _terms_from_each(parts: list[str], text: str) -> Iterator[list[tuple[str, int]]]:
    """For each part, the terms that start with it, each with the number of parts that it joins."""
    short_years = _SHORT_YEAR.findall(text)
    for at, part in enumerate(parts):
        runs = accumulate(parts[at : at + _MOST_JOINED])
        terms = [(term, count) for count, term in enumerate(map(_term, runs), 1) if len(term) > 1]
        yield [*terms, (f"20{part}", 1)] if part in short_years else terms


def _words_in(text: str) -> list[str]:
    return [word for piece in text.split() for word, role in split(piece) if role is Role.WORD]


@lru_cache(maxsize=10_000)
def _term(text: str) -> str:
    """Names have no language to go by, so all are stemmed as in one."""
    return stem(fold(text), DEFAULT)
