"""Makes a document of the pages and the outline that were taken from a PDF."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import not_read
from stackroom.readers.inner import add_attachment
from stackroom.readers.layout.regions import Table
from stackroom.readers.limits import Limits
from stackroom.readers.pdf import headings
from stackroom.readers.pdf.mending import LinePosition, Mender, find_running_lines
from stackroom.readers.pdf.parts import Bookmark, Line, Part, Picture, RawPage

_NO_TEXT = "[No text on this page: it is blank.]"


def assemble(pages: Sequence[RawPage], outline: Sequence[Bookmark], limits: Limits) -> Document:
    """Joins the pages. Running headers and footers are shown on each, but searched only once."""
    all_parts = [part for page in pages for part in page.parts]
    if not any(page.files for page in pages) and not any(map(_says_something, all_parts)):
        raise UnreadableError("blank, or a scan in a form that cannot be drawn")
    mender = Mender(text for part in all_parts for text in _texts_of(part))
    mended = [list(_mended(page.parts, mender)) for page in pages]
    lines = [[part if isinstance(part, Line) else Line("") for part in page] for page in mended]
    running = find_running_lines([[line.text for line in page] for page in lines])
    for page_index, line_index in running:
        lines[page_index][line_index] = Line("")
    found = headings.from_bookmarks(lines, outline) or headings.from_type(lines)

    builder = DocumentBuilder(limits)
    for page_index, (page, parts) in enumerate(zip(pages, mended, strict=True)):
        builder.start_page(page.label)
        for index, part in enumerate(parts or [Line(_NO_TEXT)]):
            position = LinePosition(page_index, index)
            if position in found:
                builder.mark_heading(*found[position])
            _add_part(builder, part, page_index + 1, bool(parts) and position not in running)
        for name, content in page.files:
            add_attachment(builder, name, content)
    return builder.build()


def _add_part(builder: DocumentBuilder, part: Part, page: int, is_searched: bool) -> None:
    if isinstance(part, Line):
        builder.add_line(part.text, is_searched)
    elif isinstance(part, Table):
        builder.add_table(part.cells)
    elif isinstance(part, Picture):
        builder.add_scan(page, part.region)
    else:
        builder.add_line(not_read(part.what), is_searched=False)


def _says_something(part: Part) -> bool:
    return not isinstance(part, Line) or any(map(str.isalnum, part.text))


def _texts_of(part: Part) -> Iterator[str]:
    if isinstance(part, Line):
        yield part.text
    elif isinstance(part, Table):
        yield from (cell for row in part.cells for cell in row)


def _mended(parts: Sequence[Part], mender: Mender) -> Iterator[Part]:
    """A word that is broken over two lines joins them."""
    for is_a_line, group in groupby(parts, lambda part: isinstance(part, Line)):
        run = list(group)
        if is_a_line:
            lines = [part for part in run if isinstance(part, Line)]
            for first, text in mender.lines([line.text for line in lines]):
                yield lines[first]._replace(text=text)
            continue
        for part in run:
            if isinstance(part, Table):
                part = part._replace(cells=[list(map(mender.text, row)) for row in part.cells])
            yield part
