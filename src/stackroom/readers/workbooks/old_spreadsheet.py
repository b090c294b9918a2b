"""Reads Excel's binary formats, XLS and XLSB, a page for each sheet.

xlrd knows all about the cells of an XLS. For the others it takes two libraries: calamine knows each
value's row and column, and anydoc how it is shown.
"""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import python_calamine
import xlrd

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces, join_struck, not_read, struck_out
from stackroom.readers.limits import Limits
from stackroom.readers.office import old_office
from stackroom.readers.office.package import NEEDS_PASSWORD
from stackroom.readers.tables import Cell, Sheet
from stackroom.readers.workbooks.number_formats import formatted, general
from stackroom.readers.workbooks.spreadsheet import BUILT_IN_FORMATS

_Cells = dict[Cell, str]
# The start of the record of a chart, a text box or a picture.
_DRAWN_OBJECT = re.compile(rb"\x5d\0..\x15\0\x12\0[\x05\x06\x08]\0", re.DOTALL)
_ERRORS = set(xlrd.error_text_from_code.values())


def read_binary_workbook(data: bytes, limits: Limits) -> Document:
    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    except MemoryError:
        raise
    except Exception:  # an XLSB, or an XLS with a flaw that xlrd does not forgive
        return _read_by_pairing(data, limits)
    builder = DocumentBuilder(limits)
    for source in book.sheets():
        sheet = Sheet(limits)
        for row in range(source.nrows):
            for column, cell in enumerate(source.row(row)):
                sheet.put(Cell(row, column), _as_shown(cell, book))
        for first_row, end_row, column, _ in source.merged_cells:
            sheet.merge(Cell(first_row, column), end_row - 1)
        for (row, column), note in source.cell_note_map.items():
            name = xlrd.cellname(row, column)
            sheet.append(row, f"[Comment on {name}: {collapse_spaces(note.text)}]")
        builder.add_sheet(source.name + ", hidden" * bool(source.visibility), sheet.rows)
    if book.nsheets and _DRAWN_OBJECT.search(data):
        builder.add_below_sheet([not_read("the workbook's charts, pictures and text boxes")])
    return builder.build(page_kind="sheet")


def _as_shown(cell: Any, book: Any) -> str:
    if cell.value == "":
        return ""
    style = book.xf_list[cell.xf_index]
    text = str(cell.value)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        text = xlrd.error_text_from_code.get(cell.value, "#ERROR")
    elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
        text = "TRUE" if cell.value else "FALSE"
    elif cell.ctype != xlrd.XL_CELL_TEXT:
        own = book.format_map[style.format_key].format_str
        code = BUILT_IN_FORMATS.get(style.format_key) or own or "General"
        text = formatted(cell.value, code, bool(book.datemode))
    return join_struck(struck_out(text)) if book.font_list[style.font_index].struck_out else text


def _read_by_pairing(data: bytes, limits: Limits) -> Document:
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
        shown = shown_by_name.get(facts.name) or ({} if is_hidden else shown_by_name.get("", {}))
        paired = _in_their_places(shown, values)
        sheet = Sheet(limits)
        for cell, text in (paired or values).items():
            sheet.put(cell, text)
        for top, (last_row, _) in source.merged_cell_ranges or []:
            sheet.merge(Cell(*top), last_row)
        builder.add_sheet(facts.name + ", hidden" * is_hidden, sheet.rows)
        if values and not paired:
            builder.add_below_sheet([not_read("number formats, and cells that show an error")])
    return builder.build(page_kind="sheet")


def _in_their_places(shown: _Cells, values: _Cells) -> _Cells:
    """Nothing unless both have their cells in the very same pattern, apart from errors.

    anydoc leaves out what is hidden, and calamine the errors.
    """
    without_errors = [cell for cell, text in shown.items() if text not in _ERRORS]
    if not values or len(without_errors) != len(values):
        return {}
    down, across = (
        own - other for own, other in zip(min(values), min(without_errors), strict=True)
    )
    moved = {Cell(row + down, column + across): text for (row, column), text in shown.items()}
    return moved if values.keys() <= moved.keys() else {}


def _shown_sheets(data: bytes) -> Iterator[tuple[str, _Cells]]:
    """Each sheet's name and cells. If a workbook shows just one sheet, that has no name."""
    parsed = old_office.parse(data)
    blocks, name = old_office.Blocks(parsed), ""
    for block in parsed.blocks:
        if block.table:
            grid = block.table.grid
            rows = [[blocks.texts(s.cell.blocks) if s.cell else "" for s in row] for row in grid]
            yield name, _filled_cells(rows)
        else:
            name = blocks.texts([block])


def _filled_cells(rows: Sequence[Sequence[object]]) -> _Cells:
    return {
        Cell(row_number, column): general(value) if isinstance(value, float) else str(value)
        for row_number, row in enumerate(rows)
        for column, value in enumerate(row)
        if str(value).strip()
    }
