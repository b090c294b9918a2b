"""Reads a large text file in segments, so that its size does not decide the memory needed.

Each segment is parsed as a small document. What it needs from the text before it, such as a
table's header or the headings in force, is put in front of it as its "lead".
"""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO, NamedTuple

from stackroom.document import Block, Document, Place
from stackroom.errors import UnreadableError
from stackroom.readers import formats
from stackroom.readers.markdown.inline import without_encoded_data, without_rest_of_data
from stackroom.readers.markdown.markdown import parse_markdown
from stackroom.readers.plain.text import parse_csv, without_escapes
from stackroom.sources.contents import digest_of
from stackroom.text.decoding import decode, with_line_feeds
from stackroom.withholding.shapes import LONGEST_SECRET, withhold

LARGEST_WHOLE_FILE = 512 * 1024
_SEGMENT_BYTES = 256 * 1024
_MOST_TAGS = 100
_LONGEST_LEAD_LINE = 1000
_STREAMED = _MARKDOWN, _CSV, _JSON, _ = tuple(map(formats.reader_of, (".md", ".csv", ".json", "")))
# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_fence = re.compile(r" {0,3}(```|~~~)")


class Cursor(NamedTuple):
    """A place in a file, with all that is needed to read on from there."""

    offset: int = 0  # in bytes
    line: int = 1
    column: int = 1
    lead: str = ""
    title: str = ""
    tags: tuple[str, ...] = ()


class Extent(NamedTuple):
    """The bytes that a segment was read from."""

    start: Cursor
    end: Cursor
    digest: bytes

    @property
    def size(self) -> int:
        return self.end.offset - self.start.offset

    def read_if_unchanged(self, stream: BinaryIO) -> bytes | None:
        stream.seek(self.start.offset)
        data = stream.read(self.size)
        return data if digest_of(data) == self.digest else None

    def to_json(self) -> str:
        return json.dumps([self.start, self.end, self.digest.hex()])

    @classmethod
    def from_json(cls, text: str) -> "Extent":
        *cursors, digest = json.loads(text)
        start, end = (Cursor(*fields)._replace(tags=tuple(fields[-1])) for fields in cursors)
        return cls(start, end, bytes.fromhex(digest))


class Segment(NamedTuple):
    extent: Extent
    data: bytes
    text: str
    document: Document  # of the lead and the text together

    def in_file(self, place: Place) -> Place | None:
        """Where a place in its document lies in the whole file. None if it is in the lead."""
        start = self.extent.start
        lead_lines = start.lead.count("\n")
        if place.last_line <= lead_lines:
            return None
        column = place.column if place.first_line > lead_lines else 1
        lines_in = max(place.first_line - lead_lines - 1, 0)
        last_line = start.line + place.last_line - lead_lines - 1
        return Place(
            start.line + lines_in, last_line, column + (0 if lines_in else start.column - 1)
        )


def is_streamed(suffix: str, size: int) -> bool:
    return size > LARGEST_WHOLE_FILE and formats.reader_of(suffix) in _STREAMED


def read_segments(stream: BinaryIO, source: str, start: Cursor, size: int) -> Iterator[Segment]:
    """The segments from `start` to the first `size` bytes' end. Others may move the stream between.

    Raises `UnreadableError` if the file does not begin as text.
    """
    reader = formats.reader_of(formats.suffix_of(source))
    for data, text in _pieces(stream, start.offset, size, reader):
        try:
            document = _parse(reader, start, text)
        except Exception as error:
            raise formats.damage(error) from error
        end = _cursor_after(reader, start, len(data), text, document)
        yield Segment(Extent(start, end, digest_of(data)), data, text, document)
        start = end


def read_texts(stream: BinaryIO, source: str, size: int) -> Iterator[str]:
    """The whole text, a piece at a time and unparsed."""
    return (
        text for _, text in _pieces(stream, 0, size, formats.reader_of(formats.suffix_of(source)))
    )


def table_of_large_csv(stream: BinaryIO, source: str, size: int) -> Block:
    """Its header, its first line and its separator, as its first segment has them."""
    return next(read_segments(stream, source, Cursor(), size)).document.blocks[0]


def whole_lines(stream: BinaryIO, source: str, size: int) -> Iterator[tuple[int, str]]:
    """The text in pieces that end with a line, each with the number of lines before it."""
    lines_before = 0
    unfinished: list[str] = []
    for text in read_texts(stream, source, size):
        whole, line_break, rest = text.rpartition("\n")
        if line_break:
            yield lines_before, "".join([*unfinished, whole])
            lines_before += text.count("\n")
            unfinished = []
        unfinished.append(rest)
    yield lines_before, "".join(unfinished)


