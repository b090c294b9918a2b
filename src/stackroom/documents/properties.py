"""Whether a document's property meets a condition, as text, as a number or as a date."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress

from stackroom.errors import RequestError
from stackroom.printable import one_line
from stackroom.readers.mail.history import thread_of
from stackroom.request import Condition, Period, parse_period
from stackroom.storage.catalog.details import bare_value, comparable
from stackroom.text.dates import dates_in
from stackroom.text.values import is_identifier, number_in

_ValueTest = Callable[[str], bool]
# The mail headers that name people. They match by an address, a name, or a word of either.
_PEOPLE = ("from", "to", "cc", "bcc", "reply-to", "sender")
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_before_a_unit = re.compile(r"[-+]?[\d.,]+(?=/\d+$|\s?[^\W\d]+$)")  # as in 4/5 or 12 kg


def properties_test(condition: Condition) -> Callable[[str], bool]:
    """A test of a document's lines `name=value`. Raises `RequestError` if it cannot be made."""
    name, wanted = comparable(condition.name), comparable(bare_value(condition.value))
    values_in = re.compile(f"^{re.escape(name)}=(.*)", re.MULTILINE).findall
    if condition.sign in _COMPARISONS:
        test = _comparison(condition.sign, wanted)
        if not test:
            raise RequestError(
                f"{one_line(condition.value, 40)!r} cannot be compared; "
                "give a number, or a date such as 2023, 2023-03 or 2023-03-06"
            )
        return lambda lines: any(map(test, values_in(lines)))
    tests = _equalities(name, wanted)

    def has_the_value(lines: str) -> bool:
        return any(test(value) for value in values_in(lines) for test in tests)

    return has_the_value if condition.sign == "=" else lambda lines: not has_the_value(lines)


def refuse_faulty_range(condition: Condition) -> None:
    """Raises `RequestError` if the value is a range with an end that cannot be compared.

    Call it only when no document meets the condition, since two dots may also be plain text.
    """
    first, is_range, last = condition.value.partition("..")
    for end in filter(None, (first.strip(), last.strip()) if is_range else ()):
        properties_test(condition._replace(sign=">=", value=end))


def _equalities(name: str, wanted: str) -> list[_ValueTest]:
    """Each way in which a value may count as the wanted one."""
    tests: list[_ValueTest] = [wanted.__eq__]
    if name in _PEOPLE:
        word = re.compile(rf"(?<![\w.+-]){re.escape(wanted.removeprefix('@'))}(?![\w-]|\.\w)")
        tests.append(lambda value: word.search(value) is not None)
    if name == "subject":
        tests.append(lambda value: thread_of(value) == thread_of(wanted))
    first, is_range, last = wanted.partition("..")
    ends = [(">=", first.strip()), ("<=", (last if is_range else first).strip())]
    bounds = [_comparison(sign, end) for sign, end in ends if end]
    # Alone, 1.10 is no 1.1 and 007 is no 7: they may be a version and a code.
    may_be_a_code = not is_range and ("." in wanted or is_identifier(wanted))
    if bounds and all(bounds) and not may_be_a_code:
        tests.append(lambda value: all(bound and bound(value) for bound in bounds))
    return tests


def _comparison(sign: str, bound: str) -> _ValueTest | None:
    """None if the bound is neither a number nor a date. A year is both."""
    compare, number, period = _COMPARISONS[sign], _number_of(bound), _period_of(bound)

    def test(value: str) -> bool:
        dates = [str(date) for mention in dates_in(value) for date in mention.readings]
        if dates:
            return any(
                period and compare(date[: len(period.first)], period.first) for date in dates
            )
        own = _number_of(value)
        return own is not None and number is not None and compare(own, number)

    return None if number is None and period is None else test


def _number_of(value: str) -> float | None:
    leading = _before_a_unit.match(value)
    number = number_in(value.upper()) or number_in(leading[0] if leading else value)
    if not number:
        return None
    return number.with_comma if number.with_point is None else number.with_point


def _period_of(bound: str) -> Period | None:
    with suppress(RequestError):
        return parse_period(bound)
    return None
