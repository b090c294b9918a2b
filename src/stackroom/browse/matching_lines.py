"""Finds the lines that hold a literal text: in any case, unless it has a capital."""

import re
import unicodedata
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from stackroom.document import Document, Passage, Place
from stackroom.documents.documents import Documents
from stackroom.errors import UnreadableError
from stackroom.printable import visible
from stackroom.readers.formats import is_table
from stackroom.readers.segments import Cursor, read_segments, read_texts
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.catalog.signatures import caseless

_LONGEST_LINE = 300  # as shown
_LEAD_IN = 80


class Literal:
    def __init__(self, text: str) -> None:
        self.text = text
        self._heeds_case = any(map(str.isupper, text))
        self._wanted = self._comparable(text)
        # It takes the rest of the line, so that a line counts once.
        pattern = f"{re.escape(self._wanted)}[^\n]*"
        self._in_text = re.compile(pattern)
        self._in_bytes = re.compile(pattern.encode()) if text.isascii() else None

    def count_lines(self, utf8: bytes) -> int:
        if self._in_bytes:  # several times as quick as decoding
            return len(self._in_bytes.findall(utf8 if self._heeds_case else utf8.lower()))
        return len(self._in_text.findall(self._comparable(utf8.decode(errors="replace"))))

    def line_numbers(self, text: str) -> Iterator[int]:
        """Of the lines that hold it, from 1."""
        text = self._comparable(text)
        number, counted_to = 1, 0
        for found in self._in_text.finditer(text):
            number += text.count("\n", counted_to, found.start())
            counted_to = found.start()
            yield number

    def shown(self, line: str) -> str:
        """The line or, if it is very long, the part around the match."""
        line = line.rstrip()
        if len(line) > _LONGEST_LINE:
            at = max(self._comparable(line).find(self._wanted), 0)
            start = max(min(at - _LEAD_IN, len(line) - _LONGEST_LINE), 0)
            end = start + _LONGEST_LINE
            line = f"{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"
        return visible(line).strip()

    def _comparable(self, text: str) -> str:
        """It must find just what `count_lines` does, which leaves other letters as they are."""
        if not self.text.isascii():
            return unicodedata.normalize("NFC", text) if self._heeds_case else caseless(text)
        return text if self._heeds_case else text.encode(errors="replace").lower().decode()


class MatchingLine(NamedTuple):
    place: Place
    text: str  # as it is shown
    header: str = ""  # of the table that it is a row of
    is_recognised: bool = False


def matching_lines(
    documents: Documents, document: DocumentRecord, literal: Literal
) -> Iterator[MatchingLine]:
    """Raises `OSError` or `UnreadableError`."""
    with documents.open(document) as (stream, status):
        if documents.is_streamed(document, status.st_size):
            yield from _in_large_file(document.source, stream, status.st_size, literal)
        else:
            yield from _in_document(documents.current(document, stream, status), literal)


def count_matching_lines(documents: Documents, document: DocumentRecord, literal: Literal) -> int:
    """Raises `OSError` or `UnreadableError`."""
    with documents.open(document) as (stream, status):
        if documents.is_streamed(document, status.st_size):
            texts = (text for _, text in _whole_lines(stream, document.source, status.st_size))
        else:
            parsed = documents.current(document, stream, status)
            if document.is_recognised and not parsed.recognised:
                raise UnreadableError("its recognised text is no longer cached")
            texts = (text for text in [parsed.text])
        return sum(literal.count_lines(text.encode(errors="replace")) for text in texts)


def _in_document(document: Document, literal: Literal) -> Iterator[MatchingLine]:
    lines = document.text.split("\n")
    tables = iter(block for block in document.blocks if block.header)
    table = next(tables, None)
    for number in literal.line_numbers(document.text):
        while table and table.last_line < number:
            table = next(tables, None)
        header = table.header if table and table.first_line < number else ""
        place = Place.of(Passage("", number, number), document)
        text = literal.shown(lines[number - 1])
        yield MatchingLine(place, text, header, document.is_recognised(number, number))


def _in_large_file(
    source: str, stream: BinaryIO, size: int, literal: Literal
) -> Iterator[MatchingLine]:
    header = ""
    if is_table(source):
        header = next(read_segments(stream, source, Cursor(), size)).document.blocks[0].header
    for lines_before, text in _whole_lines(stream, source, size):
        lines = text.split("\n")
        for number in literal.line_numbers(text):
            line = lines[number - 1]
            place = Place(lines_before + number, lines_before + number)
            yield MatchingLine(place, literal.shown(line), "" if line == header else header)


def _whole_lines(stream: BinaryIO, source: str, size: int) -> Iterator[tuple[int, str]]:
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
