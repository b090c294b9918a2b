"""Reads a saved mail: its headers, its body, and those attachments that can be read."""

import binascii
import codecs
import email
import mimetypes
import re
from contextlib import nullcontext, suppress
from dataclasses import replace
from email.message import Message
from typing import cast

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers import formats
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import not_read
from stackroom.readers.inner import add_attachment
from stackroom.readers.limits import Limits
from stackroom.readers.mail.folders import gmail_labels, is_flagged_as_deleted
from stackroom.readers.mail.headers import (
    Headers,
    header_text,
    headers_of,
    properties_of,
    shown_headers,
)
from stackroom.readers.mail.history import is_reply, with_history_marked
from stackroom.readers.web.content import add_html
from stackroom.sources.skips import DELETED_MAIL
from stackroom.text.decoding import decode

_ENCRYPTED = not_read("the message is encrypted")
_SEALED_TYPES = ("application/pkcs7-mime", "application/x-pkcs7-mime")
_ARMOURED_MESSAGE = re.compile(
    r"-----BEGIN PGP MESSAGE-----.*?(-----END PGP MESSAGE-----|\Z)", re.S
)
_PICTURE = re.compile(r"\[(Picture|Not read): [^\]\n]*\]")
_APPLE_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d+)")
_APPLE_DELETED = 0b10
_CARD_TYPES = ("text/calendar", "text/vcard", "text/x-vcard")


def read_mail(data: bytes, limits: Limits) -> Document:
    # A byte order mark, which an editor may have added, would hide the first header.
    data = data.removeprefix(codecs.BOM_UTF8)
    if is_flagged_as_deleted(data):
        raise UnreadableError(DELETED_MAIL.reason)
    message = email.message_from_bytes(data)
    headers = headers_of(message)
    builder = DocumentBuilder(limits)
    builder.add_paragraph(shown_headers(headers))
    _add_part(builder, message, depth=0)
    labels = gmail_labels(header_text(str(dict(message.raw_items()).get("X-Gmail-Labels", ""))))
    return replace(finish_mail(builder, headers), tags=labels)


def read_apple_mail(data: bytes, limits: Limits) -> Document:
    """Such a file has the mail's length on its first line, then the mail, and then its flags."""
    length, _, rest = data.partition(b"\n")
    mail, facts = rest[: int(length)], rest[int(length) :]
    flags = _APPLE_FLAGS.search(facts)
    if flags and int(flags[1]) & _APPLE_DELETED:
        raise UnreadableError(DELETED_MAIL.reason)
    return read_mail(mail, limits)


def finish_mail(builder: DocumentBuilder, headers: Headers) -> Document:
    subject = headers.get("subject", "")
    document = replace(builder.build(title=subject), properties=properties_of(headers))
    return (
        with_history_marked(document) if is_reply(subject) or "in-reply-to" in headers else document
    )


def _add_part(builder: DocumentBuilder, part: Message, depth: int) -> None:
    """Adds the whole message, at depth 0, or one of the parts that it is made of."""
    builder.limits.check("max_nesting", depth)
    name = part.get_filename() if part.is_multipart() else None  # as a forwarded mail may have
    with builder.attachment(header_text(name)) if name else nullcontext():
        _add_unnamed_part(builder, part, depth)


def _add_unnamed_part(builder: DocumentBuilder, part: Message, depth: int) -> None:
    if depth:
        builder.add_paragraph(shown_headers(headers_of(part)))
    kind = part.get_content_type()
    if kind == "multipart/encrypted":
        builder.add_paragraph(_ENCRYPTED)
    elif kind in _SEALED_TYPES:
        is_only_signed = "signed" in str(part.get_param("smime-type"))
        builder.add_paragraph(not_read("an S/MIME signed body") if is_only_signed else _ENCRYPTED)
    elif kind == "message/rfc822" and _is_in_base64(part):
        encoded = "".join(
            str(inner.get_payload()) for inner in _parts_to_read(part, builder.limits)
        )
        _add_part(builder, email.message_from_bytes(binascii.a2b_base64(f"{encoded}==")), depth + 1)
    elif part.is_multipart():
        for inner_part in _parts_to_read(part, builder.limits):
            _add_part(builder, inner_part, depth + 1)
    elif not kind.endswith("-signature"):
        try:
            _add_content(builder, part, kind)
        except UnreadableError as error:
            if depth == 0 and builder.is_empty:  # it is no mail at all
                raise
            builder.add_paragraph(not_read(error))


