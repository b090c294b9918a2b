"""Reads a document as it is on the disk now, for the lines that hold a literal text."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from stackroom.browse.literal import Literal
from stackroom.document import Document, Passage, Place
from stackroom.documents.documents import Documents
from stackroom.errors import UnreadableError
from stackroom.readers.formats import is_table
from stackroom.readers.segments import Cursor, read_segments, read_texts
from stackroom.storage.catalog.records import DocumentRecord


class MatchingLine(NamedTuple):
    place: Place
    text: str  # as it is shown
    header: str = ""  # of the table that it is a row of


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
            if document.recognised_pages and not parsed.recognised_pages:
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
        yield MatchingLine(place, literal.shown(lines[number - 1]), header)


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
