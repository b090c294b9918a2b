"""Reads Excel's binary formats, XLS and XLSB, a page for each sheet.

It takes two libraries: calamine knows each value's row and column, and anydoc how it is shown.
"""

import io
from collections.abc import Iterator, Sequence

import python_calamine

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import not_read
from stackroom.readers.limits import Limits
from stackroom.readers.office import old_office
from stackroom.readers.office.package import NEEDS_PASSWORD
from stackroom.readers.tables import Cell, Sheet
from stackroom.readers.workbooks.number_formats import general

_Rows = list[list[str]]


def read_binary_workbook(data: bytes, limits: Limits) -> Document:
    try:
        workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    except python_calamine.PasswordError:
        raise UnreadableError(NEEDS_PASSWORD) from None
    shown_by_name = dict(_shown_sheets(data))
    builder = DocumentBuilder(limits)
    for facts in workbook.sheets_metadata:
        source = workbook.get_sheet_by_name(facts.name)
        is_hidden = facts.visible != python_calamine.SheetVisibleEnum.Visible
        values = _filled_cells(source.to_python(skip_empty_area=False))
        merged = source.merged_cell_ranges or []
        shown = shown_by_name.get(facts.name) or ([] if is_hidden else shown_by_name.get("", []))
        texts = [text for row in shown for text in row if text.strip()]
        # anydoc leaves out what is hidden. Then its cells cannot be paired with their places.
        is_paired = len(texts) == len(values)

        sheet = Sheet(limits)
        for cell, text in zip(values, texts if is_paired else values.values(), strict=True):
            sheet.put(cell, text)
        for top, (last_row, _) in merged:
            sheet.merge(Cell(*top), last_row)
        builder.add_sheet(facts.name + ", hidden" * is_hidden, sheet.rows)
        if not is_paired and any(text.lstrip("-")[:1].isdigit() for text in values.values()):
            builder.add_below_sheet([not_read("number formats, such as a currency or percent")])
    return builder.build(page_kind="sheet")


def _shown_sheets(data: bytes) -> Iterator[tuple[str, _Rows]]:
    """Each sheet's name and cells. If a workbook shows just one sheet, that has no name."""
    parsed = old_office.parse(data)
    blocks, name = old_office.Blocks(parsed), ""
    for block in parsed.blocks:
        if block.table:
            grid = block.table.grid
            yield name, [[blocks.texts(s.cell.blocks) for s in row if s.cell] for row in grid]
        else:
            name = blocks.texts([block])


def _filled_cells(rows: Sequence[Sequence[object]]) -> dict[Cell, str]:
    return {
        Cell(row_number, column): general(value) if isinstance(value, float) else str(value)
        for row_number, row in enumerate(rows)
        for column, value in enumerate(row)
        if str(value).strip()
    }
