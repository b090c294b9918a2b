"""The days and months that a document names, by which a `date` filter finds it and its lines."""

import datetime
import re
from collections.abc import Iterator
from typing import NamedTuple

from stackroom.document import Document, Event
from stackroom.readers.formats import is_table
from stackroom.text.dates import dates_in, own_date
from stackroom.text.values import Day, with_full_years

_LONGEST_EVENT = 400  # days
_AS_SHAPE = bytes(
    ord("0" if sign.isdigit() else "a" if sign.isalpha() else "-" if sign in "-./" else " ")
    for sign in map(chr, range(256))
)
_SHAPE_OF_A_SHORT_YEAR = re.compile(rb"0(?<!000)-(?:00?|aaa)-00[ -]")


class NamedDay(NamedTuple):
    line: int
    date: str  # as in 2024-05-07 or 2024-05; or 2036-12-31.. for repeats that go on after that
    when: str = ""  # for an event, its start and end


def named_days(source: str, document: Document) -> Iterator[NamedDay]:
    """The days that its text or its events name, each with its line.

    A note or a letter with a date of its own gives none, since it belongs to that day. A table's
    rows always count, since an export is often named by the day on which it was made.
    """
    is_an_export = is_table(source) or document.page_kind == "sheet"
    if document.events and not document.properties:  # an invitation is a mail like any other
        for event in document.events:
            yield from _days_of(event)
    elif is_an_export or not own_date(source, document.properties):
        attached = [range(first, last + 1) for _, first, last in document.attachments]
        for each in _days_in(document.text):
            if not any(each.line in lines for lines in attached):  # which may be hidden
                yield each


def _days_in(text: str) -> Iterator[NamedDay]:
    """Where day and month could be swapped, the other dates decide. Failing that, both count."""
    # It is far quicker to look through the shape of a text than to search it.
    shape = f" {text} ".encode(errors="replace").translate(_AS_SHAPE)
    if _SHAPE_OF_A_SHORT_YEAR.search(shape):
        text = with_full_years(text)
    days = []
    line, counted_to = 1, 0
    for start, end, readings in dates_in(text):
        line += text.count("\n", counted_to, start)
        counted_to = start
        days.append((line, Day.of(text[start:end], readings)))
    orders = {day.index("") for _, day in days if "" in day}  # that some date rules out
    ruled_out = orders.pop() if len(orders) == 1 else None
    for line, day in days:
        dates = {date for order, date in enumerate(day) if date and order != ruled_out}
        yield from (NamedDay(line, date) for date in sorted(dates))


def _days_of(event: Event) -> Iterator[NamedDay]:
    for start, end in event.times:
        when = start if start == end else f"{start} to {end.removeprefix(start[:11])}"
        first, last = (datetime.date.fromisoformat(each[:10]) for each in (start, end))
        days = max((last - first).days + (not end.endswith(" 00:00")), 1)
        for later in range(min(days, _LONGEST_EVENT)):
            yield NamedDay(event.line, str(first + datetime.timedelta(later)), when)
    if event.cut_after:
        yield NamedDay(event.line, f"{event.cut_after}..", f"may repeat after {event.cut_after}")
