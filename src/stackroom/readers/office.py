"""What the readers of Word, PowerPoint, Excel and OpenDocument files share.

They work on XML without namespaces, as `Package.xml` gives it. In the three Microsoft formats,
`p` is a paragraph, `r` a run of text in one style and `t` the text itself; `tbl`, `tr` and `tc`
are a table, a row and a cell; and a tag that ends in `Pr` holds properties.
"""

import re
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import as_superscript, collapse_spaces
from stackroom.readers.package import Package
from stackroom.readers.tables import MAX_COLUMN_SPAN

# The text of footnotes, endnotes and comments, by the tag and id of the element that cites each.
Notes = Mapping[tuple[str, str | None], str]
_NO_NOTES: Notes = {}

# Elements that stand for one character. The last two are OpenDocument's.
CHARACTER_TAGS = {
    "tab": " ",
    "br": "\n",
    "cr": "\n",
    "noBreakHyphen": "-",
    "s": " ",
    "line-break": "\n",
}
SKIPPED_TAGS = {
    "del",  # deleted text
    "moveFrom",  # the old place of moved text
    "Fallback",  # a second copy, for older programs
    "pPr",  # a paragraph's formatting
    "tracked-changes",  # OpenDocument's deleted text
    "note-citation",  # the number of an OpenDocument footnote
}
# Elements whose `descr` attribute describes a picture.
_PICTURE_TAGS = ("docPr", "cNvPr")
# A text box, a formula and the halves of a fraction: their words must not join those around them.
_SET_APART_TAGS = ("txbxContent", "oMath", "num", "den")
# A raised run longer than this is a phrase, not an exponent.
_MAX_SUPERSCRIPT_LENGTH = 4
# The start of a number above zero.
_POSITIVE_NUMBER = re.compile("[1-9]")


def property_value(element: Element, path: str) -> str:
    """The `val` attribute of the first element at this path, or no text if there is none."""
    found = element.find(path)
    return "" if found is None else found.get("val", "")


def find_outermost(element: Element, *tags: str) -> Iterator[Element]:
    """The elements with these tags, in order, but none that is within another or is deleted."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in SKIPPED_TAGS:
            yield from find_outermost(child, *tags)


def office_text(element: Element, notes: Notes = _NO_NOTES) -> str:
    """All the text within an element of a Microsoft format, with each note where it is cited."""
    tag = element.tag
    if tag == "t":
        return element.text or ""
    if tag in SKIPPED_TAGS:
        return ""
    if tag in _PICTURE_TAGS and element.get("descr"):
        return f" [Picture: {collapse_spaces(element.attrib['descr'])}] "

    text = "".join([office_text(child, notes) for child in element])
    if tag == "r" and len(text) <= _MAX_SUPERSCRIPT_LENGTH and _is_raised(element):
        return as_superscript(text)
    if tag == "sup":  # an exponent in a formula
        return as_superscript(text)
    if tag == "p":
        return f"{text}\n"
    if tag in _SET_APART_TAGS:
        return f" {text} "
    return cited_note(element, notes) or CHARACTER_TAGS.get(tag, text)


def cited_note(element: Element, notes: Notes) -> str:
    """The text of the note that this element cites, or no text if it cites none."""
    return notes.get((element.tag, element.get("id")), "")


def _is_raised(run: Element) -> bool:
    style = run.find("rPr")
    if style is None:
        return False
    if property_value(style, "vertAlign") == "superscript":
        return True
    # Word calls the height above the line `position`, and PowerPoint calls it `baseline`.
    height = property_value(style, "position") or style.get("baseline", "")
    return _POSITIVE_NUMBER.match(height) is not None


def table_rows(table: Element, notes: Notes = _NO_NOTES) -> list[list[str]]:
    """The text of each cell. Empty cells follow a merged one, so that the columns stay in line."""
    rows = []
    for row in find_outermost(table, "tr"):
        cells = []
        for cell in find_outermost(row, "tc"):
            cells.append(office_text(cell, notes))
            span = int(property_value(cell, "tcPr/gridSpan") or 1)
            cells += [""] * min(span - 1, MAX_COLUMN_SPAN)
        rows.append(cells)
    return rows


def add_charts_and_diagrams(builder: DocumentBuilder, package: Package, part: str) -> None:
    """Adds the words and numbers of those that a document or a slide refers to."""
    for chart in package.linked_xml(part, "chart"):
        values = [value.text or "" for value in chart.iter("v")]
        text = collapse_spaces(" ".join([office_text(chart), *values]))
        builder.add_paragraph(f"[Chart: {text}]")
    for diagram in package.linked_xml(part, "diagramData"):
        labels = [collapse_spaces(office_text(paragraph)) for paragraph in diagram.iter("p")]
        builder.add_paragraph("\n".join(label for label in labels if label))
