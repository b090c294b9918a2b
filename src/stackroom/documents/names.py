"""Finds files by the words of their names, with no index behind it."""

import posixpath
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from heapq import nsmallest
from itertools import accumulate, chain, islice
from typing import NamedTuple

from stackroom.text.language import DEFAULT, FRAMING_WORDS, stem, stop_word_in
from stackroom.text.terms import Role, fold, split

_MOST_WORDS = 12  # a longer query is not after a name
_MOST_HOLDERS = 300  # a word that is in more names does not tell them apart
_MOST_LOOKED_AT = 20  # for each word


class NameMatch(NamedTuple):
    source: str
    words: int  # of the query's, that are in the name or its folders
    share_of_query: float
    share_of_name: float


class NameFinder:
    def __init__(self, sources: Sequence[str]) -> None:
        self._sources = sources
        # One long text is far quicker to scan than many short ones.
        self._names = fold("\n".join(map(_name_of, sources)))
        lengths = (len(name) + 1 for name in self._names.split("\n"))
        self._starts = list(accumulate(lengths, initial=0))

    def matches(
        self, query: str, language: str, is_in_range: Callable[[str], bool]
    ) -> Iterator[NameMatch]:
        """The sources with some word of the query in their own name."""
        asked = _telling_stems(query, language) if self._sources else set()
        if len(asked) > _MOST_WORDS:
            return
        for source in self._holders(asked, is_in_range):
            name = _name_of(source)
            in_name = asked & _stems(name, language)
            if in_name:
                own = _telling_stems(posixpath.splitext(name)[0], language) or in_name
                words = len(in_name | (asked & _stems(source, language)))
                yield NameMatch(source, words, words / len(asked), len(in_name & own) / len(own))

    def _holders(self, stems: set[str], is_in_range: Callable[[str], bool]) -> list[str]:
        """For each stem, some of the sources whose names hold it: those with the most stems."""
        holders = []
        for each in stems:
            start = each[:-1] if len(each) > 3 else each  # a stemmer may change the last letter
            places = (found.start() for found in re.finditer(re.escape(start), self._names))
            numbers = (bisect_right(self._starts, place) - 1 for place in places)
            in_range = (at for at in numbers if is_in_range(self._sources[at]))
            holders.append(set(islice(in_range, _MOST_HOLDERS)))

        counts = Counter(chain.from_iterable(holders))

        def rank(number: int) -> tuple[int, int]:
            return -counts[number], len(self._sources[number])

        chosen = {at for each in holders for at in nsmallest(_MOST_LOOKED_AT, each, key=rank)}
        return [self._sources[number] for number in sorted(chosen)]


def _name_of(source: str) -> str:
    return source.removesuffix("/").rpartition("/")[2]


def _stems(text: str, language: str) -> set[str]:
    """With the pieces of words such as TaxReturn2023."""
    words = (word for word, role in split(text) if role is not Role.WHOLE)
    return {stem(fold(word), language) for word in words}


def _telling_stems(text: str, language: str) -> set[str]:
    words = [word.lower() for word, role in split(text) if role is Role.WORD]
    telling = [
        word
        for word in words
        if word not in FRAMING_WORDS and {language, DEFAULT}.isdisjoint(stop_word_in(word))
    ]
    return {stem(fold(word), language) for word in telling or words}
