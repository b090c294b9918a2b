"""Reads a saved mail: its headers, its body, and those attachments that can be read."""

import codecs
import email
import email.policy
import email.utils
import os
import re
from contextlib import suppress
from dataclasses import replace
from email.message import EmailMessage
from typing import cast

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers import formats
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.decoding import decode
from stackroom.readers.inline import collapse_spaces
from stackroom.readers.limits import Limits
from stackroom.readers.web_content import add_html

_SHOWN_HEADERS = ("Subject", "From", "To", "Cc", "Date")
_is_property = re.compile(
    "subject|from|to|cc|bcc|sender|reply-to|list-id|message-id|in-reply-to|keywords|importance"
)


def read_mail(data: bytes, limits: Limits) -> Document:
    # A byte order mark, which an editor may have added, would hide the first header.
    data = data.removeprefix(codecs.BOM_UTF8)
    message = email.message_from_bytes(data, policy=email.policy.default)
    builder = DocumentBuilder(limits)
    _add_part(builder, message, depth=0)
    document = builder.build(title=_header(message, "Subject"))
    return replace(document, properties=_properties(message))


def _properties(message: EmailMessage) -> list[tuple[str, str]]:
    """Its headers, but for those of its transport. The date is the day where it was sent."""
    names = dict.fromkeys(name.lower() for name in message)
    properties = [(name, _header(message, name)) for name in names if _is_property.fullmatch(name)]
    people = [(name, person) for name, value in properties for person in _people(name, value)]
    with suppress(ValueError, OverflowError):
        day = email.utils.parsedate_to_datetime(_header(message, "Date")).date()
        properties.append(("date", day.isoformat()))
    return properties + people


def _people(header: str, value: str) -> list[str]:
    """Each alone, since a long list of them is cut short when it is stored."""
    pairs = email.utils.getaddresses([value]) if header in ("to", "cc", "bcc") else []
    return [f"{name} <{address}>" for name, address in pairs] if len(pairs) > 1 else []


def _header(message: EmailMessage, name: str) -> str:
    """All the values of a header, on one line."""
    try:
        values = message.get_all(name, [])
    except (ValueError, LookupError, AttributeError):
        # The parser gives up on some addresses, but they are still text.
        values = [value for key, value in message.raw_items() if key.lower() == name.lower()]
    return collapse_spaces(", ".join(values))


def _add_part(builder: DocumentBuilder, part: EmailMessage, depth: int) -> None:
    """Adds the whole message, at depth 0, or one of the parts that it is made of."""
    builder.limits.check("max_nesting", depth)
    _add_headers(builder, part)
    if part.is_multipart():
        for inner_part in _parts_to_read(part):
            _add_part(builder, inner_part, depth + 1)
        return
    try:
        _add_content(builder, part)
    except UnreadableError as error:
        if depth == 0:
            raise
        # One bad attachment must not cost the rest of the mail.
        builder.add_paragraph(f"[Not read: {error}]")


def _add_headers(builder: DocumentBuilder, part: EmailMessage) -> None:
    lines = []
    for name in _SHOWN_HEADERS:
        value = _header(part, name)
        if value:
            lines.append(f"{name}: {value}")
    builder.add_paragraph("\n".join(lines))


def _parts_to_read(container: EmailMessage) -> list[EmailMessage]:
    """The parts within a part, or just one if they are versions of the same text.

    The last version is the fullest; the first may only say that there is another. A calendar
    entry is no version of the text, though invitations send it as one.
    """
    parts = cast(list[EmailMessage], container.get_payload())
    if container.get_content_subtype() != "alternative":
        return parts
    versions = [part for part in parts if part.get_content_type() != "text/calendar"]
    return [versions[-1]] if versions else parts


def _add_content(builder: DocumentBuilder, part: EmailMessage) -> None:
    content = cast(bytes, part.get_payload(decode=True) or b"")
    file_name = part.get_filename()
    if file_name:
        _add_attachment(builder, file_name, content)
    elif part.get_content_type() == "text/html":
        add_html(builder, decode(content, part.get_content_charset()))
    elif part.get_content_maintype() == "text":
        builder.add_paragraph(decode(content, part.get_content_charset()))


def _add_attachment(builder: DocumentBuilder, file_name: str, content: bytes) -> None:
    builder.add_heading(2, f"Attachment: {file_name}")
    suffix = os.path.splitext(file_name)[1].lower()
    if suffix not in formats.READERS:
        raise UnreadableError("unsupported file type")
    attachment = formats.read(suffix, content, builder.limits)
    builder.add_paragraph(attachment.text)
