"""Gets the pages, outline, form values and comments out of a PDF.

PDFium does this, or pypdf where PDFium fails or the user prefers it. Each is imported only when
it is used. `text.py` makes a document of what they give.
"""

import ctypes
import io
import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.limits import Limits
from stackroom.readers.office.package import NEEDS_PASSWORD
from stackroom.readers.pdf.text import Annotation, Bookmark, RawPage, assemble

# PDFium ends a string with a zero character, which takes two bytes in UTF-16.
_TERMINATOR_BYTES = 2
# A scan may have this much text of its own, such as a stamp or a page number.
_LONGEST_STAMP = 200


def read_pdf(data: bytes, limits: Limits) -> Document:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(data) as pdf:
            limits.check("max_pages", len(pdf))
            pdf.init_forms()
            raw_pages = [_pdfium_page(pdf, index) for index in range(len(pdf))]
            outline = list(_pdfium_bookmarks(pdf))
    except pypdfium2.PdfiumError:
        return read_with_pypdf(data, limits)
    return assemble(raw_pages, outline)


def _pdfium_page(pdf: Any, index: int) -> RawPage:
    from stackroom.readers.pdf.geometry import PageText

    page = pdf[index]
    annotations = _pdfium_annotations(page, pdf.formenv)
    text = PageText(page.get_textpage()).mended()
    is_scan = len(text) < _LONGEST_STAMP and _is_a_picture(page, has_text=bool(text))
    page.close()
    return RawPage(text, pdf.get_page_label(index), annotations, is_scan)


def _is_a_picture(page: Any, has_text: bool) -> bool:
    """Without any text, whatever is drawn may be writing. With some, a picture must fill it."""
    from pypdfium2 import raw

    if not has_text:
        return bool(raw.FPDFPage_CountObjects(page))
    pictures = page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])
    bounds = (picture.get_bounds() for picture in pictures)
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(area > page.get_width() * page.get_height() / 2)


def _pdfium_annotations(page: Any, form: Any) -> list[Annotation]:
    """A page's form values and comments, which only PDFium's C functions give."""
    from pypdfium2 import raw

    annotations = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        handle = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(handle)
        if kind == raw.FPDF_ANNOT_WIDGET and form:
            name = _pdfium_string(raw.FPDFAnnot_GetFormFieldName, form, handle)
            value = _pdfium_string(raw.FPDFAnnot_GetFormFieldValue, form, handle)
            annotations.append(Annotation(name, value))
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            comment = _pdfium_string(raw.FPDFAnnot_GetStringValue, handle, b"Contents")
            annotations.append(Annotation("Comment", comment))
        raw.FPDFPage_CloseAnnot(handle)
    return annotations


def _pdfium_string(function: Any, *arguments: object) -> str:
    """Calls a C function that gives a string: once to learn its size, and again to get it."""
    size = function(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    pointer = ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort))
    function(*arguments, pointer, size)
    return buffer.raw[:-_TERMINATOR_BYTES].decode("utf-16-le", "replace")


def _pdfium_bookmarks(pdf: Any) -> Iterator[Bookmark]:
    for entry in pdf.get_toc():
        destination = entry.get_dest()
        if destination:
            yield Bookmark(destination.get_index(), entry.level + 1, entry.get_title())


def read_with_pypdf(data: bytes, limits: Limits) -> Document:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs every flaw that it works around
    raw_pages = []
    try:
        pdf = pypdf.PdfReader(io.BytesIO(data))
        limits.check("max_pages", len(pdf.pages))
        for page, label in zip(pdf.pages, pdf.page_labels, strict=True):
            text = page.extract_text()
            is_scan = not text.strip() and "/XObject" in page.get("/Resources", ())
            raw_pages.append(RawPage(text, label, _pypdf_annotations(page), is_scan))
    except pypdf.errors.FileNotDecryptedError:
        raise UnreadableError(NEEDS_PASSWORD) from None

    outline: list[Bookmark] = []
    # A broken outline is no reason to lose the text, or the bookmarks before the fault.
    with suppress(Exception):
        for bookmark in _pypdf_bookmarks(pdf, pdf.outline, level=1):
            outline.append(bookmark)
    return assemble(raw_pages, outline)


def _pypdf_annotations(page: Any) -> list[Annotation]:
    annotations = []
    for reference in page.annotations or ():
        entry = reference.get_object()
        kind = entry.get("/Subtype")
        if kind == "/Widget":
            name = str(entry.get_inherited("/T", ""))
            value = str(entry.get_inherited("/V", ""))
            annotations.append(Annotation(name, value.removeprefix("/")))  # a ticked box has "/Yes"
        elif kind not in ("/Link", "/Popup"):
            annotations.append(Annotation("Comment", str(entry.get("/Contents", ""))))
    return annotations


def _pypdf_bookmarks(pdf: Any, entries: Any, level: int) -> Iterator[Bookmark]:
    """Flattens pypdf's outline, in which a nested list holds the next level."""
    for entry in entries:
        if isinstance(entry, list):
            yield from _pypdf_bookmarks(pdf, entry, level + 1)
        else:
            yield Bookmark(pdf.get_destination_page_number(entry), level, str(entry.title))
