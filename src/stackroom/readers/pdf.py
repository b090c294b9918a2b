"""Gets pages, outline and form values out of a PDF: with PDFium, or with pypdf where that fails or is preferred."""

import ctypes
import io
import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.limits import Limits
from stackroom.readers.package import NEEDS_PASSWORD
from stackroom.readers.pdf_text import Bookmark, RawPage, assemble


def read_pdf(data: bytes, limits: Limits) -> Document:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(data) as pdf:
            limits.check("max_pages", len(pdf))
            pdf.init_forms()
            raw_pages = [_pdfium_page(pdf, number) for number in range(len(pdf))]
            marks = [(mark, mark.get_dest()) for mark in pdf.get_toc()]
            outline = [
                Bookmark(to.get_index(), mark.level + 1, mark.get_title())
                for mark, to in marks
                if to
            ]
    except pypdfium2.PdfiumError:
        return read_with_pypdf(data, limits)
    return assemble(raw_pages, outline)


def _pdfium_page(pdf: Any, number: int) -> RawPage:
    from pypdfium2 import raw

    def string(getter: Any, *subject: object) -> str:
        buffer = ctypes.create_string_buffer(size := getter(*subject, None, 0))
        getter(*subject, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
        return buffer.raw[:-2].decode("utf-16-le", "replace")

    page, fields = pdf[number], []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        if (kind := raw.FPDFAnnot_GetSubtype(note)) == raw.FPDF_ANNOT_WIDGET and pdf.formenv:
            getters = raw.FPDFAnnot_GetFormFieldName, raw.FPDFAnnot_GetFormFieldValue
            fields.append(
                (string(getters[0], pdf.formenv, note), string(getters[1], pdf.formenv, note))
            )
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            fields.append(("Comment", string(raw.FPDFAnnot_GetStringValue, note, b"Contents")))
        raw.FPDFPage_CloseAnnot(note)
    text = page.get_textpage().get_text_range()
    page.close()
    return RawPage(text, pdf.get_page_label(number), fields)


def read_with_pypdf(data: bytes, limits: Limits) -> Document:
    import pypdf

    def bookmarks(items: Any, level: int) -> Iterator[Bookmark]:
        for item in items:
            if isinstance(item, list):
                yield from bookmarks(item, level + 1)
            else:
                yield Bookmark(pdf.get_destination_page_number(item), level, str(item.title))

    def fields(page: Any) -> Iterator[tuple[str, str]]:
        for note in (reference.get_object() for reference in page.annotations or ()):
            if note.get("/Subtype") == "/Widget":
                yield (
                    str(note.get_inherited("/T", "")),
                    str(note.get_inherited("/V", "")).removeprefix("/"),
                )
            elif note.get("/Subtype") not in ("/Link", "/Popup"):
                yield "Comment", str(note.get("/Contents", ""))

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        limits.check("max_pages", len((pdf := pypdf.PdfReader(io.BytesIO(data))).pages))
        pages = zip(pdf.pages, pdf.page_labels, strict=True)
        raw_pages = [
            RawPage(page.extract_text(), label, list(fields(page))) for page, label in pages
        ]
    except pypdf.errors.FileNotDecryptedError:
        raise UnreadableError(NEEDS_PASSWORD) from None
    outline: list[Bookmark] = []
    with suppress(Exception):  # a broken outline is no reason to lose the text
        outline += bookmarks(pdf.outline, 1)
    return assemble(raw_pages, outline)
