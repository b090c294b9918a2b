"""Tells what an Office file really holds. Office opens a file by its content, not by its name.

So banks and wikis export web pages, XML and tabbed text under the names `.xls` and `.doc`.
"""

import io
import re
import zipfile

from stackroom.errors import UnreadableError
from stackroom.readers.office.package import COMPOUND_FILE_SIGNATURE, ENCRYPTED_STREAM
from stackroom.text.decoding import decode

_OPENING_BYTES = 4000
_OLD_WORKBOOK = "workbooks.old_spreadsheet.read_binary_workbook"
_OLD_DOCUMENT = "office.old_office.read_old_office"
_BY_PART = {
    "word/document.xml": "office.word.read_docx",
    "ppt/presentation.xml": "office.slides.read_pptx",
    "xl/workbook.xml": "workbooks.spreadsheet.read_xlsx",
    "xl/workbook.bin": _OLD_WORKBOOK,
}
_BY_OPENING = {
    r"\{\\rtf": _OLD_DOCUMENT,
    r"([\w-]+:.*\n([ \t].*\n)*)*(mime-version|content-type):": "mail.mail.read_mail",
    r"(?=<)(?s:.*)<(ss:)?workbook\b[^>]*office:spreadsheet": "workbooks.exports.read_xml_workbook",
    r"(?=<)(?s:.*)<(w:worddocument|pkg:package)\b": "office.word.read_word_xml",
    r"(?=<)(?s:.*?)<(!doctype html|html|head|body|meta|style|table|div|p)\b": "web.web.read_html",
}


def true_reader(data: bytes, by_name: str) -> str | None:
    """The reader for this content, where that is not the one that its name leads to."""
    is_a_workbook = by_name.startswith("workbooks.")
    if data.startswith(COMPOUND_FILE_SIGNATURE):
        if ENCRYPTED_STREAM in data:
            return "office.word.read_docx"  # it says that a password is needed
        return _OLD_WORKBOOK if is_a_workbook else _OLD_DOCUMENT
    if data.startswith(b"PK"):
        names = zipfile.ZipFile(io.BytesIO(data)).namelist()
        return next((reader for part, reader in _BY_PART.items() if part in names), None)
    if data.startswith(b"%PDF"):
        return "pdf.pdf.read_pdf"
    try:
        opening = decode(data[:_OPENING_BYTES]).lstrip().lower()
    except UnreadableError:
        return None
    for pattern, reader in _BY_OPENING.items():
        if re.match(pattern, opening):
            return reader
    if by_name == _OLD_WORKBOOK and "\n" in opening:
        return "workbooks.exports.read_tabbed_text"
    return "plain.text.read_text" if by_name == _OLD_DOCUMENT and "\n" in opening else None
