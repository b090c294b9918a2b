"""Reads calendars and contacts. Both are cards, with a line for each field.

vobject parses the lines. Its reader of whole files is not used, since that refuses a file which is
cut short, and drops what follows a bare comma.
"""

import datetime
import io
import quopri
import re
import zoneinfo
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from dateutil import tz
from vobject.base import ContentLine, VObjectError, getLogicalLines, textLineToContentLine

from stackroom.document import PLACE_LABEL, Document, Event
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import not_read
from stackroom.readers.limits import Limits
from stackroom.readers.plain.repeats import Timetable
from stackroom.text.decoding import decode

_FOLD_IN_A_CHARACTER = re.compile(rb"\r?\n[ \t](?=[\x80-\xbf])")  # of UTF-8
_MOMENT = re.compile(r"\b(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)\d\d(Z?))?\b")
_ESCAPE_OR_SEPARATOR = re.compile(r"\\(.)|;+")

_CARDS = ("VEVENT", "VTODO", "VJOURNAL", "VCARD")
_NAMING_A_ZONE = ("X-WR-TIMEZONE", "TZID")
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
    "X-ABRELATEDNAMES": "Related",
    "X-ABDATE": "Date",
    "X-ANNIVERSARY": "Anniversary",
    "X-SPOUSE": "Partner",
    "X-SOCIALPROFILE": "Profile",
    "X-MAIDENNAME": "Name at birth",
}
_WITH_MOMENTS = "DTSTART DTEND DUE COMPLETED RRULE RDATE EXDATE RECURRENCE-ID BDAY ANNIVERSARY"
# What only programs use, and what is encoded data.
_LEFT_OUT = """UID DTSTAMP CREATED LAST-MODIFIED SEQUENCE TRANSP CLASS VERSION PRODID REV
    PHOTO LOGO SOUND KEY"""


class _Zone(NamedTuple):
    name: str
    rules: datetime.tzinfo
    is_stated: bool = True


def read_cards(data: bytes, limits: Limits) -> Document:
    builder = DocumentBuilder(limits)
    add_cards(builder, decode(_FOLD_IN_A_CHARACTER.sub(b"", data)))
    return builder.build()


def add_cards(builder: DocumentBuilder, text: str) -> None:
    """Each event, task or person becomes a section. Text without any is added as it stands."""
    all_fields = list(_fields(text))
    cards, zone = list(_cards(all_fields)), _time_zone(all_fields, text)
    timetable = Timetable(cards, zone.rules if zone.is_stated else None, partial(_zone_named, text))
    for fields in cards:
        first_line = builder.next_line
        titles = [_value(field) for field in fields if field.name in _TITLES]
        builder.add_heading(2, " ".join(titles) or "Untitled")
        # Apple and Google give a field its label in another one of the same group.
        labels = {each.group: _value(each) for each in fields if each.name == "X-ABLABEL"}
        lines = (_line(each, labels.get(each.group, "").strip("_$!<>"), zone) for each in fields)
        body = "\n".join(filter(None, lines)).splitlines()
        places = (at for at, line in enumerate(body) if line.startswith(PLACE_LABEL))
        place_line = next((builder.next_line + at for at in places), first_line)
        builder.add_paragraph("\n".join(body))
        times, cut_after = timetable.times_of(fields)
        if times:
            builder.events.append(Event(first_line, place_line, times, cut_after))
    if not cards:
        builder.add_paragraph(text)


def _time_zone(fields: Sequence[ContentLine], text: str) -> _Zone:
    """The one that the calendar names as its own, or else the only one that it defines."""
    zoneinfo.reset_tzpath([])  # so tzdata serves, since the worker may not read the system's
    named, defined = (
        {f.value.strip() for f in fields if f.name == name} for name in _NAMING_A_ZONE
    )
    for name in [*named, *defined] if len(defined) < 2 else named:
        rules = _zone_named(text, name)
        if rules:
            return _Zone(name, rules)
    return _Zone("UTC", datetime.UTC, is_stated=False)


