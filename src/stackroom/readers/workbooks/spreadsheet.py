"""Reads an Excel workbook, a page for each sheet, with values as their cells show them.

In this format `c` is a cell, `v` its value and `f` its formula. The XML is read directly, since
openpyxl refuses strict files and odd styles, and gives neither merged cells nor drawings quickly.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from stackroom.document import Document
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces, join_struck, not_read, struck_out
from stackroom.readers.limits import Limits
from stackroom.readers.office.charts import chart_title
from stackroom.readers.office.linked import LinkedParts
from stackroom.readers.office.office import find_outermost, is_on, office_text
from stackroom.readers.office.package import Package
from stackroom.readers.tables import Cell, Sheet
from stackroom.readers.workbooks.number_formats import formatted

# The formats that a file gives by number alone. Their currency is the reader's own, so unknown.
BUILT_IN_FORMATS = {
    1: "0",
    2: "0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    17: "mmm-yy",
    22: "y-m-d h:mm",
    46: "[h]:mm:ss",
    48: "0.0E+0",
    **dict.fromkeys([3, 5, 6, 37, 38, 41, 42], "#,##0"),
    **dict.fromkeys([4, 7, 8, 39, 40, 43, 44], "#,##0.00"),
    **dict.fromkeys([14, 15, 16, *range(27, 32), 34, 35, 36, *range(50, 59)], "y-m-d"),
    **dict.fromkeys([18, 20, 32], "h:mm"),
    **dict.fromkeys([19, 21, 33, 45, 47], "h:mm:ss"),
}
_CELL_NAME = re.compile(r"\$?([A-Z]{1,3})\$?(\d+)")
_ESCAPED_CHARACTER = re.compile(r"_x([0-9A-Fa-f]{4})_")


class _Style(NamedTuple):
    number_format: str = "General"
    is_struck: bool = False


class _Workbook(NamedTuple):
    """What all its sheets share."""

    strings: list[str]
    styles: dict[str, _Style]  # by their number
    counts_from_1904: bool


def read_xlsx(data: bytes, limits: Limits) -> Document:
    package = Package(data, limits)
    main_part, root = package.main_part("workbook")
    workbook = _Workbook(
        strings=[
            _rich_text(item)
            for part in package.links(main_part, "sharedStrings").values()
            for item in package.elements(part, "si")
        ],
        styles=_styles(package.linked_xml(main_part, "styles")),
        counts_from_1904=any(
            each.get("date1904") in ("1", "true") for each in root.iter("workbookPr")
        ),
    )
    parts_by_id = package.links(main_part)
    builder = DocumentBuilder(limits)
    linked = LinkedParts(builder, package)
    for entry in root.iterfind("sheets/sheet"):
        part = parts_by_id.get(entry.get("r:id", ""))
        sheet = Sheet(limits)
        if part:
            _add_cells(sheet, package.elements(part, "row", "mergeCell"), workbook)
            _add_comments(sheet, package, part)
        is_hidden = entry.get("state", "visible") != "visible"
        builder.add_sheet(entry.get("name", "") + ", hidden" * is_hidden, sheet.rows)
        builder.add_below_sheet(
            list(_drawn_texts(package, part)) if part else [not_read("missing")]
        )
        if part:
            linked.add_all_of(part, ("oleObject", "package"))
            for drawing in package.links(part, "drawing").values():
                linked.add_all_of(drawing, ("image", "diagramData", "chartEx"))
    return builder.build(page_kind="sheet")


def _styles(parts: list[Element]) -> dict[str, _Style]:
    styles = {}
    for part in parts:
        formats = {str(number): code for number, code in BUILT_IN_FORMATS.items()}
        for own in part.iterfind("numFmts/numFmt"):
            formats[own.get("numFmtId", "")] = own.get("formatCode", "")
        fonts = enumerate(part.iterfind("fonts/font"))
        struck_fonts = {str(number) for number, font in fonts if is_on(font, "strike")}
        for number, style in enumerate(part.iterfind("cellXfs/xf")):
            number_format = formats.get(style.get("numFmtId", ""), "General")
            styles[str(number)] = _Style(number_format, style.get("fontId") in struck_fonts)
    return styles


def _add_cells(sheet: Sheet, elements: Iterator[Element], workbook: _Workbook) -> None:
    """A row or a cell that does not say where it is follows the one before it."""
    row = -1
    for element in elements:
        if element.tag == "mergeCell":
            first, _, last = element.get("ref", "").partition(":")
            sheet.merge(_cell_named(first), _cell_named(last or first).row)
            continue
        row = int(element.get("r", row + 2)) - 1
        column = -1
        for cell in element.iterfind("c"):
            name = cell.get("r")
            column = _cell_named(name).column if name else column + 1
            style = workbook.styles.get(cell.get("s", "0"), _Style())
            text = _cell_text(cell, style, workbook)
            sheet.put(Cell(row, column), join_struck(struck_out(text)) if style.is_struck else text)


def _cell_named(name: str) -> Cell:
    parts = _CELL_NAME.fullmatch(name.upper())
    if not parts:
        raise ValueError(f"{name!r} names no cell")
    column = 0
    for letter in parts[1]:
        column = column * 26 + ord(letter) - ord("A") + 1
    return Cell(int(parts[2]) - 1, column - 1)


def _cell_text(cell: Element, style: _Style, workbook: _Workbook) -> str:
    kind, value = cell.get("t", "n"), cell.findtext("v", "")
    if kind == "inlineStr":
        return "".join(map(_rich_text, cell.iterfind("is")))
    if not value:
        formula = cell.findtext("f")
        is_uncomputed = formula is not None and kind != "str"
        return not_read(f"the formula ={formula} has no saved result") if is_uncomputed else ""
    try:
        if kind == "s":
            return workbook.strings[int(value)]
        if kind == "n" and math.isfinite(float(value)):
            return formatted(float(value), style.number_format, workbook.counts_from_1904)
    except (ValueError, IndexError, ArithmeticError):
        return not_read("a damaged cell") if kind == "s" else value
    if kind == "b":
        return "TRUE" if value in ("1", "true") else "FALSE"
    if kind == "d":
        return value.removesuffix("Z").removesuffix("T00:00:00").replace("T", " ")
    return _unescaped(value)


def _rich_text(element: Element) -> str:
    return _unescaped(join_struck(office_text(element)))


def _unescaped(text: str) -> str:
    """Excel writes a control character as in `_x000D_`."""
    return _ESCAPED_CHARACTER.sub(lambda escape: chr(int(escape[1], 16)), text)


def _add_comments(sheet: Sheet, package: Package, part: str) -> None:
    for comments in package.linked_xml(part, "comments"):
        for comment in comments.iter("comment"):
            name = comment.attrib["ref"].partition(":")[0]  # of a range, the first cell
            text = collapse_spaces(_rich_text(comment))
            sheet.append(_cell_named(name).row, f"[Comment on {name}: {text}]")


def _drawn_texts(package: Package, part: str) -> Iterator[str]:
    """What floats above the cells: text boxes, the descriptions of pictures, and charts."""
    for drawing in package.links(part, "drawing").values():
        for shape in find_outermost(package.xml(drawing), "sp", "pic"):
            text = collapse_spaces(office_text(shape))
            if text:
                yield f"[Text box: {text}]" if shape.tag == "sp" else text
        for chart in package.linked_xml(drawing, "chart"):
            yield f"[Chart: {chart_title(chart) or 'no title'}]"