def _pieces(stream: BinaryIO, offset: int, size: int, reader: str) -> Iterator[tuple[bytes, str]]:
    is_markdown = reader == _MARKDOWN
    stream.seek(0)
    opening = stream.read(4)
    mark = next((mark for mark in _BYTE_ORDER_MARKS if opening.startswith(mark)), b"")
    encoding = _BYTE_ORDER_MARKS.get(mark, "ascii")
    while offset < size:
        stream.seek(offset)
        data = stream.read(min(_SEGMENT_BYTES, size - offset))
        if not data:  # the file has been cut short meanwhile
            return
        data = data[: _length(data, encoding, offset + len(data) == size, is_markdown)]
        text = decode(data) if offset == 0 else _decode_later_part(mark + data)
        text = withhold(text, *_surroundings(stream, offset, offset + len(data), encoding))
        if is_markdown:
            text = without_encoded_data(without_rest_of_data(text) if offset else text)
        elif reader == _JSON:
            text = withhold(without_escapes(text))
        yield data, text
        offset += len(data)


def _surroundings(stream: BinaryIO, start: int, end: int, encoding: str) -> tuple[str, str]:
    """Enough of the text before and after a piece to know a secret that lies across its edge."""
    margin = LONGEST_SECRET * len(" ".encode(encoding))
    stream.seek(max(start - margin, 0))
    before = stream.read(min(start, margin))
    stream.seek(end)
    return before.decode(encoding, "replace"), stream.read(margin).decode(encoding, "replace")


def _length(data: bytes, encoding: str, is_last: bool, is_markdown: bool) -> int:
    """How much of the data makes a segment: whole lines, or else whole words.

    A last line with no line break becomes a segment of its own, since an append may continue it.
    """
    if is_last:
        return _after_last(data, "\n", encoding) or len(data)
    width = len(" ".encode(encoding))
    # The last character is left over, since it may be the first half of a Windows line break.
    data = data[:-width]
    after_paragraph = max(_after_last(data, gap, encoding) for gap in ("\n\n", "\n\r\n"))
    if is_markdown and after_paragraph > len(data) // 2:
        return after_paragraph
    for separator in ("\n", "\r", " "):
        length = _after_last(data, separator, encoding)
        if length:
            return length
    length = len(data) - width
    while width == 1 and data[length] & 0xC0 == 0x80 and length > len(data) - 5:
        length -= 1  # to the first byte of a character of UTF-8
    return length


def _after_last(data: bytes, separator: str, encoding: str) -> int:
    """The offset just after its last occurrence that is not astride two characters; else 0."""
    encoded = separator.encode(encoding)
    width = len(encoded) // len(separator)
    at = data.rfind(encoded)
    while at > 0 and at % width:
        at = data.rfind(encoded, 0, at + len(encoded) - 1)
    return at + len(encoded) if at >= 0 else 0


def _decode_later_part(data: bytes) -> str:
    """The file began as text, so a stretch of binary data must not cost the text around it."""
    try:
        return decode(data)
    except UnreadableError:
        return with_line_feeds(data.decode(errors="replace"))


def _parse(reader: str, start: Cursor, text: str) -> Document:
    is_first = start.offset == 0
    if reader == _MARKDOWN:
        document = parse_markdown(start.lead + text)
        return document if is_first else replace(document, title=start.title)
    if reader == _CSV and is_first:
        return parse_csv(text)
    if reader == _CSV:
        table = Block(1, text.count("\n") + 2, start.lead.removesuffix("\n"))
        return Document(start.lead + text, blocks=[table])
    return Document(text)


def _cursor_after(reader: str, start: Cursor, size: int, text: str, document: Document) -> Cursor:
    breaks = text.count("\n")
    column = len(text) - text.rfind("\n") if breaks else start.column + len(text)
    lead_lines = []
    if reader == _MARKDOWN:  # the blank line keeps a rule from passing for front matter
        lead_lines = ["", *_headings_in_force(document), *_opening_of_cut_block(document)]
    elif reader == _CSV:
        lead_lines = [document.blocks[0].header]
    lead = "".join(f"{line[:_LONGEST_LEAD_LINE]}\n" for line in lead_lines)
    tags = tuple(dict.fromkeys([*start.tags, *document.tags]))[:_MOST_TAGS]
    return Cursor(start.offset + size, start.line + breaks, column, lead, document.title, tags)


def _headings_in_force(document: Document) -> list[str]:
    by_level: dict[int, str] = {}
    for heading in document.headings:
        by_level = {level: text for level, text in by_level.items() if level < heading.level}
        by_level[heading.level] = heading.text
    return [f"{'#' * level} {text}" for level, text in by_level.items()]


def _opening_of_cut_block(document: Document) -> list[str]:
    """The first lines of a table or a fenced block of code that goes on in the next segment."""
    lines = document.text.rstrip("\n").split("\n")
    if not document.blocks or document.blocks[-1].last_line < len(lines):
        return []
    block = document.blocks[-1]
    opening = lines[block.first_line - 1 : block.first_line + 1]
    if block.header:
        return [] if document.text.endswith("\n\n") else opening
    is_closed = block.last_line > block.first_line and _fence.match(lines[-1])
    return opening[:1] if _fence.match(opening[0]) and not is_closed else []
