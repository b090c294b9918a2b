"""Tells a text's language by its commonest words, to choose a stemmer."""

from collections import Counter
from functools import cache, lru_cache
from itertools import chain

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

DEFAULT = "english"
# Tantivy's lists serve for the rest. Its English one is too short to tell English by, and lacks the question words.
_OWN_STOP_WORDS = {
    "english": """a about am an and any are as at be been being but by can could did do does for from had has have he
        her him his how i if in into is it its me my of on or our s she should so some such t than that the their them
        then there these they this those to was we were what when where which who whom whose why will with would you
        your""",
    "romanian": "și şi în de la cu pe din care este sunt pentru că nu se un o mai ce sau fost",
    "turkish": "ve bir bu için ile de da çok daha olarak gibi ne mi ama olan kadar sonra her nasıl",
}
LANGUAGES = (
    *_OWN_STOP_WORDS,
    *("german", "french", "spanish", "portuguese", "italian", "dutch"),
    *("swedish", "danish", "norwegian", "finnish", "hungarian", "russian"),
)
_SCRIPTS = (
    ("\u0370", "\u03ff", "greek"),
    ("\u0400", "\u04ff", "russian"),
    ("\u0600", "\u06ff", "arabic"),
)


@cache
def _stop_filter(language: str) -> TextAnalyzer:
    own = _OWN_STOP_WORDS.get(language)
    return _analyzer(Filter.custom_stopword(own.split()) if own else Filter.stopword(language))


@cache
def _stemmer(language: str) -> TextAnalyzer:
    return _analyzer(Filter.stemmer(language))


def _analyzer(step: Filter) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.raw()).filter(step).build()


@lru_cache(maxsize=50_000)
def stop_word_in(word: str) -> tuple[str, ...]:
    """The languages in which this lower-case word says next to nothing."""
    if len(word) > 10 or not word.isalpha():
        return ()
    return tuple(language for language in LANGUAGES if not _stop_filter(language).analyze(word))


def stem(word: str, language: str) -> str:
    """A word in a script of its own goes to that script's stemmer, whatever the text around it."""
    if not word.isascii():
        language = next((name for low, high, name in _SCRIPTS if low <= word[0] <= high), language)
    return "".join(_stemmer(language).analyze(word)) or word


def detect(text: str) -> str:
    middle = len(text) // 2
    sample = text if len(text) < 1200 else f"{text[:600]} {text[middle : middle + 600]}"
    votes = Counter(chain.from_iterable(map(stop_word_in, set(sample.lower().split()))))
    return max(LANGUAGES, key=lambda language: votes[language] - (language != DEFAULT) / 2)
