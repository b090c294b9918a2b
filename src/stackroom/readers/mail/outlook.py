"""Reads a mail, an appointment, a contact or a task that Outlook has saved, as a mail is read."""

import datetime
import email.parser
import email.utils
import struct
from collections.abc import Iterator

import olefile
from dateutil import tz
from dateutil.relativedelta import relativedelta, weekday

from stackroom.document import Document
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces, not_read
from stackroom.readers.inner import add_attachment
from stackroom.readers.limits import Limits
from stackroom.readers.mail.headers import Headers, headers_of, shown_headers
from stackroom.readers.mail.mail import finish_mail
from stackroom.readers.mail.outlook_item import Item
from stackroom.readers.web.content import add_html
from stackroom.text.decoding import decode

# The numbers of Outlook's properties.
_CLASS, _SUBJECT, _SUBMIT_TIME, _INTERNET_HEADERS = 0x001A, 0x0037, 0x0039, 0x007D
_BODY, _RTF_BODY, _HTML_BODY = 0x1000, 0x1009, 0x1013
_SENDER = 0x0C1A, 0x5D01, 0x0C1F  # a name, an internet address, and an address of any kind
_RECIPIENT = 0x3001, 0x39FE, 0x3003
_RECIPIENT_KIND, _RECIPIENT_HEADERS = 0x0C15, {1: "to", 2: "cc", 3: "bcc"}
_ATTACHED_DATA, _FILE_NAMES = 0x3701, (0x3707, 0x3704, 0x3001)
_START, _END, _IS_ALL_DAY, _TIME_ZONE = 0x820D, 0x820E, 0x8215, 0x8233
_TEXT_FIELDS = {
    "Location": 0x8208,
    "Repeats": 0x8232,
    "Organisation": 0x3A16,
    "Department": 0x3A18,
    "Job title": 0x3A17,
    "Phone (work)": 0x3A08,
    "Phone (work, 2)": 0x3A1B,
    "Phone (home)": 0x3A09,
    "Phone (mobile)": 0x3A1C,
    "Phone (main)": 0x3A1A,
    "Phone (other)": 0x3A1F,
    "Fax": 0x3A24,
    "Email": 0x8083,
    "Email (2)": 0x8093,
    "Email (3)": 0x80A3,
    "Address (home)": 0x801A,
    "Address (work)": 0x801B,
    "Address (other)": 0x801C,
    "Address (post)": 0x3A15,
    "Web page": 0x3A51,
    "Partner": 0x3A48,
    "Owner": 0x811F,
}
_DAY_FIELDS = {
    "Start": 0x8104,
    "Due": 0x8105,
    "Completed": 0x810F,
    "Birthday": 0x3A42,
    "Anniversary": 0x3A41,
}
_HALF_A_DAY = datetime.timedelta(hours=12)


def read_msg(data: bytes, limits: Limits) -> Document:
    if not olefile.isOleFile(data=data):
        raise ValueError("it is not an Outlook MSG file")
    builder = DocumentBuilder(limits)
    with olefile.OleFileIO(data) as streams:
        if not streams.exists("__properties_version1.0"):
            raise ValueError("it is not an Outlook MSG file")
        item = Item(streams)
        _add_item(builder, item)
        return finish_mail(builder, _headers(item))


def _add_item(builder: DocumentBuilder, item: Item) -> None:
    builder.add_paragraph(shown_headers(_headers(item)))
    builder.add_paragraph("\n".join(f"{label}: {value}" for label, value in _fields(item) if value))
    code_page = item.code_pages[-1]
    body = item.text(_BODY, code_page)
    html = item.text(_HTML_BODY, code_page) or decode(item.data(_HTML_BODY), code_page)
    if html and (not body.strip() or "<table" in html.lower()):  # the plain copy has no cells
        add_html(builder, html, marks_quotations=True)
    elif body.strip():
        builder.add_paragraph(body)
    elif item.data(_RTF_BODY) or "SMIME" in item.text(_CLASS):
        builder.add_paragraph(not_read("the body is encrypted, empty, or only in Outlook's RTF"))
    for attachment in item.parts("__attach"):
        name = next(filter(None, map(attachment.text, _FILE_NAMES)), "unnamed.bin")
        inner = next(attachment.parts(f"__substg1.0_{_ATTACHED_DATA:04X}"), None)
        if inner and inner.text(_CLASS):
            with builder.attachment(name):
                builder.add_heading(2, f"Attachment: {name}")
                _add_item(builder, inner)
        else:
            add_attachment(builder, name, attachment.data(_ATTACHED_DATA))


def _headers(item: Item) -> Headers:
    """A message that was never sent has no headers, so they are made from its properties."""
    sent = item.time(_SUBMIT_TIME)
    headers = {
        "subject": item.text(_SUBJECT),
        "from": _person(item, *_SENDER),
        "date": email.utils.format_datetime(sent) if sent else "",
    }
    for recipient in item.parts("__recip"):
        header = _RECIPIENT_HEADERS.get(recipient.number(_RECIPIENT_KIND), "to")
        person = _person(recipient, *_RECIPIENT)
        headers[header] = ", ".join(filter(None, [headers.get(header), person]))
    as_sent = headers_of(email.parser.HeaderParser().parsestr(item.text(_INTERNET_HEADERS)))
    headers |= {
        name: value for name, value in as_sent.items() if name == "from" or name not in headers
    }
    cleaned = {name: collapse_spaces(value) for name, value in headers.items()}
    return {name: value for name, value in cleaned.items() if value}


def _person(item: Item, *numbers: int) -> str:
    name, internet_address, any_address = map(item.text, numbers)
    address = internet_address or any_address
    return f"{name} <{address}>" if address not in ("", name) else name


def _fields(item: Item) -> Iterator[tuple[str, str]]:
    """A whole day is stored as its midnight in some time zone, so the nearest midnight is taken."""
    for label, number in {"Start": _START, "End": _END}.items():
        time = item.time(number)
        if time and item.number(_IS_ALL_DAY) & 0xFF:
            day = (time + _HALF_A_DAY).date().isoformat()
            yield "Ends before" if number == _END else label, day
        elif time:
            yield label, time.astimezone(_time_zone(item)).strftime("%Y-%m-%d %H:%M (UTC%z)")
    for label, number in _DAY_FIELDS.items():
        time = item.time(number)
        yield label, (time + _HALF_A_DAY).date().isoformat() if time else ""
    for label, number in _TEXT_FIELDS.items():
        yield label, ", ".join(filter(None, map(collapse_spaces, item.text(number).splitlines())))


def _time_zone(item: Item) -> datetime.tzinfo:
    """It is stored as minutes behind UTC, and the month, weekday, week and hour of each change."""
    layout = struct.Struct("<3i4x4H6x4x4H6x")
    if len(item.data(_TIME_ZONE)) != layout.size:
        return datetime.UTC
    bias, winter_bias, summer_bias, *changes = layout.unpack(item.data(_TIME_ZONE))
    winter, summer = -60 * (bias + winter_bias), -60 * (bias + summer_bias)
    if not changes[0]:
        return datetime.timezone(datetime.timedelta(seconds=winter))

    def change(month: int, day: int, week: int, hour: int) -> relativedelta:
        is_last = week == 5
        its_weekday = weekday((day - 1) % 7, -1 if is_last else week)
        return relativedelta(month=month, day=31 if is_last else 1, weekday=its_weekday, hours=hour)

    return tz.tzrange(
        "winter", winter, "summer", summer, change(*changes[4:]), change(*changes[:4])
    )
