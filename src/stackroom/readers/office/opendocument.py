"""Reads OpenDocument texts, spreadsheets and presentations.

Notes and comments stand where they are cited, in square brackets.
"""

from xml.etree.ElementTree import Element

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces
from stackroom.readers.inner import add_picture
from stackroom.readers.limits import Limits
from stackroom.readers.office.numbering import OpenDocumentNumbering
from stackroom.readers.office.office import find_outermost
from stackroom.readers.office.opendocument_text import OpenDocumentText
from stackroom.readers.office.package import NEEDS_PASSWORD, Package
from stackroom.readers.tables import Cell, Figure, Sheet
from stackroom.text.values import number_in

_MANIFEST = "META-INF/manifest.xml"
_DEEPEST_HEADING = 9


class _Opened:
    def __init__(self, data: bytes, limits: Limits) -> None:
        self._package = package = Package(data, limits)
        self._added_pictures: set[str] = set()
        if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
            raise UnreadableError(NEEDS_PASSWORD)
        self.content = package.xml("content.xml")
        self.style_part = package.xml("styles.xml") if "styles.xml" in package else self.content
        self.text = OpenDocumentText([self.content, self.style_part])
        self.builder = DocumentBuilder(limits)
        OpenDocumentNumbering(self.text.styles).insert_labels(self.content)

    def add_block(self, block: Element) -> None:
        """Adds a table, a heading or a paragraph."""
        if block.tag == "table":
            self.builder.add_table(self.rows(block))
        elif block.tag == "h":
            level = min(_count(block, "outline-level"), _DEEPEST_HEADING)
            self.builder.add_heading(level, self.text.of(block))
        else:
            self.builder.add_paragraph(self.text.of(block).strip())

    def add_pictures(self, element: Element) -> None:
        """A frame's further pictures, and that of an object, are only copies of the first."""
        for frame in element.iter("frame"):
            name = frame[0].get("href", "") if len(frame) and frame[0].tag == "image" else ""
            if name in self._package and name not in self._added_pictures:
                self._added_pictures.add(name)
                add_picture(self.builder, self._package.file(name))

    def rows(self, table: Element) -> list[list[str]]:
        """A row or a cell that is repeated is stored once, with a count."""
        sheet, merged = Sheet(self.builder.limits), []
        top = 0
        for row in find_outermost(table, "table-row"):
            height, left = _count(row, "number-rows-repeated"), 0
            # The cells that a merged one covers count too, so that the columns stay in line.
            for cell in find_outermost(row, "table-cell", "covered-table-cell"):
                width = _count(cell, "number-columns-repeated")
                text = self.text.of(cell).strip() if cell.tag == "table-cell" else ""
                if number_in(cell.get("value", "")):
                    text = Figure.of(text, float(cell.attrib["value"]))
                for copy in range(height * width if text else 0):
                    sheet.put(Cell(top + copy // width, left + copy % width), text)
                if "number-rows-spanned" in cell.attrib:
                    merged.append((Cell(top, left), top + _count(cell, "number-rows-spanned") - 1))
                left += width
            top += height
        for first_cell, last_row in merged:
            sheet.merge(first_cell, last_row)
        return sheet.rows


def read_odt(data: bytes, limits: Limits) -> Document:
    file = _Opened(data, limits)
    for block in find_outermost(file.content, "h", "p", "table"):
        file.add_block(block)
        file.add_pictures(block)
    for master_page in file.style_part.iter("master-page"):
        text = collapse_spaces(file.text.of(master_page))
        if text:
            file.builder.add_paragraph(f"[Header or footer: {text}]")
    return file.builder.build()


def read_ods(data: bytes, limits: Limits) -> Document:
    """Each cell holds its text as it was last shown, so no number needs formatting."""
    file = _Opened(data, limits)
    for table in find_outermost(file.content, "table"):
        file.builder.add_sheet(table.get("name", ""), file.rows(table))
        texts = (collapse_spaces(file.text.of(shape)) for shape in table.iterfind("shapes/*"))
        file.builder.add_below_sheet([f"[Text box: {text}]" for text in texts if text])
        file.add_pictures(table)
    return file.builder.build(page_kind="sheet")


def read_odp(data: bytes, limits: Limits) -> Document:
    file = _Opened(data, limits)
    for slide in file.content.iterfind("body/presentation/page"):
        file.builder.start_page()
        for shape in sorted(slide, key=lambda shape: shape.get("class") != "title"):
            text = collapse_spaces(file.text.of(shape))
            if shape.get("class") == "title":
                file.builder.add_heading(1, text)
            elif shape.tag == "notes":
                file.builder.add_paragraph(text and f"[Speaker notes: {text}]")
            elif shape.find("table") is not None:
                file.builder.add_table(file.rows(shape))
            elif shape.get("class") != "page-number":
                file.builder.add_paragraph(file.text.of(shape).strip())
        file.add_pictures(slide)
    return file.builder.build(page_kind="slide")


def _count(element: Element, attribute: str) -> int:
    return max(int(element.get(attribute, "1")), 1)
