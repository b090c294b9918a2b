"""What is known about a table in the database, and how its names are written in SQL."""

import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from stackroom.document import Place
from stackroom.tables.columns import Column

ROW = "_row"  # the column with the line to cite


@dataclass
class Table:
    """What there is to say about a table in the database. Rows are given by their lines."""

    names: list[str]
    columns: list[Column]
    rows: int = 0
    place: Place | None = None  # if it stands in a file
    has_header: bool = True
    rows_above: int = 0  # its header, such as a title
    totals: list[int] = field(default_factory=list)
    doubted: list[int] = field(default_factory=list)  # they say "total", but do not add up
    remarks: list[int] = field(default_factory=list)  # and repeats of the header
    too_wide: list[int] = field(default_factory=list)
    run_together: list[int] = field(default_factory=list)  # by a quotation mark that is not closed
    not_numbers: dict[str, dict[int, str]] = field(default_factory=dict)  # by column
    cut_after: str = ""  # for events, the day after which some repeats are not listed


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def unique(name: str, taken: Iterable[str]) -> str:
    """SQLite takes no heed of case in a name."""
    others = {each.lower() for each in taken}
    numbered = (f"{name}_{number}" for number in range(2, len(others) + 3))
    return next(each for each in (name, *numbered) if each.lower() not in others)


def text_column(column: str, table: Table) -> str:
    """The name of the column that has the cells of this one which are no numbers."""
    return unique(f"{column}_text", (each.name for each in table.columns))


def load_plain(
    database: sqlite3.Connection, name: str, columns: str, rows: Iterable[Sequence[object]]
) -> Table:
    """For rows that need no cleaning. `columns` are names, with spaces between them."""
    names = columns.split()
    declared = ", ".join(f"{quoted(each)} COLLATE NOCASE" for each in names)
    database.execute(f"CREATE TABLE {name} ({declared})")
    stored = database.executemany(f"INSERT INTO {name} VALUES ({slots(len(names))})", rows)
    return Table([name], list(map(Column, names)), max(stored.rowcount, 0))


def slots(count: int) -> str:
    return ", ".join("?" * count)
