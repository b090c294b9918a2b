"""The tables of one file: those that its reader has found, and a calendar's events."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from stackroom.document import PLACE_LABEL, Block, Document, Place, rows_in
from stackroom.printable import one_line
from stackroom.readers.formats import is_markdown, suffix_of
from stackroom.readers.markdown.inline import without_markup
from stackroom.tables.columns import Cell, are_blank
from stackroom.tables.loading import Loader, Row
from stackroom.tables.table import ROW, Table, load_plain, quoted, unique

_COMMENT = re.compile(r"\[Comment\b[^\]]*\]")  # as readers mark one


def load_document(database: sqlite3.Connection, source: str, document: Document) -> list[Table]:
    lines = document.text.split("\n")
    numbers: dict[int, dict[int, float]] = {}
    for line, column, value in document.unrounded:
        numbers.setdefault(line, {})[column] = value

    def rows(block: Block, lines_above_page: int) -> Iterator[Row]:
        own_lines = lines[block.first_line - 1 : block.last_line]
        for line, texts in _filled_rows(own_lines, block):
            cells: list[Cell] = list(map(without_markup, texts) if is_markdown(source) else texts)
            for column, value in numbers.get(line, {}).items() if line > block.first_line else ():
                if column < len(cells) and "[" not in texts[column]:  # as a withheld one has
                    cells[column] = value
            yield line - lines_above_page, cells

    tables = []
    for number, block in enumerate(stated_tables(source, document), 1):
        last_line = min(block.last_line, len(lines) - (not lines[-1]))
        place = document.place_of(block.first_line, last_line)
        own_rows = rows(block, block.first_line - place.first_line)
        above = lines[block.first_line - 1 - block.caption_rows : block.first_line - 1]
        tables.append(_load(database, number, own_rows, block, place, above))
    if document.events:
        tables.append(_load_events(database, document, lines))
    _add_other_names(database, tables)
    return tables


def load_csv(database: sqlite3.Connection, block: Block, lines: Iterator[str]) -> list[Table]:
    """For a large file, whose lines are never all in memory."""
    above = list(islice(lines, block.first_line - 1))
    tables = [_load(database, 1, _filled_rows(lines, block), block, Place(0, 0), above)]
    (last_line,) = database.execute(f"SELECT coalesce(max({ROW}), 0) FROM t1").fetchone()
    tables[0].place = Place(block.first_line, max([last_line, *tables[0].totals]))
    _add_other_names(database, tables)
    return tables


def stated_tables(source: str, document: Document) -> list[Block]:
    """Those whose cells the file itself states. In a PDF or a scan they are only inferred."""
    if suffix_of(source) == ".pdf":
        return []
    inferred = [
        (first, last) for name, first, last in document.attachments if suffix_of(name) == ".pdf"
    ]
    inferred += document.recognised
    return [
        block
        for block in document.blocks
        if block.header and not any(first <= block.first_line <= last for first, last in inferred)
    ]


def _filled_rows(lines: Iterable[str], block: Block) -> Iterator[tuple[int, list[str]]]:
    for line, cells in rows_in(lines, block):
        uncommented = cells if block.separator else (_COMMENT.sub("", cell) for cell in cells)
        stripped = list(map(str.strip, uncommented))
        if not are_blank(stripped):
            yield line, stripped


def _load(
    database: sqlite3.Connection,
    number: int,
    rows: Iterator[Row],
    block: Block,
    place: Place,
    lines_above: Sequence[str],
) -> Table:
    may_lack_header = bool(block.separator) or place.page_kind == "sheet"
    table = Loader(database, f"t{number}", rows, block.separator).load(may_lack_header)
    table.place = place
    table.rows_above = sum(any(map(str.isalnum, line)) for line in lines_above)
    return table


def _add_other_names(database: sqlite3.Connection, tables: Sequence[Table]) -> None:
    """`t` for the first, and a sheet's name for its first."""
    taken = [table.names[0] for table in tables]
    sheets = set()
    for table in tables:
        names = ["t"] if table is tables[0] else []
        place = table.place
        if place and place.page_kind == "sheet" and place.page not in sheets:
            sheets.add(place.page)
            names.append(one_line(place.label.removesuffix(", hidden")))
        for name in filter(None, names):
            is_reserved = name.lower().startswith("sqlite_")
            taken.append(unique(f"_{name}" if is_reserved else name, taken))
            database.execute(f"CREATE VIEW {quoted(taken[-1])} AS SELECT * FROM {table.names[0]}")
            table.names.append(taken[-1])


def _load_events(database: sqlite3.Connection, document: Document, lines: Sequence[str]) -> Table:
    rows = []
    for line, place_line, times, _ in document.events:
        title = lines[line - 1].removeprefix("## ")
        place = lines[place_line - 1].removeprefix(PLACE_LABEL) if place_line > line else None
        rows += [(start, end, title, place, line) for start, end in times]
    rows.sort(key=lambda row: row[0])
    table = load_plain(database, "events", f"start end title place {ROW}", rows)
    table.cut_after = min(
        (each.cut_after for each in document.events if each.cut_after), default=""
    )
    return table
