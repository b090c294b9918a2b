"""A document's own date: the one in its name, or else in its properties."""

import re
from collections.abc import Iterable, Iterator

from stackroom.text.dates import Date, dates_in

# The properties that say when a document was written, the likeliest first.
_DATE_PROPERTIES = ("date", "created", "date created", "creation date", "created at", "published")
_YEAR = r"(?P<year>(?:19|20)\d\d)"
# As in 20230306, IMG_20230306_1200, 202303061200 and 2023 03 06.
_year_first = re.compile(
    rf"(?<!\d){_YEAR}( ?)(?P<month>\d\d)\2(?P<day>\d\d)(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?(?!\d)"
)
# As in 23062023 and 23_06_2023.
_year_last = re.compile(rf"(?<!\d)(?P<first>\d\d)([ _]?)(?P<second>\d\d)\2{_YEAR}(?!\d)")
# As in 2023/03/06.md and 2023/03-06.md.
_in_folders = re.compile(rf"(?:^|/){_YEAR}/(?P<month>\d\d)[-/](?P<day>\d\d)(?!\d)[^/]*$")
_holds_a_year = re.compile(r"(?:19|20)\d\d")


def own_date(source: str, properties: Iterable[tuple[str, str]] = ()) -> str:
    """A day such as 2023-03-06 or, failing that, a month such as 2023-03. Empty if there is none.

    A date whose day and month could be swapped does not count.
    """
    dates = list(_sure_dates(source.removesuffix("/").rpartition("/")[2]))
    in_folders = _in_folders.search(source)
    if in_folders:
        dates += filter(Date.exists, [_date_of(in_folders)])
    stated = {re.sub("[-_]", " ", name.lower()): value for name, value in properties}
    for name in _DATE_PROPERTIES:
        dates += _sure_dates(stated.get(name, ""))
    days = [date for date in dates if date.day]
    return str((days or dates)[0]) if dates else ""


def _sure_dates(text: str) -> Iterator[Date]:
    if not _holds_a_year.search(text):
        return
    for mention in dates_in(text):
        if len(mention.readings) == 1:
            yield mention.readings[0]
    yield from filter(Date.exists, map(_date_of, _year_first.finditer(text)))
    for found in _year_last.finditer(text):
        year, first, second = int(found["year"]), int(found["first"]), int(found["second"])
        readings = set(filter(Date.exists, [Date(year, first, second), Date(year, second, first)]))
        if len(readings) == 1:
            yield from readings


def _date_of(found: re.Match[str]) -> Date:
    return Date(int(found["year"]), int(found["month"]), int(found["day"]))
