"""Tells a text's language by its stop words, and stems words with Snowball's stemmer for it."""

from collections import Counter
from functools import cache
from itertools import chain
from typing import NamedTuple

import Stemmer

from stackroom.text.stop_words import LANGUAGES, stop_word_in

DEFAULT = "english"
# These write a compound as one word, as in Hausratversicherung.
COMPOUNDING = frozenset(
    ["german", "dutch", "swedish", "danish", "norwegian", "finnish", "estonian", "hungarian"]
)
# A long text is judged by this many characters from its start, and as many from its middle.
_SAMPLE_LENGTH = 600


class _Script(NamedTuple):
    """A range of characters, and the languages that are written in them, the likeliest first."""

    first: str
    last: str
    languages: tuple[str, ...]


_SCRIPTS = (
    _Script("\u0370", "\u03ff", ("greek",)),
    _Script("\u0400", "\u04ff", ("russian", "serbian")),
    _Script("\u0530", "\u058f", ("armenian",)),
    _Script("\u0600", "\u06ff", ("arabic", "persian")),
    _Script("\u0900", "\u097f", ("hindi", "nepali")),
    _Script("\u0b80", "\u0bff", ("tamil",)),
)


def detect(text: str) -> str:
    """The language that has the most different stop words in the text."""
    if len(text) < 2 * _SAMPLE_LENGTH:
        tokens = text.lower().split()
    else:  # the words at the cuts are left out, since half a word may be one in another language
        middle = len(text) // 2
        tokens = text[:_SAMPLE_LENGTH].lower().split()[:-1]
        tokens += text[middle : middle + _SAMPLE_LENGTH].lower().split()[1:-1]
    votes = Counter(chain.from_iterable(map(stop_word_in, set(tokens))))
    return max(LANGUAGES, key=lambda language: votes[language])


def stem(word: str, language: str) -> str:
    """A word without its ending. One in a script that the language does not use goes by that."""
    if not word.isascii():
        for script in _SCRIPTS:
            if script.first <= word[0] <= script.last and language not in script.languages:
                language = script.languages[0]
    stemmed: str = _stemmer(language).stemWord(word)
    return stemmed or word


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    """With no cache, a call never lets go of the interpreter, so threads can share it."""
    return Stemmer.Stemmer(language, maxCacheSize=0)
