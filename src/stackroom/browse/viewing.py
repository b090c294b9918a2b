"""A PDF's page, or a picture, as an image. What its text would not show, its image does not."""

from typing import NamedTuple

from stackroom.browse.reading import check_page, opened
from stackroom.document import Document
from stackroom.documents.documents import Documents
from stackroom.errors import RequestError, UnreadableError
from stackroom.readers.formats import can_be_rendered
from stackroom.readers.ocr import scans
from stackroom.readers.parser import Parsed, Refusal
from stackroom.readers.screening import refuse_key_file
from stackroom.sources.contents import Content
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.withholding.shapes import WITHHELD


class View(NamedTuple):
    source: str
    document: Document
    page: int
    jpeg: bytes


def view(documents: Documents, record: DocumentRecord, page: int) -> View:
    source = record.source
    if not can_be_rendered(source) or documents.parser.has_custom_reader(source):
        raise RequestError(f"{source} is no PDF or picture; read it without image")
    with opened(documents, record) as (stream, status):
        content = documents.content(record, stream, status)
    try:
        document = _with_page_recognised(documents, source, content, page)
        refuse_key_file(source, document.text, documents.gate)
        if any(WITHHELD in line for line in _own_lines(document, page)):
            raise UnreadableError("a secret was withheld from it; read it without image")
        return View(source, document, page, documents.parser.render(source, content.data, page))
    except UnreadableError as error:
        raise RequestError(f"page {page} of {source} is not shown: {error}") from error


def _with_page_recognised(
    documents: Documents, source: str, content: Content, page: int
) -> Document:
    """If OCR is there but has not come to this page yet, it is run now, to look for secrets."""
    cached = documents.texts.get(documents.texts.key(source, content.digest))
    document = _unless_refused(cached or documents.parser.parse_with_pictures(source, content.data))
    if document.pages or page != 1:
        check_page(source, page, document)
    if documents.selector.ocr_advice:
        return document
    for scan in reversed(document.scans):  # so that the lines of those still to come stay
        if scan.page == page and not scan.within:
            parsed = documents.with_recognised(source, content.data, document, scan)
            document = _unless_refused(parsed)
    if scans.has_failed_on(_own_lines(document, page)):
        raise UnreadableError("OCR failed on it, so it could not be checked for secrets")
    return document


def _own_lines(document: Document, page: int) -> list[str]:
    """Without those of the attachments, which follow a page but are not drawn on it."""
    top = document.pages[page - 1].line if document.pages else 1
    starts = [each.first_line - top for each in document.attachments if each.first_line >= top]
    return document.lines_of_page(page)[: min(starts, default=None)]


def _unless_refused(parsed: Parsed) -> Document:
    if isinstance(parsed, Refusal):
        raise UnreadableError(parsed.reason)
    return parsed