def _zone_named(calendar: str, name: str) -> datetime.tzinfo | None:
    with suppress(LookupError, ValueError, OSError):
        return zoneinfo.ZoneInfo(name)
    with suppress(LookupError, ValueError):  # as Outlook's, which have names of their own
        return tz.tzical(io.StringIO(calendar)).get(name)
    return None


def _fields(text: str) -> Iterator[ContentLine]:
    """A field whose parameters are against the standard, as phones write them, keeps its value."""
    for line, number in getLogicalLines(io.StringIO(text)):
        try:
            yield textLineToContentLine(line, number)
        except (VObjectError, LookupError, UnicodeError):
            parameters, _, value = line.partition(":")
            if "QUOTED-PRINTABLE" in parameters.upper():
                value = decode(quopri.decodestring(value.encode()))
            yield ContentLine(parameters.partition(";")[0], [], value)


def _cards(all_fields: Sequence[ContentLine]) -> Iterator[list[ContentLine]]:
    """The fields of each. Those of an alarm or a time zone within it are not its own."""
    open_parts: list[tuple[str, list[ContentLine]]] = [("", [])]
    for field in all_fields:
        if field.name == "BEGIN":
            open_parts.append((field.value.strip().upper(), []))
        elif field.name == "END" and len(open_parts) > 1:
            kind, fields = open_parts.pop()
            if kind in _CARDS:
                # The calendar around an event may say that it is a cancellation or an answer.
                methods = [each for each in open_parts[-1][1] if each.name == "METHOD"]
                yield fields + [each for each in methods if each.value in ("CANCEL", "REPLY")]
        else:
            open_parts[-1][1].append(field)
    yield from (fields for kind, fields in open_parts if kind in _CARDS)  # of a file cut short


def _line(field: ContentLine, own_label: str, zone: _Zone) -> str:
    is_for_programs = field.name.startswith("X-") and field.name not in _LABELS
    if field.name in (*_LEFT_OUT.split(), *_TITLES) or is_for_programs:
        return ""
    if "".join(field.params.get("ENCODING", ())).upper() in ("B", "BASE64"):
        return not_read("an attached file") if field.name == "ATTACH" else ""
    value = _value(field)
    if field.name in _WITH_MOMENTS.split():
        value = _MOMENT.sub(partial(_as_moment, zone), value)
    for year in field.params.get("X-APPLE-OMIT-YEAR", ()):  # it only stands in for an unknown one
        value = value.replace(f"{year}-", "--")
    named = (
        each for name in ("CN", "PARTSTAT", "TZID", "TYPE") for each in field.params.get(name, ())
    )
    details = ", ".join(filter(None, [own_label, *named, *field.singletonparams]))
    label = _LABELS.get(field.name, field.name.capitalize())
    if field.name == "DTEND" and "T" not in field.value:  # it names the day after the last
        label = "Ends before"
    return value and f"{label}: {value}{details and f' ({details})'}"


def _value(field: ContentLine) -> str:
    value = field.value.removeprefix("mailto:").removeprefix("MAILTO:")
    if field.name == "URL":
        value = re.sub(r"(?<!\\);", r"\\;", value)  # in an address, a semicolon is no separator
    return _ESCAPE_OR_SEPARATOR.sub(_as_text, value).strip(", ")


def _as_moment(zone: _Zone, found: re.Match[str]) -> str:
    year, month, day, hour, minute, is_universal = found.groups()
    if is_universal:
        with suppress(ValueError, OverflowError):
            local = datetime.datetime.fromisoformat(found[0]).astimezone(zone.rules)
            return f"{local:%Y-%m-%d %H:%M} {zone.name}"
    return f"{year}-{month}-{day}{f' {hour}:{minute}' if hour else ''}"


def _as_text(found: re.Match[str]) -> str:
    escaped = found[1]
    if not escaped:
        return ", "
    return "\n" if escaped in "nN" else escaped
