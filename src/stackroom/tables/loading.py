"""Puts the rows of a table, as people save it, into SQLite as a clean one.

The rows are gone through twice, a batch at a time: first to see what each column holds, and then
to store their values. In between they are kept compressed, since a large table's cells
would not fit in memory.
"""

import marshal
import re
import sqlite3
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, filterfalse, islice, repeat, zip_longest

from stackroom.printable import one_line
from stackroom.system.compression import pack, unpack
from stackroom.tables.columns import Cell, Column, Kind, Value, is_blank
from stackroom.tables.table import ROW, Table, quoted, slots, text_column, unique
from stackroom.tables.totals import Sums, Suspect, names_a_total, totals_among

Row = tuple[int, Sequence[Cell]]  # with the line to cite
_BATCH = 2500
_MOST_COLUMNS = 900  # SQLite allows 2,000, and each may get another for its text
_LONGEST_NAME = 120
_ROWS_AT_THE_END = 3
_USUALLY = 0.9
_YEAR = re.compile(r"(19|20)\d\d")


class Loader:
    """Loads one table, whose `rows` start with its top one."""

    def __init__(
        self,
        database: sqlite3.Connection,
        name: str,
        rows: Iterator[Row],
        separator: str,
    ) -> None:
        self._database = database
        self._rows = rows
        self._separator = separator
        self._table = Table([name], [])
        self._columns = self._table.columns
        self._top_line, self._header = next(rows, (0, []))
        self._packed: deque[bytes] = deque()  # the batches
        self._seen = 0  # rows below the header
        self._suspects: list[Suspect] = []

    def load(self, may_lack_header: bool) -> Table:
        table, name = self._table, self._table.names[0]
        self._survey()
        table.has_header = not (may_lack_header and self._starts_with_data())
        if not table.has_header:
            for column, cell in zip(self._columns, self._header, strict=False):
                column.look_at([cell])
            self._settle_columns()
            self._seen += 1
            self._packed.appendleft(pack(marshal.dumps([(self._top_line, self._header)])))
        self._name_columns()
        declared = "".join(f", {quoted(each.name)} {_type_of(each)}" for each in self._columns)
        self._database.execute(f"CREATE TABLE {name} ({ROW} INTEGER PRIMARY KEY{declared})")
        stored = 0
        while self._packed:
            batch = marshal.loads(unpack(self._packed.popleft()))
            self._store(batch, rows_before=stored)
            stored += len(batch)
        self._take_out_totals()
        self._add_text_columns()
        table.rows = self._database.execute(f"SELECT count(*) FROM {name}").fetchone()[0]
        return table

    def _survey(self) -> None:
        width = len(self._header)
        self._columns += (Column() for _ in range(min(width, _MOST_COLUMNS)))
        while batch := list(islice(self._rows, _BATCH)):
            self._packed.append(pack(marshal.dumps(batch)))
            self._seen += len(batch)
            if self._separator:  # which may stand in a cell without the quotation marks for it
                self._table.too_wide += (line for line, cells in batch if any(cells[width:]))
            data = (cells for _, cells in batch if cells != self._header)
            for at, cells in enumerate(islice(zip_longest(*data, fillvalue=""), _MOST_COLUMNS)):
                if at == len(self._columns):
                    self._columns.append(Column())
                self._columns[at].look_at(cells)
        while len(self._columns) > 1 and not self._columns[-1].filled:
            if any(self._header[len(self._columns) - 1 : len(self._columns)]):
                break
            self._columns.pop()
        self._settle_columns()

    def _settle_columns(self) -> None:
        for column in self._columns:
            column.settle(self._columns, self._separator)

    def _starts_with_data(self) -> bool:
        """Whether its top row has a number or a date wherever the others do. Years may be names."""
        pairs = zip(self._columns, self._header, strict=False)
        typed = [(column, cell) for column, cell in pairs if column.kind is not Kind.TEXT and cell]
        has_just_years = all(_YEAR.fullmatch(str(cell)) for _, cell in typed)
        return not has_just_years and all(column.fits(cell) for column, cell in typed)

    def _name_columns(self) -> None:
        written = self._header if self._table.has_header else []
        taken = [ROW]
        for number, column in enumerate(self._columns, 1):
            name = (
                one_line(str(written[number - 1]), _LONGEST_NAME) if written[number - 1 :] else ""
            )
            column.name = unique(name or f"c{number}", taken)
            taken.append(column.name)

    def _store(self, batch: Sequence[Row], rows_before: int) -> None:
        """Each distinct cell of a column is looked at once, and only an unusual row as a whole."""
        width = len(self._columns)
        lines = [line for line, _ in batch]
        by_column = list(zip_longest(*(cells for _, cells in batch), [""] * width, fillvalue=""))
        values, unusual = [], set()
        for column, cells in zip(self._columns, by_column, strict=False):
            value_of = {cell: column.value_of(cell) for cell in set(cells)}
            values.append(list(map(value_of.__getitem__, cells)))
            telling = self._unusual_among(column, value_of)
            if telling:
                unusual |= {at for at, cell in enumerate(cells[:-1]) if cell in telling}
        unusual |= {len(batch) - 1} if rows_before + len(batch) == self._seen else set()

        rows = list(zip(lines, *values, strict=False))
        left_out = {
            at
            for at in sorted(unusual)
            if not self._is_data(batch[at], rows[at][1:], rows_before + at)
        }
        kept = (row for at, row in enumerate(rows) if at not in left_out)
        insert = f"INSERT INTO {self._table.names[0]} VALUES ({slots(width + 1)})"
        self._database.executemany(insert, kept)

    def _unusual_among(self, column: Column, value_of: Mapping[Cell, Value]) -> set[Cell]:
        if column.holds_numbers:
            odd = {cell for cell, value in value_of.items() if value is None}
        elif column.kind is Kind.TEXT:
            odd = {cell for cell in value_of if "\n" in str(cell) or names_a_total(str(cell))}
        else:
            odd = set(filterfalse(column.fits, value_of))
        blank = set(filter(is_blank, value_of))
        return (odd | {column.name}) - blank | (blank if self._is_usually_filled(column) else set())

    def _is_usually_filled(self, column: Column) -> bool:
        """Whether it holds a name or a date for nearly every row. Rows of totals may lack one."""
        is_nearly_full = column.filled >= min(_USUALLY * self._seen, self._seen - _ROWS_AT_THE_END)
        return not column.holds_numbers and is_nearly_full and column.filled * 2 > self._seen

    def _is_data(self, row: Row, values: Sequence[object], position: int) -> bool:
        """Also notes what is odd about it. A row that may be one of totals is data for now."""
        table, (line, cells) = self._table, row
        pairs = list(zip(self._columns, chain(cells, repeat("")), strict=False))
        filled = [(column, cell) for column, cell in pairs if not is_blank(cell)]
        stray = [
            cell
            for column, cell in filled
            if column.kind is not Kind.TEXT and not column.fits(cell)
        ]
        is_a_footnote = len(filled) == 1 < len(pairs) and not is_blank(cells[0])
        gives_units = not position and table.has_header and len(pairs) > 1
        is_a_remark = 0 < len(stray) == len(filled) and (is_a_footnote or gives_units)
        if is_a_remark or (cells == self._header and table.has_header):
            table.remarks.append(line)
            return False

        if self._separator and any(self._holds_rows(str(cell)) for cell in cells):
            table.run_together.append(line)
        numbers, labels = [], []
        for (column, cell), value in zip(pairs, values, strict=True):
            if column.holds_numbers:
                numbers.append(value if isinstance(value, float) else None)
                if value is None and not is_blank(cell):
                    table.not_numbers.setdefault(column.name, {})[line] = str(cell)
            if not is_blank(cell) and not (column.holds_numbers and column.fits(cell)):
                labels.append(str(cell).lower())
        is_sparse = any(
            self._is_usually_filled(column) and is_blank(cell) for column, cell in pairs
        )
        to_the_end = self._seen - 1 - position
        is_at_an_end = not position or to_the_end < _ROWS_AT_THE_END
        if numbers and (len(labels) < 2 or not to_the_end or any(map(names_a_total, labels))):
            suspect = Suspect(line, numbers, labels, is_sparse, is_at_an_end, not to_the_end)
            self._suspects.append(suspect)
        return True

    def _holds_rows(self, cell: str) -> bool:
        fewest = max(len(self._header) - 1, 1)
        return any(line.count(self._separator) >= fewest for line in cell.split("\n")[1:])

    def _take_out_totals(self) -> None:
        table, name = self._table, self._table.names[0]
        sums = "".join(f", total({quoted(c.name)})" for c in self._columns if c.holds_numbers)
        sql = f"SELECT count(*){sums} FROM {name} WHERE {ROW} >= ? AND {ROW} < ?"

        def sums_between(first: float, end: float) -> Sums:
            rows, *numbers = self._database.execute(sql, (first, end)).fetchone()
            return Sums(rows, numbers)

        totals = {each.line for each in totals_among(self._suspects, sums_between)}
        table.totals = sorted(totals)
        table.doubted = [
            s.line for s in self._suspects if s.says_just_total and s.line not in totals
        ]
        self._database.executemany(f"DELETE FROM {name} WHERE {ROW} = ?", zip(totals))
        for column, cells in list(table.not_numbers.items()):
            table.not_numbers[column] = {line: cells[line] for line in cells if line not in totals}
            if not table.not_numbers[column]:
                del table.not_numbers[column]

    def _add_text_columns(self) -> None:
        name = self._table.names[0]
        for column, cells in self._table.not_numbers.items():
            added = quoted(text_column(column, self._table))
            self._database.execute(f"ALTER TABLE {name} ADD {added} TEXT COLLATE NOCASE")
            update = f"UPDATE {name} SET {added} = ? WHERE {ROW} = ?"
            self._database.executemany(update, ((text, line) for line, text in cells.items()))


def _type_of(column: Column) -> str:
    if not column.holds_numbers:
        return "TEXT COLLATE NOCASE"
    return "REAL" if column.has_decimals else "NUMERIC"
