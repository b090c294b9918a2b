"""Decides from all the cells of a column whether it holds numbers, dates or text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from stackroom.text.values import Day, Number, day_in, is_identifier, number_in, shape_of

Cell = str | float  # a workbook may know the number behind a cell's text
Value = str | float | None
POINT, COMMA = 0, 1  # as the positions in a `Number`
_NOTHING = {"", "-", "–", "—"}  # accountants write a dash for it
_ENOUGH_TEXT = 5000  # cells
_WITH_A_POINT = ("$", "£", "¥", "₹")
_SIGN_OF_CODE = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£"}


class Kind(Enum):
    TEXT = auto()
    NUMBER = auto()
    DATE = auto()
    OPEN_NUMBER = auto()  # nothing tells whether 1.234 is over a thousand, or its units differ
    OPEN_DATE = auto()  # nothing tells whether the day or the month comes first


@dataclass
class Column:
    """It is first shown all its cells, then `settle` is called, and then it gives their values."""

    name: str = ""
    kind: Kind = Kind.TEXT
    filled: int = 0
    units: set[str] = field(default_factory=set)
    has_decimals: bool = False
    example: str = ""  # of a cell that can be read in two ways
    is_mark_inferred: bool = False  # from something other than its own cells
    marks: set[int] = field(default_factory=set)  # that some cell can only be read with
    _orders: set[int] = field(default_factory=set)  # the same for dates, as positions in a `Day`
    _counts: Counter[Kind] = field(default_factory=Counter)
    _has_identifiers: bool = False
    _has_small_whole_number: bool = False
    _marks_of_round_thousands: set[int] = field(default_factory=set)

    def look_at(self, cells: Iterable[Cell]) -> None:
        """Counts how many of these cells are numbers, dates and text.

        For speed, only one number of each shape is parsed, and nothing more is once thousands of
        cells have shown the column to be text.
        """
        filled = [cell for cell in cells if cell not in _NOTHING]
        is_text = self.filled > _ENOUGH_TEXT and self._counts[Kind.TEXT] > 0.99 * self.filled
        self.filled += len(filled)
        if is_text:
            self._counts[Kind.TEXT] += len(filled)
            return
        number_shapes, numbers = set(), 0
        for cell, count in Counter(filled).items():
            shape = shape_of(cell) if isinstance(cell, str) else cell.is_integer()
            if shape in number_shapes:
                numbers += count
                continue
            kind = self._kind_of(cell)
            self._counts[kind] += count
            number_shapes |= {shape} if kind is Kind.NUMBER else set()
        self._counts[Kind.NUMBER] += numbers

    def _kind_of(self, cell: Cell) -> Kind:
        if isinstance(cell, float):
            self.has_decimals |= not cell.is_integer()
            return Kind.NUMBER
        number = number_in(cell)
        if number:
            self._note_number(cell, number)
            return Kind.NUMBER
        day = day_in(cell)
        if not day:
            return Kind.TEXT
        if not all(day):
            self._orders.add(0 if day.day_first else 1)
        elif day.day_first != day.month_first:
            self.example = self.example or cell
        return Kind.DATE

    def _note_number(self, cell: str, number: Number) -> None:
        with_point, with_comma, unit = number
        self.units.add(unit)
        if with_point is None or with_comma is None:
            self.marks.add(COMMA if with_point is None else POINT)
            self.has_decimals = self.has_decimals or bool((with_point or with_comma or 0) % 1)
        elif with_point == with_comma:
            self._has_identifiers = self._has_identifiers or is_identifier(cell)
            self._has_small_whole_number |= 0 < abs(with_point) < 1000
        else:
            self.example = self.example or cell
            mark = POINT if abs(with_point) > abs(with_comma) else COMMA
            if max(abs(with_point), abs(with_comma)) % 10 == 0:
                self._marks_of_round_thousands.add(mark)

    def settle(self, others: Sequence["Column"], separator: str) -> None:
        """Decides its kind from the cells so far. `separator` is that of a CSV file."""
        self.kind = Kind.TEXT
        if self._counts[Kind.DATE] * 2 > self.filled:
            if not self._orders:
                self._orders = {order for other in others for order in other._orders}
            is_open = self.example and len(self._orders) != 1
            self.kind = Kind.OPEN_DATE if is_open else Kind.DATE
        elif self._counts[Kind.NUMBER] * 2 >= self.filled > 0 and not self._has_identifiers:
            if self.example and not self.marks:
                self.marks, self.is_mark_inferred = self._likely_marks(others, separator), True
            is_open = self.mixes_units or (self.example and len(self.marks) != 1)
            self.kind = Kind.OPEN_NUMBER if is_open else Kind.NUMBER
            if self.kind is Kind.NUMBER and self.example:
                self.has_decimals |= abs(float(self.value_of(self.example) or 0)) < 1000

    def _likely_marks(self, others: Sequence["Column"], separator: str) -> set[int]:
        """Infers the decimal mark for a column whose own cells leave it open.

        A column with both 950 and 1,200 has whole numbers, since it would otherwise say 950,000 or
        1,2. Failing that, the other columns decide, and then the separator or the currency.
        """
        if self._has_small_whole_number and self._marks_of_round_thousands:
            return self._marks_of_round_thousands
        beside = {mark for other in others if not other.is_mark_inferred for mark in other.marks}
        uses_a_point = separator == "," or not self.units.isdisjoint(_WITH_A_POINT)
        return beside or ({POINT} if uses_a_point else set())

    @property
    def mixes_units(self) -> bool:
        """Whether it has two currencies, or one and percent, so that no sum of it is right."""
        spelt_alike = (unit.upper().rstrip(".") for unit in self.units if unit)
        return len({_SIGN_OF_CODE.get(unit, unit) for unit in spelt_alike}) > 1

    @property
    def holds_numbers(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.OPEN_NUMBER)

    def value_of(self, cell: Cell) -> Value:
        """In a column of numbers, None for what is no number. Any other text stays as it is."""
        if self.kind is Kind.NUMBER:
            number = number_in(cell) if isinstance(cell, str) else Number(cell, cell)
            if not number:
                return None
            point, comma, _ = number
            return point if comma is None or (point is not None and POINT in self.marks) else comma
        if self.kind is Kind.OPEN_NUMBER or cell == "":
            return None
        if isinstance(cell, float):
            return f"{cell:.15g}"
        day = day_in(cell) if self.kind is Kind.DATE else None
        return self._in_iso_form(day) if day else cell

    def _in_iso_form(self, day: Day) -> str:
        first, second = day if 0 in self._orders else day[::-1]
        return first or second

    def fits(self, cell: Cell) -> bool:
        """Whether it is a number in a column of numbers, or a date in a column of dates."""
        if isinstance(cell, float):
            return self.holds_numbers
        if self.holds_numbers:
            return number_in(cell) is not None
        return self.kind is not Kind.TEXT and day_in(cell) is not None


def is_blank(cell: Cell) -> bool:
    return cell in _NOTHING


are_blank = _NOTHING.issuperset
