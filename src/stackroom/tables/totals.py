"""Finds a table's own rows of totals, which would make every sum count twice.

A word alone is no proof, since a shop may be called Total. So a row counts as one if it adds up
the rows above it, or if it says nothing else and stands where a total would.
"""

import math
import re
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

_WORDS = """total totals subtotal subtotals sum sums summe gesamt gesamtsumme gesamtbetrag insgesamt
    zwischensumme endsumme totaux somme totale totali subtotale totaal subtotaal totalt summa sumă
    suma soma totales razem celkem összesen yhteensä toplam итого всего разом jumlah average
    durchschnitt moyenne"""
_WITHOUT_SPACES = "合計|小計|総計|合计|小计|总计|總計|합계|소계"
# Most cells hold none of these, which is far quicker to tell than that they hold no whole word.
_PART_OF_A_WORD = re.compile(f"{'|'.join(sorted(_WORDS.split()))}|{_WITHOUT_SPACES}")
_WORD = re.compile(rf"\b(?:{'|'.join(_WORDS.split())})\b|{_WITHOUT_SPACES}")
_JUST_THE_WORD = re.compile(rf"\W*(?:(?:grand|sub|sous)\W*)?(?:{_WORD.pattern})\W*(?:\(.*\)\W*)?")
_ROUNDING = 0.015
_EARLIER_TOTALS = 50  # that a total may count on from, as a year's does past those of its months
_DIGITS_BEYOND_CHANCE = 4


class Suspect(NamedTuple):
    """A row that may be one of totals."""

    line: int
    numbers: Sequence[float | None]  # one for each column of numbers
    labels: Sequence[str]  # its other filled cells, in lower case
    is_sparse: bool  # it has nothing where other rows have a date or a name
    is_at_an_end: bool
    is_last: bool

    @property
    def says_just_total(self) -> bool:
        return any(map(_JUST_THE_WORD.fullmatch, self.labels))


class Sums(NamedTuple):
    rows: int
    numbers: Sequence[float]

    def plus(self, other: "Sums", times: int = 1) -> "Sums":
        pairs = zip(self.numbers, other.numbers, strict=True)
        return Sums(self.rows + times * other.rows, [own + times * more for own, more in pairs])


def names_a_total(cell: str) -> bool:
    cell = cell.lower()
    return bool(_PART_OF_A_WORD.search(cell) and _WORD.search(cell))


def totals_among(
    suspects: Sequence[Suspect], sums_between: Callable[[float, float], Sums]
) -> list[Suspect]:
    """`sums_between` adds up the rows from one line up to, but not with, another."""
    totals = []
    running, position = sums_between(0, 0), 0
    earlier = deque([running], _EARLIER_TOTALS)
    nothing = running
    for suspect in suspects:
        running = running.plus(sums_between(position, suspect.line))
        stretches = [running.plus(each, -1) for each in (nothing, *earlier)]
        if not running.rows:  # a total may stand at the top
            stretches.append(sums_between(suspect.line + 1, math.inf))
        position = suspect.line
        if _is_total(suspect, stretches):
            totals.append(suspect)
            earlier.append(running)
            position += 1
    return totals


def _is_total(row: Suspect, stretches: Sequence[Sums]) -> bool:
    says_total = any(map(names_a_total, row.labels))
    says_no_more = row.says_just_total and len(row.labels) == 1
    if says_no_more and (row.is_sparse or row.is_at_an_end):
        return True
    if says_no_more or (says_total and row.is_sparse):
        return any(any(_agreements(row, each)) for each in stretches if each.rows)
    fewest_rows = 2
    if not says_total and not row.is_sparse:
        digits = sum(len(f"{each:.15g}".strip("-0.")) for each in row.numbers if each)
        if not row.is_last or digits < _DIGITS_BEYOND_CHANCE:
            return False
        fewest_rows = 3
    checks = (_agreements(row, each) for each in stretches if each.rows >= fewest_rows)
    return any(agreements and all(agreements) for agreements in checks)


def _agreements(row: Suspect, sums: Sums) -> list[bool]:
    pairs = zip(row.numbers, sums.numbers, strict=True)
    return [
        math.isclose(own, above, abs_tol=min(_ROUNDING, abs(own) / 100))
        for own, above in pairs
        if own
    ]
