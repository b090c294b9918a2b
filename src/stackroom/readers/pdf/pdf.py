"""Gets the pages and the outline out of a PDF.

PDFium does this, or pypdf where PDFium fails or the user prefers it. Each is imported only when
it is used. `text.py` makes a document of what they give.
"""

import io
import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.inline import not_read
from stackroom.readers.limits import Limits
from stackroom.readers.office.package import NEEDS_PASSWORD
from stackroom.readers.pdf import additions
from stackroom.readers.pdf.additions import Additions
from stackroom.readers.pdf.parts import Bookmark, Line, Part, Picture, RawPage, open_table
from stackroom.readers.pdf.text import assemble


class _Objects:
    """The file as pypdf sees it. A fault in one addition is marked, and costs no other text."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    @cached_property
    def pdf(self) -> Any:
        import pypdf

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs every flaw that it mends
        return pypdf.PdfReader(io.BytesIO(self._data))

    def of_page(self, index: int) -> Additions:
        try:
            return additions.additions_to(self.pdf.pages[index])
        except Exception:
            return Additions(comments=[not_read("damaged form fields or comments")])

    def add_to_last(self, page: RawPage, has_files: bool, is_xfa: bool) -> None:
        """Adds what belongs to the whole file."""
        try:
            page.parts.extend(map(Line, additions.xfa_lines(self.pdf) if is_xfa else []))
            page.files.extend(additions.attached_files(self.pdf) if has_files else [])
        except Exception:
            page.parts.append(Line(not_read("a damaged attachment or form")))


def read_pdf(data: bytes, limits: Limits) -> Document:
    import pypdfium2
    from pypdfium2 import raw

    from stackroom.readers.pdf.page import parts_of

    objects, pages = _Objects(data), list[RawPage]()
    try:
        with pypdfium2.PdfDocument(data) as pdf:
            limits.check("max_pages", len(pdf))
            outline = list(_pdfium_bookmarks(pdf))
            for index, page in enumerate(pdf):
                added = objects.of_page(index) if _has_additions(page) else Additions()
                above = open_table(pages[-1].parts) if pages else None
                parts = parts_of(page, added, above, wants_type=not outline)
                pages.append(RawPage(parts, pdf.get_page_label(index), added.files))
                page.close()
            has_files, form = pdf.count_attachments() > 0, pdf.get_formtype()
    except pypdfium2.PdfiumError:
        return read_with_pypdf(data, limits)
    if pages:
        objects.add_to_last(pages[-1], has_files, is_xfa=form == raw.FORMTYPE_XFA_FULL)
    return assemble(pages, outline, limits)


def _has_additions(page: Any) -> bool:
    """Most pages have none or only links, and then pypdf need not open the file."""
    from pypdfium2 import raw

    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        handle = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(handle)
        raw.FPDFPage_CloseAnnot(handle)
        if kind != raw.FPDF_ANNOT_LINK:
            return True
    return False


def _pdfium_bookmarks(pdf: Any) -> Iterator[Bookmark]:
    for entry in pdf.get_toc():
        destination = entry.get_dest()
        if destination:
            yield Bookmark(destination.get_index(), entry.level + 1, entry.get_title())


def read_with_pypdf(data: bytes, limits: Limits) -> Document:
    """It gives lines without their places, so it finds no tables."""
    import pypdf

    objects, pages = _Objects(data), []
    try:
        pdf = objects.pdf
        limits.check("max_pages", len(pdf.pages))
        for index, (page, label) in enumerate(zip(pdf.pages, pdf.page_labels, strict=True)):
            added, text = objects.of_page(index), page.extract_text().strip()
            fields = dict.fromkeys(each.alone for each in added.fields if each.alone)
            parts: list[Part] = list(map(Line, [*text.splitlines(), *fields, *added.comments]))
            if not text and "/XObject" in page.get("/Resources", ()):
                parts.append(Picture())
            pages.append(RawPage(parts, label, added.files))
    except pypdf.errors.FileNotDecryptedError:
        raise UnreadableError(NEEDS_PASSWORD) from None
    if pages:
        objects.add_to_last(pages[-1], True, is_xfa="/NeedsRendering" in pdf.root_object)

    outline: list[Bookmark] = []
    # A broken outline is no reason to lose the text, or the bookmarks before the fault.
    with suppress(Exception):
        for bookmark in _pypdf_bookmarks(pdf, pdf.outline, level=1):
            outline.append(bookmark)
    return assemble(pages, outline, limits)


def _pypdf_bookmarks(pdf: Any, entries: Any, level: int) -> Iterator[Bookmark]:
    """Flattens pypdf's outline, in which a nested list holds the next level."""
    for entry in entries:
        if isinstance(entry, list):
            yield from _pypdf_bookmarks(pdf, entry, level + 1)
        else:
            yield Bookmark(pdf.get_destination_page_number(entry), level, str(entry.title))