def _is_in_base64(part: Message) -> bool:
    return str(part.get("Content-Transfer-Encoding", "")).strip().lower() == "base64"


def _parts_to_read(container: Message, limits: Limits) -> list[Message]:
    """The parts within a part. Of versions of the same text, the last one that has any.

    The last is the fullest; the first may only say that there is another. An invitation is no
    version of the text, though it is sent as one.
    """
    parts = cast(list[Message], container.get_payload())
    if container.get_content_subtype() != "alternative":
        return parts
    kinds = ("text/plain", "text/html")
    versions = [part for part in parts if part.is_multipart() or part.get_content_type() in kinds]
    with_text = (part for part in reversed(versions) if _has_text(part, limits))
    fullest = next(with_text, versions[-1] if versions else None)
    return [part for part in parts if part is fullest or part not in versions]


def _has_text(version: Message, limits: Limits) -> bool:
    for part in version.walk():
        content = _content_of(part)
        if part.get_content_type() == "text/html":
            trial = DocumentBuilder(limits)
            add_html(trial, content.decode(errors="ignore"))
            if _PICTURE.sub("", trial.build().text).strip():
                return True
        elif content.strip() and part.get_content_maintype() != "image":
            return True
    return False


def _content_of(part: Message) -> bytes:
    return cast(bytes, part.get_payload(decode=True) or b"")


def _add_content(builder: DocumentBuilder, part: Message, kind: str) -> None:
    for header, raw in list(part.raw_items()):  # or bare bytes in a file's name would be lost
        if header.lower() in ("content-type", "content-disposition") and not raw.isascii():
            part.replace_header(header, header_text(raw))
    content, name = _content_of(part), part.get_filename()
    charset = part.get_content_charset()
    if not name and kind.startswith(("text/", "multipart/")):  # the latter has lost its boundaries
        _add_text(builder, part, kind, decode(content, charset))
        return
    name = header_text(name or "unnamed")
    if not content.strip() and "X-Apple-Content-Length" in part:
        with builder.attachment(name):
            builder.add_heading(2, f"Attachment: {name}")
            builder.add_paragraph(not_read("Apple Mail keeps it as a file under Attachments"))
        return
    suffix = ""
    if not formats.suffix_of(name) and kind != "text/plain":
        suffix = mimetypes.guess_extension(kind) or ".bin"
    if charset and not formats.is_isolated(formats.suffix_of(name + suffix)):
        with suppress(UnreadableError):  # its reader will give the reason, below its name
            content = decode(content, charset).encode()
    add_attachment(builder, name, content, suffix)


def _add_text(builder: DocumentBuilder, part: Message, kind: str, text: str) -> None:
    if kind == "text/html":
        add_html(builder, text, marks_quotations=True)
    elif kind in _CARD_TYPES:
        from stackroom.readers.plain.cards import add_cards  # slow to import

        add_cards(builder, text)
    else:
        if str(part.get_param("format")).lower() == "flowed":
            text = _unflowed(text, drops_space=str(part.get_param("delsp")).lower() == "yes")
        builder.add_paragraph(_ARMOURED_MESSAGE.sub(_ENCRYPTED, text))


def _unflowed(text: str, drops_space: bool) -> str:
    """In flowed text, a line that ends in a space goes on in the next of the same quoting depth."""
    paragraphs: list[list[str]] = []
    open_depth = None
    for line in text.split("\n"):
        words = line.lstrip(">")
        depth = len(line) - len(words)
        words = words.removeprefix(" ")
        if depth != open_depth:
            paragraphs.append([f"{'>' * depth} " if depth else ""])
        goes_on = words.endswith(" ") and words != "-- "
        paragraphs[-1].append(words[:-1] if goes_on and drops_space else words)
        open_depth = depth if goes_on else None
    return "\n".join(map("".join, paragraphs))
