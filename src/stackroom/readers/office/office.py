"""What the readers of Word, PowerPoint, Excel and OpenDocument files share.

They work on XML without namespaces, as `Package.xml` gives it. In the three Microsoft formats,
`p` is a paragraph, `r` a run of text in one style and `t` the text itself; `tbl`, `tr` and `tc`
are a table, a row and a cell; and a tag that ends in `Pr` holds properties.
"""

import re
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from stackroom.readers.inline import (
    as_superscript,
    collapse_spaces,
    join_struck,
    join_tracked,
    struck_out,
    tracked,
)
from stackroom.readers.symbol_fonts import as_shown, is_private, symbol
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
    "Fallback",  # a second copy, for older programs
    "pPr",  # a paragraph's formatting
    "tracked-changes",  # OpenDocument's deleted text, which is shown where it stood
    "rPr",  # a run's formatting
    "note-citation",  # the number of an OpenDocument footnote
    # A hint at pronunciation, which would split the word that it stands over, in each format.
    "rt",
    "rPh",
    "ruby-text",
}
# Elements whose `descr` attribute describes a picture.
_PICTURE_TAGS = ("docPr", "cNvPr")
# What Word shows as a change that nobody has accepted yet.
_TRACKED = {"ins": "insertion", "moveTo": "insertion", "del": "deletion", "moveFrom": "deletion"}
# The element and the attribute that name a run's font, in Word, PowerPoint and Excel.
_FONT_ATTRIBUTES = {"rFonts": "ascii", "latin": "typeface", "rFont": "val"}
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


def is_on(properties: Element, name: str) -> bool:
    """Whether a switch such as `strike` is there, and does not say that it is off."""
    switch = properties.find(name)
    return switch is not None and switch.get("val") not in ("0", "false", "off")


def find_outermost(element: Element, *tags: str) -> Iterator[Element]:
    """The elements with these tags, in order, but none within another or in a second copy."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in SKIPPED_TAGS:
            yield from find_outermost(child, *tags)


def office_text(element: Element, notes: Notes = _NO_NOTES) -> str:
    """All the text within an element of a Microsoft format, with each note where it is cited."""
    tag = element.tag
    if tag in ("t", "delText"):
        return element.text or ""
    if tag in SKIPPED_TAGS:
        return ""
    if tag == "sym" and "char" in element.attrib:
        return symbol(int(element.attrib["char"][-4:], 16), element.get("font", ""))
    if tag in _PICTURE_TAGS and element.get("descr"):
        return f" [Picture: {collapse_spaces(element.attrib['descr'])}] "

    text = "".join([office_text(child, notes) for child in element])
    if tag == "r":
        return _as_styled(text, element)
    if tag in _TRACKED:
        return tracked(_TRACKED[tag], text)
    if tag == "sup":  # an exponent in a formula
        return as_superscript(text)
    if tag == "p":
        return f"{join_tracked(join_struck(text))}\n"
    if tag in _SET_APART_TAGS:
        return f" {text} "
    return cited_note(element, notes) or CHARACTER_TAGS.get(tag, text)


def cited_note(element: Element, notes: Notes) -> str:
    """The text of the note that this element cites, or no text if it cites none."""
    return notes.get((element.tag, element.get("id")), "")


def _as_styled(text: str, run: Element) -> str:
    style = run.find("rPr")
    if style is None:
        return text
    if is_on(style, "vanish"):
        return ""
    if all(
        child.tag in ("rPr", "t", "delText") for child in run
    ):  # no picture or note takes the run's font
        text = _in_its_font(text, style)
    if len(text) <= _MAX_SUPERSCRIPT_LENGTH and _is_raised(style):
        text = as_superscript(text)
    is_struck = is_on(style, "strike") or is_on(style, "dstrike")
    is_struck_on_a_slide = style.get("strike", "noStrike") != "noStrike"
    return struck_out(text) if is_struck or is_struck_on_a_slide else text


def _in_its_font(text: str, style: Element) -> str:
    for child in style:
        if child.tag == "sym":  # PowerPoint's font for the private characters alone
            font = child.get("typeface", "")
            text = "".join(as_shown(each, font) if is_private(each) else each for each in text)
    fonts = (
        child.get(_FONT_ATTRIBUTES[child.tag]) for child in style if child.tag in _FONT_ATTRIBUTES
    )
    return as_shown(text, next(filter(None, fonts), ""))


def _is_raised(style: Element) -> bool:
    if property_value(style, "vertAlign") == "superscript":
        return True
    # Word calls the height above the line `position`, and PowerPoint calls it `baseline`.
    height = property_value(style, "position") or style.get("baseline", "")
    return _POSITIVE_NUMBER.match(height) is not None


def table_rows(table: Element, notes: Notes = _NO_NOTES) -> list[list[str]]:
    """The text of each cell, under its own column. A merged one is on every row that it spans."""
    rows: list[list[str]] = []
    for row in find_outermost(table, "tr"):
        cells = [""] * min(int(property_value(row, "trPr/gridBefore") or 0), MAX_COLUMN_SPAN)
        for cell in find_outermost(row, "tc"):
            above = "".join(rows[-1][len(cells) : len(cells) + 1]) if rows else ""
            cells.append(above if _continues_the_cell_above(cell) else office_text(cell, notes))
            span = int(property_value(cell, "tcPr/gridSpan") or 1)
            cells += [""] * min(span - 1, MAX_COLUMN_SPAN)
        rows.append(cells)
    return rows


def _continues_the_cell_above(cell: Element) -> bool:
    merge = cell.find("tcPr/vMerge")
    if merge is None:
        return cell.get("vMerge") in ("1", "true")  # as PowerPoint says it
    return merge.get("val") != "restart"
