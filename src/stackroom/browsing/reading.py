"""A read: the wanted stretch of a document, as its file is now."""

from collections.abc import Sequence
from typing import BinaryIO

from stackroom.browsing import excerpts
from stackroom.browsing.excerpts import Lines, Wanted
from stackroom.documents.documents import Documents
from stackroom.errors import RequestError, UnreadableError
from stackroom.printable import some_of
from stackroom.readers.segments import Cursor, Extent, read_segments
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index

# Up to this size, even a file that is indexed in segments is parsed whole, which gives its outline.
_LARGEST_PARSED_WHOLE = 8_000_000
_BACKLINKS_NAMED = 10


def check_counts(wanted: Wanted) -> None:
    for name in ("offset", "limit", "column"):
        value = getattr(wanted, name)
        if value is not None and value < 1:
            raise RequestError(f"{name} is {value}; it counts from 1")


def read(index: Index, documents: Documents, document: DocumentRecord, wanted: Wanted) -> str:
    """The reply to a read. Its first line also names the notes that link to the document."""
    try:
        reply = _read(index, documents, document, wanted)
    except (OSError, UnreadableError) as error:
        cause = (error.strerror or "").lower() if isinstance(error, OSError) else error
        raise RequestError(
            f"{document.source} can no longer be read ({cause}). Search again for what is there now"
        ) from error
    linking = [each.source for each in documents.selector.links(index).backlinks(document.source)]
    if not linking:
        return reply
    advice = "; links_to lists them all" if len(linking) > _BACKLINKS_NAMED else ""
    return reply.replace("\n", f" · linked from: {some_of(linking, _BACKLINKS_NAMED)}{advice}\n", 1)


def _read(index: Index, documents: Documents, document: DocumentRecord, wanted: Wanted) -> str:
    source = document.source
    with documents.open(document) as (stream, status):
        size = status.st_size
        if size > _LARGEST_PARSED_WHOLE and documents.is_streamed(document, size):
            extents = [each.extent for each in index.catalog.segments(document.id) if each.extent]
            wanted = wanted.without_pages()
            return excerpts.reply(
                source, _lines_of_large_file(source, stream, size, extents, wanted), wanted
            )
        parsed = documents.current(document, stream, status)
    return excerpts.excerpt(source, parsed, wanted if parsed.pages else wanted.without_pages())


def _lines_of_large_file(
    source: str, stream: BinaryIO, size: int, extents: Sequence[Extent], wanted: Wanted
) -> Lines:
    """Reads only the segments that hold the wanted text, and the last, to count the lines."""
    if wanted.page is not None:
        raise excerpts.no_such_page(source)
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
        if len(text) > wanted.column - skipped_columns + excerpts.BUDGET:
            break

    total = _count_lines(source, stream, size, extents)
    lines = text.split("\n")[: max(total - wanted.offset + 1, 1)]
    excerpts.check_place(source, wanted, total, skipped_columns + len(lines[0]))
    lines[0] = lines[0][wanted.column - 1 - skipped_columns :]
    return Lines(lines, total, source, source)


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
