"""Makes the signs of typeset text into those of a keyboard, so that either finds the other."""

import re

_LOOKALIKES = {
    " ": "\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
    "'": "‘’‚‛′ʼ´",
    '"': "“”„‟″«»",
    "-": "\u2010\u2011\u2212",
    "": "\u00ad\u200b\u200e\u200f\u2060\ufeff",  # which cannot be seen
}
_TYPED = {sign.encode(): typed.encode() for typed, signs in _LOOKALIKES.items() for sign in signs}
_ANY = re.compile(b"|".join(_TYPED))


def as_typed(text: str) -> str:
    return text if text.isascii() else utf8_as_typed(text.encode(errors="replace")).decode()


def utf8_as_typed(utf8: bytes) -> bytes:
    return utf8 if utf8.isascii() else _ANY.sub(lambda sign: _TYPED[sign[0]], utf8)
