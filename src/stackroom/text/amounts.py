"""Finds amounts in a text, and spells each one plainly: 12,500.50 and 12.500,5 are both 12500.5."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

# What stands between thousands: a comma, a point, an apostrophe, a kind of space, or Arabic's sign.
_SEPARATORS = ",.'’ \u00a0\u202f\u2009\u066c"
_MARKS = ".,\u066b"
# It starts with a bare digit, and only then looks behind it, since that is far quicker to scan for.
_AMOUNT = re.compile(
    rf"""\d (?<!\d\d) (?<!\d[.,]\d)
    (?:
        (?P<grouped>
            \d{{0,2}} (?P<separator>[{_SEPARATORS}]) \d{{3}} (?:(?P=separator)\d{{3}})*
            | \d? (?:,\d\d)+ ,\d{{3}}  # as in India
        )
        (?: (?!(?P=separator)) [{_MARKS}] (?P<cents>\d+) )?
        | \d* [{_MARKS}] (?P<decimals>\d+)
    )
    (?![.,]?\d)""",
    re.VERBOSE,
)
_NOT_A_DIGIT = re.compile(r"\D")
_AS_SHAPE = bytes.maketrans(b"123456789.' ", b"000000000,,,")
_SIGN_BETWEEN_DIGITS = re.compile(b"0,0")  # in a text's shape


class Amount(NamedTuple):
    start: int
    end: int
    readings: tuple[str, ...]  # two for the likes of 1.255, where the sign may be either kind


def amounts_in(text: str) -> Iterator[Amount]:
    """The numbers that are written with separators or a decimal mark."""
    # Most text has no sign between two digits, which is far quicker to tell than to search.
    if text.isascii() and not _SIGN_BETWEEN_DIGITS.search(text.encode().translate(_AS_SHAPE)):
        return
    for found in _AMOUNT.finditer(text):
        groups = _NOT_A_DIGIT.split(in_ascii_digits(found[0]))
        as_whole_number = "".join(groups)
        as_decimal = _decimal("".join(groups[:-1]), groups[-1])
        readings: tuple[str, ...]
        if found["cents"] or found["decimals"] or groups[0] == "0":
            readings = (as_decimal,)
        elif len(groups) == 2 and found["separator"] in _MARKS and not groups[1].endswith("0"):
            readings = as_whole_number, as_decimal
        else:
            readings = (as_whole_number,)
        yield Amount(found.start(), found.end(), readings)


def in_ascii_digits(text: str) -> str:
    """With the digits of Arabic, Persian, Hindi and other scripts as 0 to 9."""
    if text.isascii():
        return text
    return "".join(str(unicodedata.decimal(each)) if each.isdecimal() else each for each in text)


def _decimal(whole: str, decimals: str) -> str:
    return f"{whole}.{decimals.rstrip('0')}".removesuffix(".")
