"""Reads what programs export for Excel to open: its XML of 2003, and text with tabs or commas."""

import csv
import io
from contextlib import suppress

from stackroom.document import Document
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces
from stackroom.readers.limits import Limits
from stackroom.readers.office.package import parse_xml
from stackroom.readers.plain.text import parse_csv
from stackroom.readers.tables import Cell, Sheet
from stackroom.readers.workbooks.number_formats import formatted
from stackroom.text.decoding import decode

_NAMED_FORMATS = {
    "General Number": "General",
    "Percent": "0.00%",
    "Fixed": "0.00",
    "Scientific": "0.00E+00",
    **dict.fromkeys(["Standard", "Currency", "Euro Currency"], "#,##0.00"),
}


def read_tabbed_text(data: bytes, limits: Limits) -> Document:
    text = decode(data)
    (table,) = parse_csv(text).blocks
    builder = DocumentBuilder(limits)
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=table.separator, strict=True))
    except csv.Error:  # its quotation marks are just text
        rows = [line.split(table.separator) for line in text.split("\n")]
    builder.add_sheet("", rows)
    return builder.build(page_kind="sheet")


def read_xml_workbook(data: bytes, limits: Limits) -> Document:
    """A row or a cell that has no `Index`, which counts from 1, follows the one before it."""
    builder = DocumentBuilder(limits)
    root = parse_xml(data.lstrip(), limits)
    codes = {
        style.get("ID"): _NAMED_FORMATS.get(each.attrib["Format"], each.attrib["Format"])
        for style in root.iter("Style")
        for each in style.iterfind("NumberFormat[@Format]")
    }
    for worksheet in root.iter("Worksheet"):
        sheet, merged, row = Sheet(limits), [], 0
        for cells in worksheet.iter("Row"):
            row, column = int(cells.get("Index", row + 1)), 0
            for cell in cells.iterfind("Cell"):
                column = int(cell.get("Index", column + 1))
                place = Cell(row - 1, column - 1)
                value, comment = (
                    collapse_spaces(
                        "".join(text for each in cell.iterfind(tag) for text in each.itertext())
                    )
                    for tag in ("Data", "Comment")
                )
                kind = next((each.get("Type") for each in cell.iterfind("Data")), None)
                value = _as_shown(value, kind, codes.get(cell.get("StyleID"), "General"))
                sheet.put(place, f"{value} [Comment: {comment}]" if comment else value)
                merged.append((place, place.row + int(cell.get("MergeDown", 0))))
                column += int(cell.get("MergeAcross", 0))
            row += int(cells.get("Span", 0))
        for place, last_row in merged:
            sheet.merge(place, last_row)
        builder.add_sheet(worksheet.get("Name", ""), sheet.rows)
    return builder.build(page_kind="sheet")


def _as_shown(value: str, kind: str | None, number_format: str) -> str:
    if kind == "Boolean":
        return "TRUE" if value == "1" else "FALSE"
    if kind == "DateTime":  # a time alone is stored on the day before the first
        moment = value.removesuffix(".000").removesuffix("T00:00:00").removeprefix("1899-12-31T")
        return moment.replace("T", " ")
    with suppress(ValueError, ArithmeticError):
        return formatted(float(value), number_format, False) if kind == "Number" else value
    return value
