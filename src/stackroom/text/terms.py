"""Splits text into keyword terms. Documents and queries go through the same rules.

There are three steps:

1. The text is cut into *tokens* at spaces and at most punctuation: `Loading_userPrefs`.
2. `split` gives a token's *words*, `Loading` and `userPrefs`, and what else stands for it: the
   pieces `user` and `Prefs`, and the whole.
3. `forms` folds and stems each of these into the *terms* that are indexed, such as `load`.

An amount or a date also gets a term for its value, such as `=12500`, however it is written.
"""

import re
import unicodedata
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from stackroom.text.amounts import amounts_in, in_ascii_digits
from stackroom.text.dates import Date, dates_in
from stackroom.text.language import stem

# Scripts written without spaces, and Korean, which joins endings to its words.
_UNSPACED_RANGES = (
    "\u0e00-\u0eff"  # Thai and Lao
    "\u1000-\u109f"  # Burmese
    "\u1780-\u17ff"  # Khmer
    "\u3005\u3041-\u30fa\u30fc"  # Japanese kana, with the signs for repetition and length
    "\u3400-\u9fff\U00020000-\U0002ffff"  # Chinese characters
    "\uac00-\ud7af"  # Korean
)
# Marks that people often leave out.
_ACCENT_RANGES = (
    "\u0300-\u036f"  # Latin, Greek and Cyrillic
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc"  # Arabic
)
# The scripts of India and Sri Lanka, whose vowel signs `\w` does not match.
_INDIC_RANGES = "\u0900-\u0963\u0970-\u0dff"
# Letters and digits of a script that has spaces.
_WORD = rf"(?:[^\W_{_UNSPACED_RANGES}]++|[{_ACCENT_RANGES}{_INDIC_RANGES}])++"

# Either a run of unspaced script or a word.
_UNSPACED_RUN_OR_WORD = re.compile(f"([{_UNSPACED_RANGES}]+)|({_WORD})")
# Words and the signs that join or end them, as in OPS-0417, os.path, C++ and C#.
_COMPOUND = re.compile(rf"{_WORD}(?:[-_.]+{_WORD})*(?:\+\+|#)?")
# Within a compound, a name joined by hyphens or by underscores: load_prefs in app.load_prefs.
_INNER_NAME = re.compile(r"\w+(?:-+\w+)+|[^\W_]+(?:_+[^\W_]+)+")
# Within a compound, a version: 3.2.14 in v3.2.14-beta.
_INNER_VERSION = re.compile(r"\d+(?:\.\d+)+")
# A name that starts with a dot: .NET and .env, and the same in ASP.NET but not in os.path.
_DOTTED_NAME = re.compile(r"(?<![\w.])\.[A-Za-z]\w+|\.[A-Z]{2,}\b")
# One piece of a word in camel case: HTTP, Server and 2 in HTTPServer2.
CAMEL_CASE_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# A word of a title, with the signs that tell C++ and C# from C.
_TITLE_WORD = re.compile(r"[^\W_]+[+#]*")
_ACCENT = re.compile(f"[{_ACCENT_RANGES}]")

_UNICODE_HYPHEN = "\u2010"
# Characters that are typed as plainer ones, but that Unicode does not take apart.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", _UNICODE_HYPHEN: "-"}
)
# Letters for which Arabic, Persian, Urdu and Yiddish keyboards give different characters.
_KEYBOARD_LETTERS = str.maketrans(
    {"ی": "ي", "ى": "ي", "ے": "ي", "ک": "ك", "ة": "ه", "ہ": "ه", "ھ": "ه", "ۀ": "ه", "ە": "ه"}
    | {"ٱ": "ا", "װ": "וו", "ױ": "וי", "ײ": "יי"}
)
# How these are typed on a keyboard that lacks them.
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
_HALF_SPACE = "\u200c"  # Persian puts it inside words, and many people leave it out
_JOINER = "\u200d"  # it changes only how letters look
# The signs that a compound can hold, and that therefore do not end a token.
_JOINERS = frozenset("-_.+#")
# A longer word is cut to this length, and a longer compound is indexed only by its words.
_MAX_TERM_LENGTH = 80
# A word with more pieces than this is a hash or a key, not camel case.
_MAX_PIECES = 7

