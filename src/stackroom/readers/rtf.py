"""Rewrites what anydoc would misread in RTF: symbol fonts, raised numbers and deleted text."""

import re

from stackroom.readers.symbol_fonts import as_shown, symbol

_SYMBOL_FONT = re.compile(
    rb"\\f(\d+)(?:\\\w+ ?|\{[^{}]*\})+ ?(Symbol|Wingdings(?: \d)?|Webdings)\b"
)
# A change of font, any further settings, and the text up to the next setting or brace.
_TEXT_IN_A_FONT = re.compile(
    rb"(\\f(\d+)(?: ?\\(?!f\d|u\d|u-|par|plain|cell)[a-z]+-?\d*+)*+ ?)((?:\\'\w\w|[^\\{}\r\n])++)"
)
_ESCAPED_BYTE = re.compile(rb"\\'([0-9a-fA-F]{2})")
# Word's way to write one symbol.
_SYMBOL_FIELD = re.compile(
    rb'\{\\field\s*\{\\\*\\fldinst\s*SYMBOL (\d{1,5}) \\\\f "([^"]*)"[^{}]*\}'
    rb"\s*\{\\fldrslt[^{}]*\}\}"
)
_RAISED_NUMBER = re.compile(rb"(\\super\b(?:\s*\\[a-z]+-?\d*+)*+\s*)(?=-?\d)")
_DELETED_OR_HIDDEN = re.compile(rb"(?<!\\)\\(?:deleted|v)(?![a-z])")


def as_seen(data: bytes) -> bytes:
    """Deleted and hidden text become struck text, which a read marks."""
    fonts = {found[1]: found for found in _SYMBOL_FONT.finditer(data)}
    end_of_fonts = max((found.end() for found in fonts.values()), default=0)

    def in_its_font(found: re.Match[bytes]) -> bytes:
        if found[2] not in fonts:
            return found[0]
        text = _ESCAPED_BYTE.sub(lambda byte: bytes.fromhex(byte[1].decode()), found[3])
        return found[1] + _as_rtf(as_shown(text.decode("latin-1"), fonts[found[2]][2].decode()))

    body = _TEXT_IN_A_FONT.sub(in_its_font, data[end_of_fonts:]) if fonts else data
    body = _SYMBOL_FIELD.sub(_field_as_text, body)
    body = _RAISED_NUMBER.sub(rb"\1 ^", body).replace(b"  ^", b" ^")
    return data[:end_of_fonts] + _DELETED_OR_HIDDEN.sub(rb"\\strike", body)


def _field_as_text(field: re.Match[bytes]) -> bytes:
    return _as_rtf(symbol(int(field[1]), field[2].decode("latin-1")))


def _as_rtf(text: str) -> bytes:
    if text.isascii() and text.replace(" ", "").replace(";", "").isalnum():
        return text.encode()
    units = memoryview(text.encode("utf-16")[2:]).cast("h")
    return b"{\\uc0%s}" % b"".join(b"\\u%d " % unit for unit in units)
