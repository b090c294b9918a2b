"""Reads OpenDocument text. Notes and comments stand where they are cited, in square brackets.

In this format `p` is a paragraph, `h` a heading and `span` a run of text in one style.
"""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import as_superscript, collapse_spaces
from stackroom.readers.limits import Limits
from stackroom.readers.numbering import OpenDocumentNumbering, OpenDocumentStyles
from stackroom.readers.office import CHARACTER_TAGS, SKIPPED_TAGS, find_outermost
from stackroom.readers.package import NEEDS_PASSWORD, Package

_MANIFEST = "META-INF/manifest.xml"
_DEEPEST_HEADING = 9
# Elements that end a line: a paragraph, a heading, and the description of a picture.
_LINE_TAGS = ("p", "h", "desc")
# The start of a position above the line: the word, or a percentage above zero.
_RAISED_POSITION = re.compile("super|[1-9]")


def read_odt(data: bytes, limits: Limits) -> Document:
    package = Package(data, limits)
    if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
        raise UnreadableError(NEEDS_PASSWORD)
    content = package.xml("content.xml")
    style_part = package.xml("styles.xml") if "styles.xml" in package else content
    styles = _styles_by_name([content, style_part])
    OpenDocumentNumbering(styles).insert_labels(content)
    _mark_superscripts(content, styles)

    builder = DocumentBuilder(limits)
    for block in find_outermost(content, "h", "p", "table"):
        if block.tag == "table":
            builder.add_table(_table_rows(block))
        elif block.tag == "h":
            builder.add_heading(_heading_level(block), _text(block))
        else:
            builder.add_paragraph(_text(block).strip())
    for master_page in style_part.iter("master-page"):
        text = collapse_spaces(_text(master_page))
        if text:
            builder.add_paragraph(f"[Header or footer: {text}]")
    return builder.build()


def _styles_by_name(parts: Sequence[Element]) -> OpenDocumentStyles:
    styles = {}
    for part in parts:
        for style in [*part.iter("style"), *part.iter("list-style")]:
            styles[style.get("name")] = style
    return styles


def _mark_superscripts(content: Element, styles: OpenDocumentStyles) -> None:
    for span in content.iter("span"):
        style = styles.get(span.get("style-name"))
        properties = None if style is None else style.find("text-properties")
        if properties is not None and _RAISED_POSITION.match(properties.get("text-position", "")):
            span.text = as_superscript(span.text or "")


def _heading_level(heading: Element) -> int:
    level = int(heading.get("outline-level", "1"))
    return max(1, min(level, _DEEPEST_HEADING))


def _table_rows(table: Element) -> list[list[str]]:
    rows = []
    for row in find_outermost(table, "table-row"):
        # The cells that a merged one covers count too, so that the columns stay in line.
        cells = find_outermost(row, "table-cell", "covered-table-cell")
        rows.append([_text(cell) for cell in cells])
    return rows


def _text(element: Element) -> str:
    """All the text within an element."""
    tag = element.tag
    if tag in SKIPPED_TAGS or tag == "binary-data":
        return ""

    children = list(element)
    if tag == "annotation":  # a comment, of which the author and the date are left out
        children = [child for child in children if child.tag in ("p", "list")]
    pieces = [element.text or ""]
    for child in children:
        pieces.append(_text(child))
        pieces.append(child.tail or "")
    text = "".join(pieces)

    if tag == "annotation":
        return f" [Comment: {collapse_spaces(text)}] "
    if tag == "note":
        kind = element.get("note-class") or "note"
        return f" [{kind.title()}: {collapse_spaces(text)}] "
    if tag in _LINE_TAGS:
        return f" {text}\n"
    return CHARACTER_TAGS.get(tag, text)
