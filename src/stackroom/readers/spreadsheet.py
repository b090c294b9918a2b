"""Reads an Excel workbook, a page for each sheet, with values much as their cells show them."""

import datetime
import io
import re
import warnings
from typing import Any
from xml.etree.ElementTree import Element

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple

from stackroom.document import Document
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces
from stackroom.readers.limits import Limits
from stackroom.readers.office import office_text
from stackroom.readers.package import Package

# What a number format shows as it stands: text in quotation marks, and an escaped character.
_LITERAL_TEXT = re.compile(r'"[^"]*"|\\.')
# A number format that pads with zeros, as for a postal code.
_ZERO_PADDED = re.compile("0+")
# Excel keeps this many significant digits; any more are the noise of binary fractions.
_SIGNIFICANT_DIGITS = 15
# A percentage gets fewer, since multiplying by 100 adds noise.
_PERCENTAGE_DIGITS = 12


def read_xlsx(data: bytes, limits: Limits) -> Document:
    # Opening the package checks the limits. It also gives the comments, which openpyxl leaves out
    # in its read-only mode.
    package = Package(data, limits)
    sheet_parts = _sheet_parts(package)
    builder = DocumentBuilder(limits)
    # openpyxl warns of every style and extension that it does not know.
    with warnings.catch_warnings(action="ignore"):
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # many programs write them wrong
            rows = [[_cell_text(cell) for cell in row] for row in sheet.iter_rows()]
            for comments in package.linked_xml(sheet_parts[sheet.title], "comments"):
                _append_comments(rows, comments)
            builder.add_sheet(sheet.title, rows)
    return builder.build(page_kind="sheet")


def _sheet_parts(package: Package) -> dict[str | None, str]:
    """The name of each sheet's part, by the name of the sheet."""
    main_part, workbook = package.main_part("workbook")
    parts_by_id = package.links(main_part)
    sheet_parts = {}
    for sheet in workbook.iter("sheet"):
        link_id = sheet.get("r:id", "")
        sheet_parts[sheet.get("name")] = parts_by_id.get(link_id, "")
    return sheet_parts


def _append_comments(rows: list[list[str]], comments: Element) -> None:
    """Adds each comment as a further cell at the end of its row."""
    for comment in comments.iter("comment"):
        cell_name = comment.attrib["ref"].partition(":")[0]  # of a range, the first cell
        row_number, _ = coordinate_to_tuple(cell_name)
        while len(rows) < row_number:
            rows.append([])
        text = collapse_spaces(office_text(comment))
        rows[row_number - 1].append(f"[Comment on {cell_name}: {text}]")


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number_text(value, cell.number_format)
    return str(value)


def _number_text(number: float, number_format: str) -> str:
    """A number in full. Of its format, only a percent sign and leading zeros are applied."""
    number_format = _LITERAL_TEXT.sub("", number_format)
    if "%" in number_format:
        return f"{number * 100:.{_PERCENTAGE_DIGITS}g}%"
    digits = str(number) if isinstance(number, int) else f"{number:.{_SIGNIFICANT_DIGITS}g}"
    if _ZERO_PADDED.fullmatch(number_format):
        return digits.zfill(len(number_format))
    return digits