# The caches of tokens are started afresh when together they take about this much memory.
_max_cache_bytes = 25_000_000
# Estimates of the memory that a cached token takes: a fixed part, and one for each of its bytes.
_BYTES_PER_ENTRY = 200
_BYTES_PER_TOKEN_BYTE = 5
# In digits. A table has millions of longer ones, which would push the words out of the cache.
_LONGEST_CACHED_NUMBER = 4
_ASIDE = "\0"  # which no term can hold


class Role(IntEnum):
    """How something that `split` gives is related to its token."""

    WORD = 1  # also a pair of neighbouring characters in unspaced text
    WHOLE = 2  # OPS-0417, load_user_prefs, 3.2.14
    PIECE = 3  # of camelCase, or one character of unspaced text


def fold(word: str) -> str:
    """The word in lower case and without accents."""
    if word.isascii():
        return word.lower()
    decomposed = unicodedata.normalize("NFD", word.casefold())
    without_accents = _ACCENT.sub("", decomposed)
    plain = unicodedata.normalize("NFC", without_accents).translate(_PLAIN_LETTERS)
    return in_ascii_digits(plain.translate(_KEYBOARD_LETTERS))


def as_name(text: str) -> str:
    """A title as it is compared: without case, accents and punctuation."""
    folded = fold(unicodedata.normalize("NFKC", text))
    return " ".join(_TITLE_WORD.findall(folded))


def split(token: str) -> Iterator[tuple[str, Role]]:
    """A token's words in order, each followed by its pieces, and then its compounds."""
    is_plain_word = token.isascii() and token.isalpha() and (token[1:].islower() or token.isupper())
    if is_plain_word:  # most tokens are, so they skip the rest
        yield token[:_MAX_TERM_LENGTH], Role.WORD
        return

    token = unicodedata.normalize("NFKC", token).replace(_UNICODE_HYPHEN, "-")
    token = token.replace(_JOINER, "")
    for unspaced_run, word in _UNSPACED_RUN_OR_WORD.findall(token):
        if word:
            yield word[:_MAX_TERM_LENGTH], Role.WORD
            for piece in _camel_case_pieces(word):
                yield piece, Role.PIECE
        else:
            yield from _split_unspaced(unspaced_run)
    if not token.isalnum():
        for compound in _compounds(token):
            yield compound, Role.WHOLE
    if _HALF_SPACE in token:
        for _, word in _UNSPACED_RUN_OR_WORD.findall(token.replace(_HALF_SPACE, "")):
            yield word[:_MAX_TERM_LENGTH], Role.PIECE


def _camel_case_pieces(word: str) -> list[str]:
    """A word's pieces of two characters or more, if it has several."""
    is_one_piece = word.isalpha() and word[1:].islower()
    if is_one_piece or not word.isascii():
        return []
    pieces = CAMEL_CASE_PIECE.findall(word)
    if not 2 <= len(pieces) <= _MAX_PIECES:
        return []
    return [piece for piece in pieces if len(piece) > 1]


def _split_unspaced(run: str) -> Iterator[tuple[str, Role]]:
    """Each pair of neighbouring characters serves as a word, since the real ones are unknown."""
    if len(run) == 1:
        yield run, Role.WORD
        return
    for index in range(len(run) - 1):
        yield run[index : index + 2], Role.WORD
    for character in run:
        yield character, Role.PIECE


def _compounds(token: str) -> list[str]:
    """The compounds in a token, each followed by the names and versions within it."""
    compounds: list[str] = []
    for compound in _COMPOUND.findall(token):
        if len(compound) <= _MAX_TERM_LENGTH and not _JOINERS.isdisjoint(compound):
            inner = _INNER_NAME.findall(compound) + _INNER_VERSION.findall(compound)
            compounds += dict.fromkeys([compound, *inner])  # each once
    dotted_names = _DOTTED_NAME.findall(token)
    return compounds + [name for name in dotted_names if len(name) <= _MAX_TERM_LENGTH]


