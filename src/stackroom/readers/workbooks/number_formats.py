"""Shows a number as a spreadsheet's number format does: `[$€-407] #,##0` makes 900 into `€ 900`.

So that nothing can be misread, a date is always written as in 2026-03-14, and a negative number
has a minus in place of brackets.
The one Python library for this job is no longer kept up, and would add a tenth to the install.
"""

import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from stackroom.readers.tables import Figure

# Excel keeps this many significant digits; any more are the noise of binary fractions.
_SIGNIFICANT_DIGITS = 15
_EXACT = Context(prec=700, rounding=ROUND_HALF_UP)
_LONGEST_FORMAT = 255
_SECONDS_IN_A_DAY = 86_400

_TOKEN = re.compile(
    r"""
      "(?P<quoted>[^"]*)"? | \\(?P<escaped>.)
    | \[\$ (?P<currency>[^\]-]*) [^\]]* \]
    | \[ (?P<test>[<>=]{1,2}) (?P<bound>-?\d+\.?\d*) \]
    | (?P<code> \[(?:h+|m+|s+)\] | general | am/pm | a/p | e[+-] | y+|m+|d+|h+|s+ | [0\#?.,%/@;] )
    | \[ [^\]]* \] | [_*].   # a colour, or padding
    | (?P<other>.)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_TESTS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_PLACES = ("0", "#", "?")


class _Token(NamedTuple):
    text: str  # what it shows, unless a code puts something else there
    code: str = ""  # in lower case; empty for literal text


class _Section(NamedTuple):
    """A format has up to four, for positive numbers, negative ones, zero and text."""

    tokens: list[_Token]
    condition: tuple[str, float] | None


def formatted(number: float, number_format: str, counts_from_1904: bool = False) -> str:
    section, needs_minus = _choose(_sections(number_format[:_LONGEST_FORMAT]), number)
    tokens = section.tokens
    codes = [token.code for token in tokens if token.code]
    if "general" in codes or "@" in codes:
        text = "".join(general(abs(number)) if each.code else each.text for each in tokens)
    elif any(code[0] in "[ymdhs" for code in codes):
        return _as_time(number, codes, counts_from_1904)
    else:
        text = _as_number(Decimal(general(abs(number))), tokens)
    if number < 0 and text.count("(") == text.count(")") == 1 and text.strip().endswith(")"):
        inner = text.partition("(")[2]
        if any(map(str.isdigit, inner)):  # an accountant's brackets, not a unit in brackets
            text, needs_minus = text.replace("(", "").replace(")", ""), True
    text = text.strip()
    return Figure.of(f"-{text}" if needs_minus and text else text, number)


def general(number: float) -> str:
    return f"{number:.{_SIGNIFICANT_DIGITS}g}"


@lru_cache(maxsize=1000)
def _sections(number_format: str) -> list[_Section]:
    sections = [_Section([], None)]
    for found in _TOKEN.finditer(number_format or "General"):
        literal = found["quoted"] or found["escaped"] or found["currency"] or found["other"]
        if found["code"] == ";":
            sections.append(_Section([], None))
        elif found["test"] in _TESTS:
            condition = found["test"], float(found["bound"])
            sections[-1] = sections[-1]._replace(condition=condition)
        elif found["code"]:
            sections[-1].tokens.append(_Token(found["code"], found["code"].lower()))
        elif literal:
            sections[-1].tokens.append(_Token(literal))
    is_last_for_text = len(sections) > 1 and _Token("@", "@") in sections[-1].tokens
    return (sections[:-1] if is_last_for_text else sections)[:3]


def _choose(sections: list[_Section], number: float) -> tuple[_Section, bool]:
    """The section for this number, and whether a minus must be put before what it shows."""
    if any(section.condition for section in sections):
        for section in sections:
            if not section.condition or _TESTS[section.condition[0]](number, section.condition[1]):
                has_own_sign = any(token.text in "-(" for token in section.tokens[:2])
                return section, number < 0 and not has_own_sign
        return _sections("General")[0], number < 0
    if number < 0 and len(sections) > 1:
        # Where only a colour tells it from a positive number, the minus has to.
        positive, negative = (_literal_characters(section) for section in sections[:2])
        return sections[1], negative <= positive | {" "}
    return sections[2 if number == 0 and len(sections) > 2 else 0], number < 0


def _literal_characters(section: _Section) -> set[str]:
    return set("".join(token.text for token in section.tokens if not token.code))


def _as_time(days: float, codes: list[str], counts_from_1904: bool) -> str:
    letters = {code.strip("[]")[0] for code in codes}
    decimals = min(codes.count("0"), 3)  # of the seconds
    whole, _, fraction = f"{min(abs(days), 1e12) * _SECONDS_IN_A_DAY:.{decimals}f}".partition(".")
    seconds, fraction = int(whole), fraction and f".{fraction}"
    elapsed = next((code[1] for code in codes if code[0] == "["), None)
    if elapsed:
        parts = {
            "h": [seconds // 3600, seconds // 60 % 60, seconds % 60],
            "m": [seconds // 60, seconds % 60],
            "s": [seconds],
        }[elapsed]
        first, *rest = parts[: len(letters & set("hms"))]
        return (
            "-" * (days < 0) + ":".join([str(first), *(f"{part:02}" for part in rest)]) + fraction
        )

    # Excel takes 1900 for a leap year, so its first two months are counted from a day later.
    epoch = datetime.datetime(1899, 12, 31 if days < 60 else 30)
    if counts_from_1904:
        epoch = datetime.datetime(1904, 1, 1)
    try:
        moment = epoch + datetime.timedelta(seconds=seconds if days >= 0 else -seconds)
    except OverflowError:
        return general(days)
    has_time = bool(letters & set("hs"))
    day = moment.date().isoformat() if letters & set("yd") or not has_time else ""
    if "y" in letters and "d" not in letters:
        day = day[:7] if "m" in letters else day[:4]
    time = moment.time().isoformat("seconds" if "s" in letters else "minutes") if has_time else ""
    return f"{day} {time}".strip() + (fraction if "s" in letters else "")


def _as_number(number: Decimal, tokens: list[_Token]) -> str:
    codes = [token.code for token in tokens]
    places = [at for at, code in enumerate(codes) if code in _PLACES]
    if not places:
        return "".join(token.text for token in tokens)
    number *= 100 ** codes.count("%")
    first, last = places[0], places[-1]
    if first and codes[first - 1] == ".":
        first -= 1
    before, digits, after = tokens[:first], tokens[first : last + 1], tokens[last + 1 :]
    while after and after[0].code == ",":  # each comma after the digits stands for a thousand
        number, after = number / 1000, after[1:]

    pattern = "".join(token.code for token in digits)
    while ",." in pattern:  # and so does one before the decimal point
        comma = max(at for at, token in enumerate(digits) if token.code == ",")
        number, digits = number / 1000, digits[:comma] + digits[comma + 1 :]
        pattern = "".join(token.code for token in digits)
    if _has_fixed_denominator(tokens):
        text, after = general(float(number)), []
    elif "/" in pattern:
        text = _as_fraction(number, len(pattern.partition("/")[2]))
    elif "e" in pattern:
        decimals = len(pattern.partition("e")[0].partition(".")[2])
        text = f"{float(number):.{decimals}E}"
    else:
        text = _as_decimal(number, digits)
    return "".join([*(each.text for each in before), text, *(each.text for each in after)])


def _has_fixed_denominator(tokens: list[_Token]) -> bool:
    """As ?/8 and ??/100 have. The zeros of such a number are no places for digits."""
    return any(
        slash.code == "/" and not following.code and following.text.isdecimal()
        for slash, following in pairwise(tokens)
    )


def _as_fraction(number: Decimal, digits: int) -> str:
    whole, rest = divmod(Fraction(number).limit_denominator(max(10**digits - 1, 1)), 1)
    return " ".join(str(part) for part in (whole, rest) if part) or "0"


def _as_decimal(number: Decimal, tokens: list[_Token]) -> str:
    """Literal text may stand between the digits, as in a telephone number."""
    codes = [token.code for token in tokens]
    point = codes.index(".") if "." in codes else len(codes)
    decimals = [code for code in codes[point:] if code in _PLACES]
    rounded = number.quantize(Decimal(10) ** -len(decimals), context=_EXACT)
    whole, _, fraction = f"{rounded:f}".partition(".")
    fraction = fraction.rstrip("0").ljust("".join(decimals).rfind("0") + 1, "0")
    is_zero_hidden = "0" not in codes[:point] and not fraction
    whole = whole.lstrip("0").zfill(codes[:point].count("0") or int(not is_zero_hidden))
    if "," in codes[:point]:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    else:
        whole = _among_literals(whole, tokens[:point])
    return f"{whole}.{fraction}" if fraction else whole


def _among_literals(digits: str, tokens: list[_Token]) -> str:
    """Fills the places from the right. The digits that are left over go in front."""
    pieces, left = [], list(digits)
    for token in reversed(tokens):
        if token.code not in _PLACES:
            pieces.append(token.text)
        elif left:
            pieces.append(left.pop())
    return "".join([*left, *reversed(pieces)])
