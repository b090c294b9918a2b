"""PDF, page by page."""

import io
import logging
import threading

from stackroom.document import Document, Page
from stackroom.errors import UnreadableError

_pdfium_lock = threading.Lock()  # PDFium is not thread-safe


class PdfReader:
    suffixes = (".pdf",)

    def __init__(self, engine: str = "pdfium") -> None:
        self._engine = engine

    def read(self, data: bytes) -> Document:
        texts = (_with_pdfium(data) if self._engine == "pdfium" else None) or _with_pypdf(data)
        if not any(text.strip() for text in texts):
            raise UnreadableError("a scan or pictures only; run OCR on it to add text")
        lines: list[str] = []
        pages = []
        for text in texts:
            pages.append(Page(len(lines) + 1))
            lines += text.splitlines() or [""]
        return Document("\n".join(lines), pages=pages)


def _with_pdfium(data: bytes) -> list[str] | None:
    import pypdfium2

    try:
        with _pdfium_lock, pypdfium2.PdfDocument(data) as pdf:
            return [page.get_textpage().get_text_range() for page in pdf]
    except pypdfium2.PdfiumError:
        return None


def _with_pypdf(data: bytes) -> list[str]:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        return [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages]
    except pypdf.errors.FileNotDecryptedError:
        raise UnreadableError("needs a password; save a copy without one") from None
