"""A read: the wanted stretch of a document, as its file is now."""

import csv
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

from stackroom.document import Document
from stackroom.documents.documents import Documents
from stackroom.errors import RequestError, UnreadableError
from stackroom.printable import counted
from stackroom.readers.segments import Cursor, Extent, read_segments
from stackroom.request import LONGEST_READ, Wanted
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index

# Up to this size, even a file that is indexed in segments is parsed whole, which gives its outline.
_LARGEST_PARSED_WHOLE = 8_000_000


class Stretch(NamedTuple):
    """The text from the wanted line and column on: all of it, or more than a reply can hold."""

    source: str
    wanted: Wanted
    lines: Sequence[str]
    total: int  # of lines in the document, or on the wanted page
    document: Document = Document("")  # for its pages and outline, unless it is too large to parse


def read(index: Index, documents: Documents, document: DocumentRecord, wanted: Wanted) -> Stretch:
    source = document.source
    with opened(documents, document) as (stream, status):
        if _is_too_large_to_parse(documents, document, status):
            extents = [each.extent for each in index.catalog.segments(document.id) if each.extent]
            wanted = wanted.without_pages()
            return _stretch_of_large_file(source, stream, status.st_size, extents, wanted)
        parsed = documents.current(document, stream, status)
    return stretch_of(source, parsed, wanted if parsed.pages else wanted.without_pages())


@contextmanager
def opened(
    documents: Documents, document: DocumentRecord
) -> Iterator[tuple[BinaryIO, os.stat_result]]:
    """Its file, for a read. Any fault in reading it becomes a `RequestError`."""
    try:
        with documents.open(document) as file:
            yield file
    except (OSError, UnreadableError) as error:
        cause = (error.strerror or "").lower() if isinstance(error, OSError) else error
        raise RequestError(
            f"{document.source} can no longer be read ({cause}). Search again for what is there now"
        ) from error


@contextmanager
def splitting_rows(source: str) -> Iterator[None]:
    """Around the splitting of its tables into rows. A failure becomes a `RequestError`."""
    try:
        yield
    except csv.Error:
        raise RequestError(
            f"{source} has a quotation mark that is not closed, so its rows cannot be "
            "told apart; an exact search still finds them"
        ) from None


def whole(documents: Documents, document: DocumentRecord) -> Document:
    """All its text with its structure, as its file is now."""
    with opened(documents, document) as (stream, status):
        return parsed_whole(documents, document, stream, status)


def parsed_whole(
    documents: Documents, document: DocumentRecord, stream: BinaryIO, status: os.stat_result
) -> Document:
    if _is_too_large_to_parse(documents, document, status):
        raise RequestError(
            f"{document.source} has over {_LARGEST_PARSED_WHOLE // 10**6} MB, which is too much "
            "to take in as a whole; search within it, or read it by offset"
        )
    return documents.current(document, stream, status)


def _is_too_large_to_parse(
    documents: Documents, document: DocumentRecord, status: os.stat_result
) -> bool:
    size = status.st_size
    return size > _LARGEST_PARSED_WHOLE and documents.is_streamed(document, size)


def stretch_of(source: str, document: Document, wanted: Wanted) -> Stretch:
    lines, name = document.text.removesuffix("\n").split("\n"), source
    if wanted.page is not None:
        check_page(source, wanted.page, document)
        lines = document.lines_of_page(wanted.page) or [""]
        name = f"{document.page_kind} {wanted.page} of {source}"
    first, *others = lines[wanted.offset - 1 :] or [""]
    _check_place(name, wanted, len(lines), len(first))
    return Stretch(source, wanted, [first[wanted.column - 1 :], *others], len(lines), document)


def check_page(source: str, page: int, document: Document) -> None:
    pages = len(document.pages)
    if not 1 <= page <= pages:
        instead = f"use page=1 to page={pages}" if pages else "use offset and limit"
        raise RequestError(f"{source} has {counted(pages, document.page_kind)}; {instead}")


def _check_place(whole: str, wanted: Wanted, total_lines: int, line_length: int) -> None:
    """`line_length` is that of the wanted line, if there is one."""
    if wanted.offset > total_lines:
        has = counted(total_lines, "line")
        raise RequestError(f"{whole} has {has}; use an offset from 1 to {total_lines}")
    if wanted.column > max(line_length, 1):
        has = counted(line_length, "character")
        raise RequestError(f"line {wanted.offset} of {whole} has {has}; use a lower column")


def _stretch_of_large_file(
    source: str, stream: BinaryIO, size: int, extents: Sequence[Extent], wanted: Wanted
) -> Stretch:
    """Reads only the segments that hold the wanted text, and the last, to count the lines."""
    if wanted.page is not None:
        check_page(source, wanted.page, Document(""))
    place = wanted.offset, wanted.column
    before = [extent for extent in extents if (extent.start.line, extent.start.column) <= place]
    start = _start_of_last(before, stream)

    text = ""
    skipped_columns = 0  # of the wanted line, in segments that end before the wanted column
    for segment in read_segments(stream, source, start, size):
        first, end = segment.extent.start, segment.extent.end
        if text:
            text += segment.text
        elif end.line >= wanted.offset:
            from_line = segment.text.split("\n", wanted.offset - first.line)[-1]
            skipped_columns = first.column - 1 if first.line == wanted.offset else 0
            if (end.line, end.column) > place or end.offset == size:
                text = from_line
        if len(text) > wanted.column - skipped_columns + LONGEST_READ:
            break

    total = _count_lines(source, stream, size, extents)
    lines = text.split("\n")[: max(total - wanted.offset + 1, 1)]
    _check_place(source, wanted, total, skipped_columns + len(lines[0]))
    lines[0] = lines[0][wanted.column - 1 - skipped_columns :]
    return Stretch(source, wanted, lines, total)


def _count_lines(source: str, stream: BinaryIO, size: int, extents: Sequence[Extent]) -> int:
    end = _start_of_last(extents, stream)
    for segment in read_segments(stream, source, end, size):
        end = segment.extent.end
    ends_with_a_break = end.column == 1
    return end.line - 1 if ends_with_a_break else end.line


def _start_of_last(extents: Sequence[Extent], stream: BinaryIO) -> Cursor:
    """Where the last of these segments starts. If it has changed, where the file does."""
    if extents and extents[-1].read_if_unchanged(stream):
        return extents[-1].start
    return Cursor()
