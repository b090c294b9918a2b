"""The reply to a query: its rows, and a note on what was used of each table and what was not."""

from collections.abc import Iterator, Sequence

from stackroom.browse.querying import Queried
from stackroom.errors import RequestError
from stackroom.printable import counted, one_line, some_of, visible
from stackroom.readers.tables import table_line
from stackroom.reply.reads import as_notes
from stackroom.request import Wanted
from stackroom.tables.columns import POINT, Column, Kind
from stackroom.tables.running import MOST_ROWS_COUNTED
from stackroom.tables.table import ROW, Table, quoted, text_column

_USUAL_SIZE = 4500
_LONGEST_LIST_OF_TABLES = 1200
_ROWS_NAMED = 8
_CELLS_NAMED = 3
_KINDS = {Kind.NUMBER: " (number)", Kind.DATE: " (date)"}


def rows_text(queried: Queried, path: str, wanted: Wanted, other_notes: Sequence[str]) -> str:
    """Raises `RequestError` if the query has failed."""
    source, tables, outcome = queried
    if outcome.error:
        fault = one_line(outcome.error, 300).rstrip(".")
        raise RequestError(f"{fault}. {source} has {_list_of(tables, wanted.sql)}")
    lines = [_line(outcome.columns)]
    room = wanted.size if wanted.limit else min(wanted.size, _USUAL_SIZE)
    for row in map(_line, outcome.rows):
        room -= len(row.encode()) + 1
        if room < 0 and len(lines) > 1:
            break
        lines.append(row[: wanted.size])

    used = queried.columns_used()
    notes = [
        note
        for each in tables
        if each.names[0] in used
        for note in _notes_on(each, used[each.names[0]])
    ]
    is_counted = outcome.total < wanted.offset - 1 + len(outcome.rows) + MOST_ROWS_COUNTED
    title = f"{source}: {'' if is_counted else 'at least '}{counted(outcome.total, 'row')} · {path}"
    following = wanted.offset + len(lines) - 1
    if following <= outcome.total:
        notes.append(
            f"Rows {wanted.offset}-{following - 1} are shown. Continue with offset={following}, "
            "or let the query add them up."
        )
    if not outcome.total or (outcome.total == 1 and not any(map(any, outcome.rows))):
        notes.append(f"No row fits. {source} has {_list_of(tables, wanted.sql)}.")
    return "\n".join([visible(title), *lines, *as_notes([*notes, *other_notes])])


def _line(cells: Sequence[str]) -> str:
    return visible(table_line(cells, len(cells)) or "|" + "  |" * len(cells))


def _list_of(tables: Sequence[Table], sql: str) -> str:
    """Those that the query names come first, in case there are too many to list."""
    entries: list[str] = []
    for table in sorted(
        tables, key=lambda each: not any(n.lower() in sql.lower() for n in each.names if n != "t")
    ):
        columns = [_name(each.name) + _KINDS.get(each.kind, "") for each in table.columns]
        columns += [ROW] if table.place else []
        entries.append(f"{' or '.join(map(_name, table.names))} [{', '.join(columns)}]")
        if len("; ".join(entries)) > _LONGEST_LIST_OF_TABLES:
            break
    others = len(tables) - len(entries)
    listed = one_line("; ".join(entries), _LONGEST_LIST_OF_TABLES)
    return listed + (f", and {others:,} more tables that outline lists" if others else "")


def _name(name: str) -> str:
    return name if name.isidentifier() else quoted(name)


def _notes_on(table: Table, used: set[str]) -> Iterator[str]:
    if table.cut_after:
        yield f"Repeats are listed up to {table.cut_after}."
    if not table.place:
        return
    left_out = {"totals": table.totals, "remarks or repeats of the header": table.remarks}
    parts = [f"{what} ({_rows(lines)})" for what, lines in left_out.items() if lines]
    parts += [f"{counted(table.rows_above, 'line')} above the header"] if table.rows_above else []
    yield (
        f"{table.names[0]} has {counted(table.rows, 'row')} of data in {table.place}; cite {ROW}."
        + (f" Left out: {'; '.join(parts)}." if parts else "")
        + ("" if table.has_header else " It has no header, so its columns are c1, c2 and so on.")
    )
    if table.doubted:
        yield f"Counted as data, since it says total but adds nothing up: {_rows(table.doubted)}."
    if table.too_wide:
        yield f"More cells than the header, so values may have shifted: {_rows(table.too_wide)}."
    if table.run_together:
        rows = _rows(table.run_together)
        yield f"A quotation mark that is not closed may have swallowed the rows after {rows}."
    for column in table.columns:
        if column.name in used or text_column(column.name, table) in used:
            yield from _notes_on_column(column, table)


def _notes_on_column(column: Column, table: Table) -> Iterator[str]:
    name, example = _name(column.name), column.example
    as_text = _name(text_column(column.name, table))
    units = sorted(column.units - {""}) if column.holds_numbers else []
    if units and column.mixes_units:
        yield (
            f"{name} mixes {some_of(units, _ROWS_NAMED)}, and so is left empty. Choose the rows of "
            f"one unit by {as_text}, and use number({as_text}, '.') with their decimal mark."
        )
        return
    if column.kind is Kind.OPEN_NUMBER:
        yield (
            f"{name} is ambiguous, and so is left empty: the separator in {example} may be for "
            f"thousands or decimals. Use number({as_text}, '.') or number({as_text}, ',') with "
            "the decimal mark that the user means."
        )
        return
    if column.kind is Kind.OPEN_DATE:
        yield (
            f"{name} is ambiguous, and so stays as written: in {example}, either the day or the "
            "month may come first."
        )
    if column.kind is Kind.NUMBER and column.is_mark_inferred:
        mark = "point" if POINT in column.marks else "comma"
        yield f"In {name}, {example} is read with a {mark} as the decimal mark."
    if units == ["%"]:
        yield f"{name} is in percent."
    cells = table.not_numbers.get(column.name, {})
    if cells:
        named = [f"{one_line(text, 30)!r} in row {line}" for line, text in cells.items()]
        yield f"Not numbers, so empty in {name}; see {as_text}: {some_of(named, _CELLS_NAMED)}."


def _rows(lines: Sequence[int]) -> str:
    return f"row{'s' * (len(lines) > 1)} {some_of(list(map(str, lines)), _ROWS_NAMED)}"
