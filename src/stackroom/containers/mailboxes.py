"""Divides a mailbox in the mbox format into its messages, in one pass and in bounded memory.

The standard library's `mailbox` needs a path, and lists the whole file before it gives a message.
"""

import email.utils
import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO

from stackroom.containers.members import ByteRange, Member
from stackroom.readers.mail.folders import is_flagged_as_deleted

_PIECE_BYTES = 256 * 1024
_LONGEST_SEPARATOR = 1000
_NAME_BYTES = 7
_LARGEST_LOOKED_UP = 200_000_000
# A line of a body may start with "From " too. A separator has a header below it, and holds a time
# and a year, or else at most an address.
_SEPARATOR = re.compile(
    rb"From (?:(?=[^\n]{0,340}\b\d{4}\b)[^\n]{0,300}\d:\d\d[^\n]{0,40}"
    rb"|(?:\S{1,100}@\S{1,200}|-|MAILER-DAEMON)? ?\r?)\n(?=[\w-]{1,80}:)"
)
_NEXT_SEPARATOR = re.compile(rb"\n(?=" + _SEPARATOR.pattern + rb")")
_END_OF_HEADERS = re.compile(rb"\n\r?\n")
# What a mail program rewrites when a message is read, starred or moved.
_STATUS_HEADERS = re.compile(rb"^(X-Mozilla-\w+|(X-)?Status|X-UID|X-Keywords):.*\n", re.I | re.M)
_NAMING_HEADERS = re.compile(rb"^(?:Message-ID|Date|From|To|Subject):.*", re.I | re.M)
_DATE = re.compile(rb"^Date:(.*)", re.I | re.M)
_ESCAPED_FROM = re.compile(rb"^>(?=>*From )", re.MULTILINE)


def starts_a_mailbox(opening: bytes) -> bool:
    return _SEPARATOR.match(opening) is not None


def messages(stream: IO[bytes], start: int, largest: int) -> Iterator[Member]:
    """The messages from the offset `start`, where the stream must already stand.

    One of over `largest` bytes is cut short, but keeps its true size.
    """
    for byte_range, data in _pieces(stream, start, largest):
        member = _message_in(data, byte_range)
        if member:
            yield member


def message_at(stream: IO[bytes], byte_range: ByteRange, source: str) -> Member | None:
    """The message with this source, if it is still in that place."""
    stream.seek(byte_range.offset)
    message = _message_in(stream.read(min(byte_range.size, _LARGEST_LOOKED_UP)), byte_range)
    return message if message and source.endswith(f"/{message.names[0]}") else None


def _message_in(data: bytes, byte_range: ByteRange) -> Member | None:
    """None if it is blank or deleted. Its name follows from its content, wherever that moves."""
    separator = _SEPARATOR.match(data)
    data = data[separator.end() if separator else 0 :].rstrip()
    gap = _END_OF_HEADERS.search(data)
    headers, body = (data[: gap.start() + 1], data[gap.start() + 1 :]) if gap else (data, b"")
    if not data or is_flagged_as_deleted(headers):
        return None
    identity = hashlib.sha256(b"".join(_NAMING_HEADERS.findall(headers)) + body)
    name = f"{identity.digest()[:_NAME_BYTES].hex()}.eml"
    if b">From " in body:
        body = _ESCAPED_FROM.sub(b"", body)
    content = _STATUS_HEADERS.sub(b"", headers) + body
    return Member(
        (name,), byte_range.size, _time(headers), partial(io.BytesIO, content), byte_range
    )


def _time(headers: bytes) -> float | None:
    date = _DATE.search(headers)
    with suppress(ValueError, OverflowError, OSError):
        return email.utils.parsedate_to_datetime(date[1].decode() if date else "").timestamp()
    return None


def _pieces(stream: IO[bytes], offset: int, largest: int) -> Iterator[tuple[ByteRange, bytes]]:
    """Each message with its separator. What is beyond `largest` bytes is counted, but not kept."""
    kept: list[bytes] = []
    size = 0
    rest = b""
    while True:
        more = stream.read(_PIECE_BYTES)
        data, used = rest + more, 0
        # A separator that starts near the end may not be whole yet.
        sure_end = max(len(data) - _LONGEST_SEPARATOR, 0) if more else len(data)
        for separator in _NEXT_SEPARATOR.finditer(data):
            if separator.end() > sure_end:
                break
            size += separator.end() - used
            yield ByteRange(offset, size), b"".join([*kept, data[used : separator.end()]])
            offset, size, kept, used = offset + size, 0, [], separator.end()
        if size <= largest:
            kept.append(data[used:sure_end])
        size += sure_end - used
        rest = data[sure_end:]
        if not more:
            yield ByteRange(offset, size), b"".join(kept)
            return
