"""A saved mail: its headers, its body, and those attachments that can be read."""

import email
import email.policy
import os
from email.message import EmailMessage
from typing import cast

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers import formats
from stackroom.readers.decoding import decode
from stackroom.readers.draft import Draft, flat
from stackroom.readers.limits import Limits
from stackroom.readers.web import add_html


def read_mail(data: bytes, limits: Limits) -> Document:
    message = email.message_from_bytes(
        data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default
    )
    _add(draft := Draft(limits), message, 0)
    return draft.document(_header(message, "Subject"))


def _header(message: EmailMessage, name: str) -> str:
    try:
        return flat(", ".join(message.get_all(name, ())))
    except (
        ValueError,
        LookupError,
        AttributeError,
    ):  # the parser gives up on some addresses, but they are still text
        return flat(
            ", ".join(value for key, value in message.raw_items() if key.lower() == name.lower())
        )


def _add(draft: Draft, part: EmailMessage, depth: int) -> None:
    draft.limits.check("max_nesting", depth)
    headers = ((name, _header(part, name)) for name in ("Subject", "From", "To", "Cc", "Date"))
    draft.paragraph("\n".join(f"{name}: {value}" for name, value in headers if value))
    if part.is_multipart():
        inner = cast(list[EmailMessage], part.get_payload())
        if (
            part.get_content_subtype() == "alternative"
        ):  # the last is the fullest; the first may just say so
            inner = [one for one in inner if one.get_content_type() != "text/calendar"][
                -1:
            ] or inner
        for each in inner:
            _add(draft, each, depth + 1)
        return
    content, name = cast(bytes, part.get_payload(decode=True) or b""), part.get_filename()
    try:
        if name:
            draft.heading(2, f"Attachment: {name}")
            if (suffix := os.path.splitext(name)[1].lower()) not in formats.READERS:
                raise UnreadableError("unsupported file type")
            draft.paragraph(formats.read(suffix, content, draft.limits).text)
        elif part.get_content_type() == "text/html":
            add_html(draft, decode(content, part.get_content_charset()))
        elif part.get_content_maintype() == "text":
            draft.paragraph(decode(content, part.get_content_charset()))
    except UnreadableError as error:
        if not depth:
            raise
        draft.paragraph(f"[Not read: {error}]")
