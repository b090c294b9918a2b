"""Makes the signs of typeset text into those of a keyboard, so that either finds the other."""

_LOOKALIKES = {
    " ": "\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
    "'": "‘’‚‛′ʼ´",
    '"': "“”„‟″«»",
    "-": "\u2010\u2011\u2212",
    "": "\u00ad\u200b\u200e\u200f\u2060\ufeff",  # which cannot be seen
}
_TYPED = {sign.encode(): typed.encode() for typed, signs in _LOOKALIKES.items() for sign in signs}
_ASCII = bytes(range(128))


def as_typed(text: str) -> str:
    return text if text.isascii() else utf8_as_typed(text.encode(errors="replace")).decode()


def utf8_as_typed(utf8: bytes) -> bytes:
    others = b"" if utf8.isascii() else utf8.translate(None, _ASCII)  # far less to look through
    for sign in filter(others.__contains__, _TYPED if others else ()):
        utf8 = utf8.replace(sign, _TYPED[sign])
    return utf8
