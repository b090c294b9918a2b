"""What a parser has its workers do. Each job answers in bytes."""

import io

from stackroom.document import Document, Scan, from_bytes, to_bytes
from stackroom.readers import formats
from stackroom.readers.limits import Limits


def read(suffix: str, data: bytes, limits: Limits, pdf_engine: str) -> bytes:
    return to_bytes(formats.read_isolated(suffix, data, limits, pdf_engine))


def recognise(suffix: str, data: bytes, scan: Scan, limits: Limits) -> bytes:
    return to_bytes(formats.recognise(suffix, data, scan, limits))


def read_mails(mails: list[bytes], limits: Limits, pdf_engine: str) -> bytes:
    """In one exchange, which takes longer than parsing a short mail. One fault fails all."""
    return b"".join(with_length(read(".eml", mail, limits, pdf_engine)) for mail in mails)


def documents_in(reply: bytes, count: int) -> list[Document]:
    """Those that `read_mails` has given."""
    stream = io.BytesIO(reply)
    return [from_bytes(stream.read(int(stream.readline(20)))) for _ in range(count)]


def with_length(data: bytes) -> bytes:
    return b"%d\n" % len(data) + data
