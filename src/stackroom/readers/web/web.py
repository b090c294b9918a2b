"""Reads an HTML file, and an EPUB book, which is a package of them with one for each chapter."""

from xml.etree.ElementTree import Element

from bs4.dammit import EncodingDetector

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.deleted_notes import refuse_deleted_html
from stackroom.readers.inline import collapse_spaces
from stackroom.readers.limits import Limits
from stackroom.readers.office.package import Package, resolve_link
from stackroom.readers.web.content import add_html
from stackroom.text.decoding import decode

# The parts of a book that name its main part, and that list what is encrypted.
_CONTAINER = "META-INF/container.xml"
_ENCRYPTION = "META-INF/encryption.xml"
# The facts about the book that are shown before its first chapter, and their labels.
_METADATA_LABELS = {"creator": "Authors", "description": "Description"}


def read_html(data: bytes, limits: Limits) -> Document:
    page = _decode_html(data)
    refuse_deleted_html(page)
    builder = DocumentBuilder(limits)
    title = add_html(builder, page)
    if builder.is_empty:  # as when scripts draw the whole page; the title can still be found
        builder.add_paragraph(title)
    return builder.build(title)


def _decode_html(data: bytes) -> str:
    return decode(data, EncodingDetector.find_declared_encoding(data, is_html=True))


def read_epub(data: bytes, limits: Limits) -> Document:
    package = Package(data, limits)
    root_file = next(package.xml(_CONTAINER).iter("rootfile"))
    main_part = root_file.attrib["full-path"]
    book = package.xml(main_part)
    chapters = _chapter_parts(book, main_part)
    # Only an encrypted chapter counts, since books without DRM often scramble their fonts.
    if _encrypted_parts(package).intersection(chapters):
        raise UnreadableError("locked by DRM")

    builder = DocumentBuilder(limits)
    present_chapters = [chapter for chapter in chapters if chapter in package]
    for index, chapter in enumerate(present_chapters):
        builder.start_page()
        if index == 0:
            _add_metadata(builder, book)
        add_html(builder, _decode_html(package.read(chapter)))
    return builder.build(title=book.findtext("metadata/title", ""), page_kind="chapter")


def _chapter_parts(book: Element, main_part: str) -> list[str]:
    """The names of the chapters' parts, in the order of reading."""
    parts_by_id = {}
    for item in book.iter("item"):
        parts_by_id[item.get("id")] = resolve_link(main_part, item.get("href", ""))
    chapter_ids = [entry.get("idref") for entry in book.iter("itemref")]
    return [parts_by_id[chapter_id] for chapter_id in chapter_ids if chapter_id in parts_by_id]


def _encrypted_parts(package: Package) -> set[str]:
    if _ENCRYPTION not in package:
        return set()
    references = package.xml(_ENCRYPTION).iter("CipherReference")
    return {resolve_link("", reference.get("URI", "")) for reference in references}


def _add_metadata(builder: DocumentBuilder, book: Element) -> None:
    for field, label in _METADATA_LABELS.items():
        elements = book.iterfind(f"metadata/{field}")
        values = ", ".join(collapse_spaces(element.text or "") for element in elements)
        if values:
            add_html(builder, f"{label}: {values}")  # a description is often HTML
