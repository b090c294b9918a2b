"""Runs one SELECT on a copy of a database, and lets it do nothing but read.

This is a job for a worker, which is ended if it takes too long: SQLite cannot be interrupted within
one function, and its limit on memory holds for a whole process.
"""

import json
import math
import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple, cast

from stackroom.system.compression import unpack
from stackroom.text.values import number_in

MOST_MEGABYTES = 300
MOST_ROWS_COUNTED = 100_000
_LONGEST_VALUE = 1_000_000
_LONGEST_SHOWN = 1000
_DIGITS = 15  # that a float is sure to keep
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
# A text, a comment, or else what stands in double quotes, with any comparison before it.
_QUOTED = re.compile(
    r"""'[^']*' | `[^`]*` | \[[^\]]*\] | --.*
    | (?P<compared>(?:[=<>]|\blike)\s*)? " (?P<name>(?:[^"]|"")*) " """,
    re.VERBOSE | re.IGNORECASE,
)
_WINDOW = re.compile(r"\)\s*over\b", re.IGNORECASE)


class Outcome(NamedTuple):
    error: str = ""
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    total: int = 0  # of rows; it stops at `MOST_ROWS_COUNTED` beyond those that are given
    used: Sequence[Sequence[str]] = ()  # each table and column that was read


def run(packed: bytes, sql: str, skipped: int, most_rows: int) -> bytes:
    """An `Outcome`, as JSON."""
    used: set[tuple[str | None, str | None]] = set()
    faults: list[str] = []

    def authorise(action: int, table: str | None, column: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ:
            used.add((table, column))
        elif action not in _READING:
            faults.append("sql can only read; give one SELECT")
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        try:
            database.execute(f"PRAGMA hard_heap_limit = {MOST_MEGABYTES << 20}")
            database.deserialize(unpack(packed))
            database.execute("PRAGMA temp_store = MEMORY")
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
            _add_functions(database, sql, faults)
            database.set_authorizer(authorise)
            cursor = database.execute(_QUOTED.sub(_as_a_name, sql))
            total = sum(1 for _ in islice(cursor, skipped))
            rows = [list(map(_shown, row)) for row in islice(cursor, most_rows)]
            total += len(rows) + sum(1 for _ in islice(cursor, MOST_ROWS_COUNTED))
        except MemoryError:
            return _as_json(Outcome(f"it needs over {MOST_MEGABYTES} MB; ask for less at once"))
        except (sqlite3.Error, ValueError) as error:
            return _as_json(Outcome(faults[0] if faults else str(error)))
        if not cursor.description:
            return _as_json(Outcome("give one SELECT"))
        columns = [each[0] for each in cursor.description]
    read = [[table or "", column or ""] for table, column in used]
    return _as_json(Outcome("", columns, rows, total, read))


def get_ready() -> bytes:
    """A job that only has a worker start, and import this module."""
    return b""


def _as_json(outcome: Outcome) -> bytes:
    return json.dumps(outcome).encode()


def _as_a_name(found: re.Match[str]) -> str:
    """SQLite takes an unknown name in double quotes for a text, so a slip would match no row."""
    if found["name"] is None or found["compared"]:
        return found[0]
    return "`" + found["name"].replace('""', '"').replace("`", "``") + "`"


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value + 0:.{_DIGITS}g}"
    text = "" if value is None else value.hex() if isinstance(value, bytes) else str(value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


def _add_functions(database: sqlite3.Connection, sql: str, faults: list[str]) -> None:
    """SQLite's own sum takes "12 kg" for 12 and "1,200" for 1, and gathers errors of rounding."""

    class Sum(list[float | str | None]):
        step = list.append

        def numbers(self) -> list[float]:
            given = [each for each in self if each is not None]
            if str in set(map(type, given)):
                return [_plain_number(each, faults) for each in given]
            return cast(list[float], given)

        def finalize(self) -> float | None:
            return _exact_sum(self.numbers())

    class Average(Sum):
        def finalize(self) -> float | None:
            numbers = self.numbers()
            return (_exact_sum(numbers) or 0) / len(numbers) if numbers else None

    if not _WINDOW.search(sql):  # which needs SQLite's own
        database.create_aggregate("sum", 1, Sum)  # type: ignore[arg-type]
        database.create_aggregate("avg", 1, Average)  # type: ignore[arg-type]
    database.create_function("number", 2, _number, deterministic=True)


def _plain_number(text: float | str, faults: list[str]) -> float:
    try:
        return float(text)
    except ValueError:
        faults.append(
            f"text such as {str(text)[:40]!r} cannot be added up. Take its words out with "
            "replace(), and pass the rest to number(text, '.') with its decimal mark"
        )
        raise


def _exact_sum(numbers: list[float]) -> float | None:
    """Without the digits that come only from writing decimals in binary."""
    if float not in set(map(type, numbers)):
        return sum(numbers) if numbers else None
    size = math.fsum(map(abs, numbers))
    if not 0 < size < math.inf:
        return sum(numbers)
    return round(math.fsum(numbers), _DIGITS - 1 - math.floor(math.log10(size)))


def _number(text: object, decimal_mark: str) -> float | None:
    number = number_in(str(text).strip())
    return (number.with_comma if decimal_mark == "," else number.with_point) if number else None