@lru_cache(maxsize=30_000)
def forms(word: str, role: Role, language: str) -> tuple[str, ...]:
    """A word's terms: folded and, unless it is a compound, stemmed.

    Stemmers need the accents, but people leave them out. So a word with accents is stemmed both
    ways, and may have several terms. Müller has one for Mueller too.
    """
    folded = fold(word)
    if not folded:
        return ()
    if role is Role.WHOLE:
        return (folded,)
    if word.isascii():
        return (stem(folded, language),)
    lower = word.lower()
    spellings = lower.translate(_KEYBOARD_LETTERS), folded, fold(lower.translate(_SPELT_OUT))
    stems = (fold(stem(spelling, language)) for spelling in dict.fromkeys(spellings))
    return tuple(dict.fromkeys(stems))


def value_term(value: str | Date) -> str:
    """The term for an amount's plain spelling, or for a date. No word's term starts like it."""
    return f"={value}"


def _value_terms(text: str) -> Iterator[str]:
    """A day is also found by its month, and without its year."""
    for amount in amounts_in(text):
        is_plain = amount.readings == (text[amount.start : amount.end],)
        if not is_plain and amount.end - amount.start <= _MAX_TERM_LENGTH:
            yield from map(value_term, amount.readings)
    for mention in dates_in(text):
        for date in mention.readings:
            yield value_term(date)
            if date.day:
                yield value_term(date._replace(day=None))
                yield value_term(date._replace(year=None))


class _TokenCache(dict[bytes, str]):
    """Gives a token's terms, each followed by a space, and remembers the answer.

    The main term of each word comes first. Any others stand between two `_ASIDE` marks. This is a
    dict with `__missing__` so that a token seen before runs no Python code at all.
    """

    def __init__(self, language: str) -> None:
        self._language = language
        self.estimated_bytes = 0

    def __missing__(self, token: bytes) -> str:
        if token.isdigit() and len(token) > _LONGEST_CACHED_NUMBER:
            return f"{token[:_MAX_TERM_LENGTH].decode()} "
        main_terms: list[str] = []
        other_terms: list[str] = []
        for word, role in split(token.decode()):
            terms = forms(word, role, self._language)
            if role is Role.WORD:
                main_terms += terms[:1]
                other_terms += terms[1:]
            else:
                other_terms += terms

        joined = " ".join([*main_terms, ""])
        if other_terms:
            joined += f"{_ASIDE}{' '.join(other_terms)} {_ASIDE}"
        self[token] = joined
        self.estimated_bytes += _BYTES_PER_ENTRY + _BYTES_PER_TOKEN_BYTE * len(token)
        return joined


_caches: dict[str, _TokenCache] = {}  # by language


def _cache_for(language: str) -> _TokenCache:
    if sum(cache.estimated_bytes for cache in list(_caches.values())) > _max_cache_bytes:
        _caches.clear()
    cache = _caches.get(language)
    if cache is None:
        cache = _TokenCache(language)
        _caches[language] = cache
    return cache


def allow_caches(megabytes: int) -> None:
    """For a process that does nothing but make terms, and ends when it has made them."""
    global _max_cache_bytes
    _max_cache_bytes = megabytes * 10**6


def forget_tokens() -> None:
    _caches.clear()
    forms.cache_clear()


def _can_be_in_token(byte: int) -> bool:
    """All bytes outside ASCII can: what they mean is left to `split`."""
    character = chr(byte)
    return not character.isascii() or character.isalnum() or character in _JOINERS


# A table for `bytes.translate` that turns every other byte into a space.
_SEPARATORS_TO_SPACES = bytes(byte if _can_be_in_token(byte) else ord(" ") for byte in range(256))


def analyse(text: str, language: str) -> str:
    """The terms of a text, joined by single spaces.

    The words' main terms come first and in order, so that phrases can be matched. All indexed text
    passes through here, so it works on bytes and leaves the loops to built-in functions.
    """
    spaced = text.encode(errors="replace").translate(_SEPARATORS_TO_SPACES)
    # Without its full stop, the last word of a sentence is a token that the cache knows.
    tokens = spaced.replace(b". ", b" ").split()
    runs = "".join(map(_cache_for(language).__getitem__, tokens)).split(_ASIDE)
    main_terms, other_terms = runs[::2], runs[1::2]
    return "".join([*main_terms, *other_terms, " ".join(_value_terms(text))]).rstrip(" ")
