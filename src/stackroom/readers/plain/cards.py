"""Reads calendars and contacts. Both are lines of `NAME;PARAMETER=…:value`, in cards.

It is read leniently, since one odd line must not cost a calendar its other events.
"""

import quopri
import re
from collections.abc import Iterator
from typing import NamedTuple

from stackroom.document import Document
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.limits import Limits
from stackroom.text.decoding import decode

_FOLD = re.compile(r"\n[ \t]")
_FOLD_IN_A_CHARACTER = re.compile(rb"\r?\n[ \t](?=[\x80-\xbf])")  # of UTF-8
# Old contacts break a line of quoted-printable text with an equals sign.
_PRINTABLE_VALUE = re.compile(r"^[^:\n]*QUOTED-PRINTABLE[^:\n]*:(?:.*=\n)+", re.I | re.M)
_LINE = re.compile(r"""^(?:[\w-]+\.)?([\w-]+)((?:[^:"\n]|"[^"\n]*")*+):(.*)""", re.MULTILINE)
_PARAMETER = re.compile(r""";(?:([\w-]+)=)?("[^"]*"|[^;]*)""")
_MOMENT = re.compile(r"\b(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)\d\d(Z?))?\b")
_ESCAPE_OR_SEPARATOR = re.compile(r"\\(.)|;+")

_CARDS = ("VEVENT", "VTODO", "VJOURNAL", "VCARD")
_TITLES = ("SUMMARY", "FN")
_LABELS = {
    "DTSTART": "Start",
    "DTEND": "End",
    "RRULE": "Repeats",
    "EXDATE": "Except",
    "RECURRENCE-ID": "In place of",
    "N": "Name",
    "TEL": "Phone",
    "ADR": "Address",
    "ORG": "Organisation",
    "BDAY": "Birthday",
}
_WITH_MOMENTS = "DTSTART DTEND DUE COMPLETED RRULE RDATE EXDATE RECURRENCE-ID BDAY ANNIVERSARY"
# What only programs use, and what is encoded data.
_LEFT_OUT = """UID DTSTAMP CREATED LAST-MODIFIED SEQUENCE TRANSP CLASS VERSION PRODID REV
    PHOTO LOGO SOUND KEY"""


class _Field(NamedTuple):
    name: str
    parameters: dict[str, str]
    value: str


def read_cards(data: bytes, limits: Limits) -> Document:
    builder = DocumentBuilder(limits)
    add_cards(builder, decode(_FOLD_IN_A_CHARACTER.sub(b"", data)))
    return builder.build()


def add_cards(builder: DocumentBuilder, text: str) -> None:
    """Each event, task or person becomes a section. Text without any is added as it stands."""
    cards = list(_cards(text))
    for fields in cards:
        titles = [_value(field) for field in fields if field.name in _TITLES]
        builder.add_heading(2, " ".join(titles) or "Untitled")
        builder.add_paragraph("\n".join(filter(None, map(_line, fields))))
    if not cards:
        builder.add_paragraph(text)


def _cards(text: str) -> Iterator[list[_Field]]:
    """The fields of each. Those of an alarm or a time zone within it are not its own."""
    text = _FOLD.sub("", _PRINTABLE_VALUE.sub(lambda found: found[0].replace("=\n", ""), text))
    open_parts: list[tuple[str, list[_Field]]] = [("", [])]
    for name, parameters, value in _LINE.findall(text):
        name = name.upper()
        if name == "BEGIN":
            open_parts.append((value.strip().upper(), []))
        elif name == "END" and len(open_parts) > 1:
            kind, fields = open_parts.pop()
            if kind in _CARDS:
                # The calendar around an event may say that it is a cancellation or an answer.
                methods = [each for each in open_parts[-1][1] if each.name == "METHOD"]
                yield fields + [each for each in methods if each.value in ("CANCEL", "REPLY")]
        else:
            open_parts[-1][1].append(_Field(name, _parameters(parameters), value))
    yield from (fields for kind, fields in open_parts if kind in _CARDS)  # of a file cut short


def _parameters(written: str) -> dict[str, str]:
    by_name: dict[str, list[str]] = {}
    for name, value in _PARAMETER.findall(written):
        by_name.setdefault(name.upper() or "TYPE", []).append(value.strip('"'))
    return {name: ", ".join(values) for name, values in by_name.items()}


def _line(field: _Field) -> str:
    is_encoded = field.parameters.get("ENCODING", "").upper() in ("B", "BASE64")
    if field.name in (*_LEFT_OUT.split(), *_TITLES) or field.name.startswith("X-") or is_encoded:
        return ""
    value = _value(field)
    details = [field.parameters.get(name) for name in ("CN", "PARTSTAT", "TZID", "TYPE")]
    in_brackets = f" ({', '.join(filter(None, details))})" if any(details) else ""
    label = _LABELS.get(field.name, field.name.capitalize())
    if field.name == "DTEND" and "T" not in field.value:  # it names the day after the last
        label = "Ends before"
    return value and f"{label}: {value}{in_brackets}"


def _value(field: _Field) -> str:
    value = field.value.removeprefix("mailto:").removeprefix("MAILTO:")
    if "QUOTED-PRINTABLE" in str(field.parameters).upper():
        value = decode(quopri.decodestring(value.encode()), field.parameters.get("CHARSET"))
    if field.name in _WITH_MOMENTS.split():
        value = _MOMENT.sub(_as_moment, value)
    if field.name == "URL":
        value = re.sub(r"(?<!\\);", r"\\;", value)  # in an address, a semicolon is no separator
    return _ESCAPE_OR_SEPARATOR.sub(_as_text, value).strip(", ")


def _as_moment(found: re.Match[str]) -> str:
    year, month, day, hour, minute, is_universal = found.groups()
    time = f" {hour}:{minute}{' UTC' if is_universal else ''}" if hour else ""
    return f"{year}-{month}-{day}{time}"


def _as_text(found: re.Match[str]) -> str:
    escaped = found[1]
    if not escaped:
        return ", "
    return "\n" if escaped in "nN" else escaped
