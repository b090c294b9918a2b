"""Tells a text's language by its stop words, and stems words with Snowball's stemmer for it.

Stop words are those so common that they say next to nothing, such as "the".
"""

from collections import Counter
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

import Stemmer
from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

# Tantivy has lists for these. Its English one is too short to tell English by.
_LISTED_BY_TANTIVY = """german french spanish portuguese italian dutch swedish danish norwegian
    finnish hungarian russian""".split()
# Apart from English, these are just long enough to tell the language by.
_OWN_LISTS = {
    "english": """a about am an and any are as at be been being but by can could did do does for
        from had has have he her him his how i if in into is it its me my of on or our s she should
        so some such t than that the their them then there these they this those to was we were what
        when where which who whom whose why will with would you your""",
    "romanian": "și şi în de la cu pe din care este sunt pentru că nu se un o mai ce sau fost",
    "turkish": "ve bir bu için ile de da çok daha olarak gibi ne mi ama olan kadar sonra her nasıl",
    "polish": """w z na się nie jest że od po jak przez dla ale czy oraz są być był była było który
        która które tym tego za co już tylko gdzie kiedy we ze przy jego jej""",
    "czech": """v se na je že z ve pro jsou jako ale od po za byl byla bylo který která které
        nebo také jsem při už kde kdy jak co podle až být není""",
    "serbian": """u je se na za su da od sa koji koja koje ili kao što ali bio bila bilo nije biti
        iz kod gde gdje kada kako će sam smo и у је се на за су да од са који која које или као што
        али није из где када како ће""",
    "catalan": """el la els les de del dels que en un una és amb per als al es ha són però més
        aquest aquesta això també molt hi ho seu seva quan""",
    "basque": "eta da ez du dira bat ere izan zen dute baina edo hau hori dago daude zuen non noiz",
    "estonian": """ja ei ka oli mis kui aga või ning kes oma siis nii seda selle kus millal kuidas
        olid ole veel juba mida pärast""",
    "lithuanian": """ir yra kad su iš bet į buvo kaip tai ar apie nuo dėl iki kur kada taip arba jo
        jos kuris kuri prie labai""",
    "indonesian": """yang dan di dengan untuk dari ini itu tidak dalam akan pada adalah ke juga saya
        kami atau ada oleh sudah karena bisa apa bagaimana mana kapan""",
    "irish": "agus na ar le sa tá bhí ní atá seo sin ag chun níl freisin cad conas cá leis sé sí",
    "esperanto": "la kaj de en estas al ne por kun mi ke sur el sed kiu tiu estis ĉu kie kiel ĉi",
    "sesotho": "le ho ka ya ba ha tsa hore ke ena empa hape kapa haholo moo jwang eng bona tse",
    "persian": "از به که را این با است برای آن یک شد شده بود هم تا می های نیز کرد چه کجا چگونه",
    "nepali": "र छ छन् मा पनि थियो लागि यो त्यो भएको गरेको छैन कहाँ कसरी हुन्छ गर्न तर",
    "yiddish": "און איז די דער דאס פון מיט ניט נישט אויף צו איך זיי האט וואס ווי זענען",
}
# Of two languages with as many stop words in a text, the earlier is chosen.
LANGUAGES = tuple(
    dict.fromkeys(["english", "romanian", "turkish", *_LISTED_BY_TANTIVY, *_OWN_LISTS])
)
# These make a sentence of a question and say nothing of its subject, but they are still searched.
FRAMING_WORDS = frozenset(
    """much many long often please tell know find show need want get gets got give say says again
    exactly actually currently usually remind look see just really supposed according
    viel viele lange oft bitte combien cuánto cuánta cuántos quanto quanta quantos""".split()
)
_OWN_SETS = {language: frozenset(words.split()) for language, words in _OWN_LISTS.items()}
_IN_AN_OWN_LIST = frozenset(chain.from_iterable(_OWN_SETS.values()))
_MAX_LENGTH = 10
DEFAULT = "english"
# These write a compound as one word, as in Hausratversicherung.
COMPOUNDING = frozenset(
    ["german", "dutch", "swedish", "danish", "norwegian", "finnish", "estonian", "hungarian"]
)
# A long text is judged by this many characters from its start, and as many from its middle.
_SAMPLE_LENGTH = 600


@lru_cache(maxsize=50_000)
def stop_word_in(word: str) -> tuple[str, ...]:
    """The languages in which this lower-case word is a stop word."""
    if len(word) > _MAX_LENGTH or not word[:1].isalpha():
        return ()
    if word not in _IN_AN_OWN_LIST and _remover(*_LISTED_BY_TANTIVY).analyze(word):
        return ()  # most words are in no list, which one look tells
    return tuple(language for language in LANGUAGES if _is_stop_word(word, language))


def _is_stop_word(word: str, language: str) -> bool:
    if language in _OWN_SETS:
        return word in _OWN_SETS[language]
    words_left = _remover(language).analyze(word)
    return not words_left


@cache
def _remover(*languages: str) -> TextAnalyzer:
    """Drops a word that is a stop word in any of these."""
    builder = TextAnalyzerBuilder(Tokenizer.raw())
    for language in languages:
        builder = builder.filter(Filter.stopword(language))
    return builder.build()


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
    return max(LANGUAGES, key=lambda language: votes.get(language, 0))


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
