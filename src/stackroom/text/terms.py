"""Splits text into keyword terms. Documents and queries go through the same rules."""

import re
import unicodedata
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from stackroom.text.language import stem

# Scripts written without spaces (Thai, Lao, Burmese, Khmer, Japanese, Chinese), and Korean, which glues on endings.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
_ACCENTS = "\u0300-\u036f\u0591-\u05bd\u0610-\u061a\u0640\u064b-\u065f\u0670"
_LETTER = f"(?:[^\\W_{_UNSPACED}]|[{_ACCENTS}\u0900-\u0963\u0970-\u0dff])"  # \w lacks the vowel signs of Indic scripts
_run = re.compile(f"([{_UNSPACED}]+)|({_LETTER}+)")
_compound = re.compile(f"{_LETTER}+(?:[-_.]+{_LETTER}+)*(?:\\+\\+|#)?")
_inner_compounds = re.compile(r"\w+(?:-+\w+)+|[^\W_]+(?:_+[^\W_]+)+"), re.compile(r"\d+(?:\.\d+)+")
_piece = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_accent = re.compile(f"[{_ACCENTS}]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "\u2010": "-"}
)
_JOINERS = "-_.+#"
_LONGEST = 80
_REMEMBERED = 40_000_000  # bytes, roughly, for each language


class Role(IntEnum):
    WORD = 1  # also a pair of neighbouring characters in unspaced text
    WHOLE = 2  # OPS-0417, load_user_prefs, 3.2.14
    PIECE = 3  # of camelCase, or one character of unspaced text


def fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    bare = _accent.sub("", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def as_name(text: str) -> str:
    """A title as it is compared: without case, accents and punctuation."""
    return " ".join(re.findall(r"[^\W_]+[+#]*", fold(unicodedata.normalize("NFKC", text))))


def split(token: str) -> Iterator[tuple[str, Role]]:
    """The words of a token that has no spaces, in order, with the wholes and pieces that also stand for it."""
    if token.isascii() and token.isalpha() and token[1:].islower():  # most are
        yield token[:_LONGEST], Role.WORD
        return
    token = unicodedata.normalize("NFKC", token).replace("\u2010", "-")
    for unspaced, word in _run.findall(token):
        if word:
            yield word[:_LONGEST], Role.WORD
            if word.isascii() and 1 < len(pieces := _piece.findall(word)) < 8:
                yield from ((piece, Role.PIECE) for piece in pieces if len(piece) > 1)
        else:
            yield from (
                (unspaced[at : at + 2], Role.WORD) for at in range(max(1, len(unspaced) - 1))
            )
            yield from ((character, Role.PIECE) for character in unspaced if len(unspaced) > 1)
    if not token.isalnum():
        for whole in _compound.findall(token):
            if (
                len(whole) <= _LONGEST
                and not whole.isalnum()
                and any(sign in whole for sign in _JOINERS)
            ):
                inner = (found for pattern in _inner_compounds for found in pattern.findall(whole))
                yield from ((found, Role.WHOLE) for found in dict.fromkeys([whole, *inner]))


@lru_cache(maxsize=30_000)
def forms(word: str, role: Role, language: str) -> tuple[str, ...]:
    """A word's terms. Stemmers need the accents but people leave them out, so it is stemmed both ways."""
    if not (folded := fold(word)) or role is Role.WHOLE:
        return (folded,) if folded else ()
    if word.isascii():
        return (stem(folded, language),)
    return tuple(dict.fromkeys(fold(stem(form, language)) for form in (word.lower(), folded)))


class _Analyser(dict[bytes, str]):
    """Remembers each token's words, and in `others` the rest of its terms: common tokens then cost two look-ups."""

    def __init__(self, language: str) -> None:
        self._language = language
        self.others: dict[bytes, str] = {}
        self.size = 0

    def __missing__(self, token: bytes) -> str:
        words: list[str] = []
        others: list[str] = []
        for word, role in split(token.decode()):
            terms = forms(word, role, self._language)
            words += terms[:1] if role is Role.WORD else ()
            others += terms[1:] if role is Role.WORD else terms
        if others:
            self.others[token] = " ".join(others)
        self.size += 200 + 5 * len(token)
        joined = self[token] = " ".join(words)
        return joined


_analysers: dict[str, _Analyser] = {}
_SEPARATORS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in _JOINERS else 32
    for byte in range(256)
)


def analyse(text: str, language: str) -> str:
    """The terms, joined by spaces: first the words in order, so that phrases can be matched, then the rest."""
    known = _analysers.get(language)
    if known is None or known.size > _REMEMBERED:
        known = _analysers[language] = _Analyser(language)
    tokens = text.encode(errors="replace").translate(_SEPARATORS).replace(b". ", b" ").split()
    words = " ".join(map(known.__getitem__, tokens))
    return " ".join((words, *filter(None, map(known.others.get, tokens))))
