"""Excel workbooks, sheet by sheet, with values written much as their cells show them."""

import datetime
import io
import re
import warnings
from typing import Any

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple

from stackroom.document import Document
from stackroom.readers.draft import Draft, flat
from stackroom.readers.limits import Limits
from stackroom.readers.office import office_text
from stackroom.readers.package import Package


def read_xlsx(data: bytes, limits: Limits) -> Document:
    package, draft = Package(data, limits), Draft(limits)
    main, listing = package.main_part("workbook")
    links = package.links(main)
    parts = {
        sheet.get("name"): links.get(sheet.get("r:id", ""), "") for sheet in listing.iter("sheet")
    }
    with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not know
        for sheet in openpyxl.load_workbook(
            io.BytesIO(data), read_only=True, data_only=True
        ).worksheets:
            sheet.reset_dimensions()  # many programs write them wrong
            rows = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
            for comment in (
                c
                for part in package.linked(parts[sheet.title], "comments")
                for c in part.iter("comment")
            ):
                row = coordinate_to_tuple(cell := comment.attrib["ref"].partition(":")[0])[0]
                rows += [[] for _ in range(row - len(rows))]
                rows[row - 1].append(f"[Comment on {cell}: {flat(office_text(comment))}]")
            draft.sheet(sheet.title, rows)
    return draft.document(page_kind="sheet")


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    style = re.sub(r'"[^"]*"|\\.', "", cell.number_format)
    if "%" in style:
        return f"{value * 100:.12g}%"
    digits = str(value) if isinstance(value, int) else f"{value:.15g}"
    return digits.zfill(len(style)) if re.fullmatch("0+", style) else digits  # as for a postal code
