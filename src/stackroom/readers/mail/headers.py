"""A mail's headers as text, and as the properties that it can be listed by.

Mail is parsed under the `compat32` policy, and only the headers that are used are decoded. The
default policy takes five times as long, which a large mailbox cannot afford.
"""

import datetime
import email.header
import email.utils
import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.message import Message

from stackroom.errors import UnreadableError
from stackroom.readers.inline import collapse_spaces
from stackroom.text.decoding import decode

_PEOPLE = ("From", "Sender", "Reply-To", "To", "Cc", "Bcc")
_SHOWN = ("Subject", *_PEOPLE, *(f"Resent-{name}" for name in _PEOPLE), "Date")
_OTHER_PROPERTIES = ("list-id", "message-id", "in-reply-to", "references", "keywords", "importance")
_USED = {*map(str.lower, _SHOWN), *_OTHER_PROPERTIES}
_WORD = r"=\?[^?\s]+\?[bqBQ]\?[^?]*\?="
_ENCODED_WORDS = re.compile(rf"{_WORD}(\s*{_WORD})*")
_raw_byte = re.compile("[\udc80-\udcff]")

Headers = dict[str, str]  # by name in lower case; all the values of one are on one line


def headers_of(message: Message) -> Headers:
    headers: Headers = {}
    for name, raw in message.raw_items():
        name = name.lower()
        value = header_text(raw) if name in _USED else ""
        if value:
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def header_text(raw: str) -> str:
    """Decodes `=?utf-8?…?=`, and the bare bytes that some programs send instead."""
    text = collapse_spaces(raw)
    with suppress(
        UnreadableError, UnicodeError, HeaderParseError
    ):  # one bad header must not cost the mail
        if _raw_byte.search(text):
            text = decode(text.encode(errors="surrogateescape"))
        if "=?" in text:
            text = collapse_spaces(_ENCODED_WORDS.sub(_decoded, text))
    return _raw_byte.sub("\ufffd", text)


def _decoded(words: re.Match[str]) -> str:
    """Neighbouring words are decoded together, since a character may be cut between them."""
    parts = email.header.decode_header(words[0])
    return "".join(decode(data, charset and charset.partition("*")[0]) for data, charset in parts)


def shown_headers(headers: Headers) -> str:
    names = (name for name in _SHOWN if name.lower() in headers)
    return "\n".join(f"{name}: {headers[name.lower()]}" for name in names)


def message_ids(header: str) -> list[str]:
    return re.findall(r"<[^<>\s]+>", header) or [f"<{each}>" for each in header.split()]


def properties_of(headers: Headers) -> list[tuple[str, str]]:
    """`date` is the day where it was sent, and `sent` is that moment in universal time."""
    properties = [each for each in headers.items() if each[0] not in ("date", "references")]
    properties += [("references", each) for each in message_ids(headers.get("references", ""))]
    with suppress(ValueError, OverflowError):
        sent = email.utils.parsedate_to_datetime(headers.get("date", ""))
        universal = sent.replace(tzinfo=None) - (sent.utcoffset() or datetime.timedelta())
        properties += [("date", sent.date().isoformat()), ("sent", universal.isoformat(" "))]
    for header in ("to", "cc", "bcc"):
        if "," in headers.get(header, ""):  # each alone, since a long value is stored cut short
            people = email.utils.getaddresses([headers[header]])
            properties += [(header, f"{name} <{address}>") for name, address in people]
    return properties
