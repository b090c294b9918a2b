"""Tells a text's language by its stop words, and stems words in that language.

A stop word is one so common that it says next to nothing, such as "the".
"""

from collections import Counter
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

DEFAULT = "english"
# Tantivy's lists of stop words serve for the other languages. Its English one is too short to tell
# English by, and lacks the question words.
_OWN_STOP_WORDS = {
    "english": """a about am an and any are as at be been being but by can could did do does for
        from had has have he her him his how i if in into is it its me my of on or our s she should
        so some such t than that the their them then there these they this those to was we were what
        when where which who whom whose why will with would you your""",
    "romanian": "și şi în de la cu pe din care este sunt pentru că nu se un o mai ce sau fost",
    "turkish": "ve bir bu için ile de da çok daha olarak gibi ne mi ama olan kadar sonra her nasıl",
}
# Of two with as many stop words in a text, the earlier is chosen. So the default comes first.
LANGUAGES = (
    "english",
    "romanian",
    "turkish",
    "german",
    "french",
    "spanish",
    "portuguese",
    "italian",
    "dutch",
    "swedish",
    "danish",
    "norwegian",
    "finnish",
    "hungarian",
    "russian",
)
# Longer words are not looked up in the lists.
_MAX_STOP_WORD_LENGTH = 10
# A long text is judged by this many characters from its start, and as many from its middle.
_SAMPLE_LENGTH = 600


class _Script(NamedTuple):
    """A range of characters, and the language whose stemmer suits them."""

    first: str
    last: str
    language: str


_SCRIPTS = (
    _Script("\u0370", "\u03ff", "greek"),
    _Script("\u0400", "\u04ff", "russian"),
    _Script("\u0600", "\u06ff", "arabic"),
)


def detect(text: str) -> str:
    """The language that has the most different stop words in the text."""
    if len(text) < 2 * _SAMPLE_LENGTH:
        tokens = text.lower().split()
    else:  # the words at the cuts are left out, since half a word may be one in another language
        middle = len(text) // 2
        tokens = text[:_SAMPLE_LENGTH].lower().split()[:-1]
        tokens += text[middle : middle + _SAMPLE_LENGTH].lower().split()[1:-1]
    words = set(filter(str.isalpha, tokens))
    votes = Counter(chain.from_iterable(map(stop_word_in, words)))
    return max(LANGUAGES, key=lambda language: votes[language])


@lru_cache(maxsize=50_000)
def stop_word_in(word: str) -> tuple[str, ...]:
    """The languages in which this lower-case word is a stop word."""
    if len(word) > _MAX_STOP_WORD_LENGTH or not word.isalpha():
        return ()
    return tuple(language for language in LANGUAGES if _is_stop_word(word, language))


def stem(word: str, language: str) -> str:
    """A word without its ending.

    One in Greek, Cyrillic or Arabic script is stemmed as such, whatever the text around it.
    """
    if not word.isascii():
        for script in _SCRIPTS:
            if script.first <= word[0] <= script.last:
                language = script.language
    stems = _stemmer(language).analyze(word)
    return "".join(stems) or word


def _is_stop_word(word: str, language: str) -> bool:
    words_left = _stop_word_remover(language).analyze(word)
    return not words_left


@cache
def _stop_word_remover(language: str) -> TextAnalyzer:
    if language in _OWN_STOP_WORDS:
        return _analyzer(Filter.custom_stopword(_OWN_STOP_WORDS[language].split()))
    return _analyzer(Filter.stopword(language))


@cache
def _stemmer(language: str) -> TextAnalyzer:
    return _analyzer(Filter.stemmer(language))


def _analyzer(word_filter: Filter) -> TextAnalyzer:
    """Wraps one of Tantivy's filters, so that it can be applied to a single word."""
    return TextAnalyzerBuilder(Tokenizer.raw()).filter(word_filter).build()
