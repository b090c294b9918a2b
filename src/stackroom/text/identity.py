"""The terms by which a name is matched, however it is written: `Best Buy`, `BESTBUY` or `bestbuy`.

A name is cut into parts at signs, capitals and digits. Its terms are those parts, and each two or
three neighbours run together.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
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
    words = _ASCII_WORD.findall(text) if text.isascii() else _words_in(text)
    parts = [(part, word) for word in words for part in _parts_of(word)][:_MOST_PARTS]
    short_years = set(_SHORT_YEAR.findall(text))
    for at, (part, word) in enumerate(parts):
        runs = (parts[at:end] for end in range(at + 1, min(at + _MOST_JOINED, len(parts)) + 1))
        spellings = [
            Spelling(_term("".join(part for part, _ in run)), tuple(word for _, word in run))
            for run in runs
        ]
        if part in short_years:
            spellings.append(Spelling(f"20{part}", (word,)))
        yield [each for each in spellings if len(each.term) > 1]


def identity_terms(names: str) -> frozenset[str]:
    """Of a document's names, which stand one to a line."""
    return frozenset().union(*map(_terms_of_name, names.split("\n")))


@lru_cache(maxsize=5000)  # a folder's name comes again with each of its files
def _terms_of_name(name: str) -> frozenset[str]:
    return frozenset(each.term for spellings in spellings_in(name) for each in spellings)


def _words_in(text: str) -> list[str]:
    return [word for piece in text.split() for word, role in split(piece) if role is Role.WORD]


def _parts_of(word: str) -> list[str]:
    return CAMEL_CASE_PIECE.findall(word) if word.isascii() else [word]


@lru_cache(maxsize=10_000)
def _term(text: str) -> str:
    """Names have no language to go by, so all are stemmed as in one."""
    return stem(fold(text), DEFAULT)
