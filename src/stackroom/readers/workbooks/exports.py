"""Reads what programs export for Excel to open: its XML of 2003, and text with tabs or commas."""

import csv
import io

from stackroom.document import Document
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces
from stackroom.readers.limits import Limits
from stackroom.readers.office.package import parse_xml
from stackroom.readers.plain.text import parse_csv
from stackroom.readers.tables import Cell, Sheet
from stackroom.text.decoding import decode


def read_tabbed_text(data: bytes, limits: Limits) -> Document:
    text = decode(data)
    (table,) = parse_csv(text).blocks
    builder = DocumentBuilder(limits)
    builder.add_sheet("", list(csv.reader(io.StringIO(text), delimiter=table.separator)))
    return builder.build(page_kind="sheet")


def read_xml_workbook(data: bytes, limits: Limits) -> Document:
    """A row or a cell that has no `Index`, which counts from 1, follows the one before it."""
    builder = DocumentBuilder(limits)
    for worksheet in parse_xml(data.lstrip(), limits).iter("Worksheet"):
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
                value = value.removesuffix("T00:00:00.000")
                sheet.put(place, f"{value} [Comment: {comment}]" if comment else value)
                merged.append((place, place.row + int(cell.get("MergeDown", 0))))
                column += int(cell.get("MergeAcross", 0))
            row += int(cells.get("Span", 0))
        for place, last_row in merged:
            sheet.merge(place, last_row)
        builder.add_sheet(worksheet.get("Name", ""), sheet.rows)
    return builder.build(page_kind="sheet")
