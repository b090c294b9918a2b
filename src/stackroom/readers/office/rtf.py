"""Rewrites what anydoc would misread in RTF: symbols, exponents, forms, changes and margins."""

import re

from stackroom.readers.inline import not_read, tick
from stackroom.readers.symbol_fonts import as_shown, symbol

_SYMBOL_FONT = re.compile(
    rb"\\f(\d+)(?:\\\w+ ?|\{[^{}]*\})+ ?(Symbol|Wingdings(?: \d)?|Webdings)\b"
)
# A change of font, any further settings, and the text up to the next setting or brace.
_TEXT_IN_A_FONT = re.compile(
    rb"(\\f(\d+)(?:\s*\\(?!f\d|u\d|u-|par|plain|cell)[a-z]+-?\d*+)*+ ?[\r\n]*)"
    rb"((?:\\'\w\w|[^\\{}\r\n])++)"
)
_ESCAPED_BYTE = re.compile(rb"\\'([0-9a-fA-F]{2})")
# Word's way to write one symbol.
_SYMBOL_FIELD = re.compile(
    rb'\{\\field\s*\{\\\*\\fldinst\s*SYMBOL (\d{1,5}) \\\\f "([^"]*)"[^{}]*\}'
    rb"\s*\{\\fldrslt[^{}]*\}\}"
)
_FORM_FIELD = re.compile(
    rb"\{\\field[^{}]*\{\\\*\\fldinst(?P<settings>(?:(?!fldrslt).){0,200}?"
    rb"FORM(?P<kind>CHECKBOX|DROPDOWN).{0,5000}?)"
    rb"(?=\{\\fldrslt)",
    re.DOTALL,
)
_FIELD_RESULT = re.compile(rb"\\ff(?:def)?res(\d+)")
_CHOICE = re.compile(rb"\\ffl ([^{}]*)")
_RESULT_IS_THE_DEFAULT = b"25"
_RAISED_NUMBER = re.compile(rb"(\\(?:super|up[1-9]\d*)\b(?:\s*\\[a-z]+-?\d*+)*+\s*)(?=-?\d)")
_SET_APART = {
    b"Header or footer": re.compile(rb"(?<=\{)\\(header|footer)[lrf]?(?![a-z]) ?"),
    b"Comment": re.compile(rb"(?<=\{)\\\*\\annotation(?![a-z]) ?"),
    b"Tracked insertion": re.compile(rb"(?<!\\)\\revised(?![a-z0]) ?"),
}
_BRACE = re.compile(rb"\\.|[{}]")  # an escaped one is matched so that it is passed over
_END_OF_PARAGRAPH = re.compile(rb"\\par(?![a-z])")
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
    body = _FORM_FIELD.sub(_value_of_form_field, body)
    body = _RAISED_NUMBER.sub(rb"\1{^}", body)
    for label, opening in _SET_APART.items():
        body = _labelled(body, opening, label)
    return data[:end_of_fonts] + _DELETED_OR_HIDDEN.sub(rb"\\strike", body)


def _labelled(body: bytes, opening: re.Pattern[bytes], label: bytes) -> bytes:
    """Puts the rest of each group with this opening in square brackets, as ordinary text."""
    pieces, position = [], 0
    while found := opening.search(body, position):
        depth, end = 0, len(body)
        for brace in _BRACE.finditer(body, found.end()):
            depth += {b"{": 1, b"}": -1}.get(brace[0], 0)
            if depth < 0:
                end = brace.start()
                break
        content = _END_OF_PARAGRAPH.sub(b" ", body[found.end() : end])
        ending = rb"\par" if label.startswith(b"Header") else b""
        pieces += [body[position : found.start()], b"{[%s: }%s{]}%s" % (label, content, ending)]
        position = end
    return b"".join([*pieces, body[position:]])


def _field_as_text(field: re.Match[bytes]) -> bytes:
    return _as_rtf(symbol(int(field[1]), field[2].decode("latin-1")))


def _value_of_form_field(field: re.Match[bytes]) -> bytes:
    """The field, with its tick or its choice as text before it."""
    results = _FIELD_RESULT.findall(field["settings"])
    result = next((int(each) for each in results if each != _RESULT_IS_THE_DEFAULT), None)
    choices: list[bytes] = _CHOICE.findall(field["settings"])
    if field["kind"] == b"DROPDOWN":
        return b"{%s}%s" % (b"".join(choices[result or 0 :][:1]), field[0])
    return _as_rtf(not_read("a tick box") if result is None else tick(bool(result))) + field[0]


def _as_rtf(text: str) -> bytes:
    if text.isascii() and text.replace(" ", "").replace(";", "").isalnum():
        return text.encode()
    units = memoryview(text.encode("utf-16")[2:]).cast("h")
    return b"{\\uc0%s}" % b"".join(b"\\u%d " % unit for unit in units)
