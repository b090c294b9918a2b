"""What a whole cell or property stands for, if that is a number or a date.

One value alone may not tell which sign is its decimal mark, or whether its day comes first. So it
is read both ways here, and its column or its document decides.
"""

import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from stackroom.text.amounts import in_ascii_digits
from stackroom.text.dates import Date, dates_in
from stackroom.text.typography import as_typed

_CURRENCY_CODES = """USD EUR GBP CHF JPY CNY RMB CAD AUD NZD SEK NOK DKK ISK PLN CZK HUF RON BGN UAH
    RUB TRY ILS AED SAR EGP ZAR NGN KES INR PKR IDR MYR THB PHP VND KRW SGD HKD TWD BRL MXN ARS CLP
    COP kr Kr zł Kč Ft lei Fr Rs Rp TL руб грн 円 元 원"""
_UNIT = rf"[A-Z]{{0,3}}[$£¥¢\u20a0-\u20bf฿￥]|(?:{'|'.join(_CURRENCY_CODES.split())})\.?|%"
_MINUS = "-−–"
_FIGURES = re.compile(r"(\D{0,10}?)((?:(?<![^\W\d])[.,])?[01](?:[01.,'’\s]*[01])?)(\D{0,10})")
_SCIENTIFIC = re.compile(r"-?[0-9](?:[.,][0-9]+)?[eE][-+]?[0-9]{1,2}")
_AS_SHAPE = bytes.maketrans(b"23456789", b"11111111")
_ALL_BUT_DIGITS = bytes(byte for byte in range(256) if byte not in b"0123456789")
_BEFORE = re.compile(rf"(?:[{_MINUS}+(\s]|({_UNIT}))*")
_AFTER = re.compile(rf"(?:[.,][{_MINUS}]+)?(?P<rest>(?:[{_MINUS})\s]|({_UNIT}))*)")
# A shape for each decimal mark: whole digits, in groups of three or as in India, then decimals.
_WRITTEN_WITH = (
    re.compile(r"(\d*|1\d{0,2}(?:,\d\d)*(?:[,'’\s]\d{3})+)(?:\.(\d+))?"),
    re.compile(r"(\d*|1\d{0,2}(?:[.'’\s]\d{3})+)(?:,(\d+))?"),
)
_LONGEST_VALUE = 48
_IDENTIFIER = re.compile(r"0\d[\d ]*|\+\d[\d ]{8,}|\d{16,}")
_SHORT_YEAR = re.compile(
    r"(?<![\w./-])(\d\d?/\d\d?/|\d\d([-.])\d\d\2|\d\d?-[A-Za-z]{3}-)(\d\d)(?![\w/]|[-.]\d)"
)
_FIRST_YEAR_OF_LAST_CENTURY = 69  # as POSIX has it
_TIME = re.compile(r"(?:T|,? +)(\d\d?)(:\d\d(?::\d\d)?)(?: ?([AaPp])\.?[Mm]\.?)?(.{0,12})\Z")
_IN_FIGURES = re.compile(r"(\d\d?)[-./]\d\d?[-./]\d{4}")


class Number(NamedTuple):
    """Its value under each decimal mark; None where it cannot be read so."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""  # a currency, or the percent sign

    @property
    def readings(self) -> set[float]:
        return {each for each in (self.with_point, self.with_comma) if each is not None}


class _Layout(NamedTuple):
    """How to make a number of the digits of any value of one shape."""

    divisor_with_point: int  # negative for a negative number; 0 if it cannot be read so
    divisor_with_comma: int
    unit: str


def number_in(value: str) -> Number | None:
    """Brackets make it negative, and so does a minus before or after it."""
    if len(value) > _LONGEST_VALUE:
        return None
    data = value.encode(errors="replace")
    layout = _layout_of(data.translate(_AS_SHAPE))
    if layout:
        point, comma, unit = layout
        digits = int(data.translate(None, _ALL_BUT_DIGITS))
        return Number(digits / point if point else None, digits / comma if comma else None, unit)
    if _SCIENTIFIC.fullmatch(value):
        number = float(value.replace(",", "."))
        return Number(number, number)
    plain = value if value.isascii() else in_ascii_digits(as_typed(normalize("NFKC", value)))
    return number_in(plain) if plain != value else None


def shape_of(value: str) -> bytes:
    """With a 1 for each digit but 0. Values of one shape are numbers of one kind, or none is."""
    return value.encode(errors="replace").translate(_AS_SHAPE)


@lru_cache(maxsize=10_000)
def _layout_of(shape: bytes) -> _Layout | None:
    found = _FIGURES.fullmatch(shape.decode())
    if not found:
        return None
    before, digits, after = found.groups()
    opening, closing = _BEFORE.fullmatch(before), _AFTER.fullmatch(after)
    if not opening or not closing or ("(" in before) != (")" in after):
        return None
    sign = -1 if any(each in before + closing["rest"] for each in f"{_MINUS}(") else 1
    readings = (pattern.fullmatch(digits) for pattern in _WRITTEN_WITH)
    point, comma = (sign * 10 ** len(parts[2] or "") if parts else 0 for parts in readings)
    return _Layout(point, comma, opening[1] or closing[2] or "") if point or comma else None


def is_identifier(value: str) -> bool:
    """Whether it would lose something as a number: a leading zero or plus, or its last digits."""
    return _IDENTIFIER.fullmatch(value) is not None


class Day(NamedTuple):
    """In ISO form, under each order of day and month; empty where it cannot be read so."""

    day_first: str
    month_first: str

    @classmethod
    def of(cls, written: str, readings: tuple[Date, ...]) -> "Day":
        figures = _IN_FIGURES.fullmatch(written)
        first = int(figures[1]) if figures else None
        if len(readings) == 1 and first and readings[0].day != readings[0].month:
            only = str(readings[0])
            return cls(only, "") if readings[0].day == first else cls("", only)
        return cls(str(readings[0]), str(readings[-1]))


def day_in(value: str) -> Day | None:
    """A day or a month. A time of day behind it is kept, on the clock of 24 hours."""
    if len(value) > _LONGEST_VALUE:
        return None
    time = _TIME.search(value) if ":" in value else None
    day = _whole_day(value[: time.start()] if time else value)
    if not day or not time:
        return day
    hour = int(time[1])
    if time[3]:
        hour = hour % 12 + (12 if time[3] in "Pp" else 0)
    return Day(*(each and f"{each} {hour:02}{time[2]}{time[4]}" for each in day))


@lru_cache(maxsize=10_000)
def _whole_day(value: str) -> Day | None:
    value = with_full_years(value)
    for start, end, readings in dates_in(value):
        if (start, end) == (0, len(value)):
            return Day.of(value, readings)
    return None


def with_full_years(text: str) -> str:
    """With 04/03/2024 for 04/03/24."""

    def in_full(found: re.Match[str]) -> str:
        century = 19 if int(found[3]) >= _FIRST_YEAR_OF_LAST_CENTURY else 20
        return f"{found[1]}{century}{found[3]}"

    return _SHORT_YEAR.sub(in_full, text)
