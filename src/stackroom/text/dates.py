"""Finds the days and months that a text names, in figures or in words, and a document's own."""

import datetime
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# For each language, January to December. A month with several spellings has them joined by "/".
_MONTH_NAMES = """
january/jan february/feb march/mar april/apr may june/jun july/jul august/aug september/sep/sept
    october/oct november/nov december/dec
januar/jänner februar märz/maerz/mär april mai juni juli august september oktober/okt november
    dezember/dez
janvier/janv février/fevrier/févr mars avril/avr mai juin juillet/juil août/aout septembre octobre
    novembre décembre/decembre/déc
enero/ene febrero marzo abril/abr mayo junio julio agosto septiembre/setiembre octubre noviembre
    diciembre/dic
janeiro fevereiro/fev março/marco abril maio junho julho agosto setembro outubro novembro dezembro
gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre
januari februari maart/marts april mei/maj juni juli augustus/augusti september oktober november
    desember
январь/января/январе февраль/февраля/феврале март/марта/марте апрель/апреля/апреле май/мая/мае
    июнь/июня/июне июль/июля/июле август/августа/августе сентябрь/сентября/сентябре
    октябрь/октября/октябре ноябрь/ноября/ноябре декабрь/декабря/декабре
styczeń/stycznia luty/lutego marzec/marca kwiecień/kwietnia maja czerwiec/czerwca lipiec/lipca
    sierpień/sierpnia wrzesień/września październik/października listopada grudzień/grudnia
ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık
"""
MONTHS = {
    name: position % 12 + 1
    for position, spellings in enumerate(_MONTH_NAMES.split())
    for name in spellings.split("/")
}

# Each starts with one given digit, and only then looks behind it, which is far quicker to scan for.
_YEARS = re.compile(r"1(?<!\d1)[89]\d\d(?!\d)"), re.compile(r"2(?<!\d2)0\d\d(?!\d)")
_MONTH = r"(?P<name>[^\W\d_]{3,12})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º|\.)?"
_GAP = r"[\s_-]{1,3}"
_DAY_AND_MONTH = (
    rf"(?<![^\W_]){_DAY}(?:{_GAP}(?:of|de){_GAP}|{_GAP})?{_MONTH}",
    rf"(?<![^\W_]){_MONTH}{_GAP}(?:the )?{_DAY}",
)
_BEFORE_A_YEAR = [
    re.compile(rf"{words},?(?:{_GAP}(?:of|del?))?{_GAP}\Z")
    for words in (*_DAY_AND_MONTH, rf"(?<![^\W_]){_MONTH}")
]
_WITHOUT_A_YEAR = [re.compile(rf"{words}(?![^\W_])") for words in _DAY_AND_MONTH]
_FIGURES_BEFORE_A_YEAR = re.compile(r"(?<![\d.])(?P<first>\d\d?)([-./])(?P<second>\d\d?)\2\Z")
_AFTER_A_YEAR = (
    re.compile(r"([-./_])(?P<month>\d\d?)\1(?P<day>\d\d?)(?!\d)"),
    re.compile(r"-(?P<month>\d\d)(?![-\d])"),
    re.compile(r"[年년] ?(?P<month>\d\d?)[月월](?: ?(?P<day>\d\d?)[日일])?"),
)
_LOOK_BACK = 28  # characters: enough for "the 22nd of September, "
_A_LEAP_YEAR = 2000
# The properties that say when a document was written, the likeliest first.
_DATE_PROPERTIES = ("date", "created", "date created", "creation date", "created at", "published")
_ITS_YEAR = r"(?P<year>(?:19|20)\d\d)"
# As in 20230306, IMG_20230306_1200, 202303061200 and 2023 03 06.
_year_first = re.compile(
    rf"(?<!\d){_ITS_YEAR}( ?)(?P<month>\d\d)\2(?P<day>\d\d)(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?(?!\d)"
)
# As in 23062023 and 23_06_2023.
_year_last = re.compile(rf"(?<!\d)(?P<first>\d\d)([ _]?)(?P<second>\d\d)\2{_ITS_YEAR}(?!\d)")
# As in 2023/03/06.md and 2023/03-06.md.
_in_folders = re.compile(rf"(?:^|/){_ITS_YEAR}/(?P<month>\d\d)[-/](?P<day>\d\d)(?!\d)[^/]*$")
# By Stackroom in a mailbox, by a Maildir or by Apple Mail. Its digits are there by chance.
_made_for_a_message = re.compile(r"[\da-f]{14}\.eml|\d{9,}[._][^/.]+\..+|\d+(\.partial)?\.emlx")
_holds_a_year = re.compile(r"(?:19|20)\d\d")


class Date(NamedTuple):
    """A day, a month of some year, or a day of any year."""

    year: int | None
    month: int
    day: int | None

    def __str__(self) -> str:
        """As in 2023-03-06, 2023-03 or -03-06."""
        day = f"-{self.day:02}" if self.day else ""
        return f"{self.year or ''}-{self.month:02}{day}"

    def exists(self) -> bool:
        try:
            datetime.date(
                self.year or _A_LEAP_YEAR, self.month, 1 if self.day is None else self.day
            )
        except ValueError:
            return False
        return True


class Mention(NamedTuple):
    start: int
    end: int
    readings: tuple[Date, ...]  # two where day and month could be swapped


def dates_in(text: str) -> Iterator[Mention]:
    """Those that have a year."""
    years = [year for pattern in _YEARS for year in pattern.finditer(text)]
    for year in sorted(years, key=re.Match.start):
        mention = _starting_with(year, text) or _ending_with(year, text)
        if mention:
            yield mention


def days_in(text: str) -> Iterator[Mention]:
    """The likes of "6 March", whether or not a year follows."""
    for pattern in _WITHOUT_A_YEAR:
        for found in pattern.finditer(text):
            date = _in_words(None, found)
            if date:
                yield Mention(found.start(), found.end(), (date,))


def _starting_with(year: re.Match[str], text: str) -> Mention | None:
    for pattern in _AFTER_A_YEAR:
        found = pattern.match(text, year.end())
        if found:
            date = Date(int(year[0]), int(found["month"]), _day_of(found))
            return Mention(year.start(), found.end(), (date,)) if date.exists() else None
    return None


def _ending_with(year: re.Match[str], text: str) -> Mention | None:
    before = max(year.start() - _LOOK_BACK, 0), year.start()
    figures = _FIGURES_BEFORE_A_YEAR.search(text, *before)
    if figures:
        first, second = int(figures["first"]), int(figures["second"])
        both_ways = Date(int(year[0]), second, first), Date(int(year[0]), first, second)
        readings = tuple(date for date in dict.fromkeys(both_ways) if date.exists())
        return Mention(figures.start(), year.end(), readings) if readings else None
    for pattern in _BEFORE_A_YEAR:
        found = pattern.search(text, *before)
        date = _in_words(int(year[0]), found) if found else None
        if found and date:
            return Mention(found.start(), year.end(), (date,))
    return None


def _in_words(year: int | None, found: re.Match[str]) -> Date | None:
    month = MONTHS.get(found["name"].lower())
    date = Date(year, month, _day_of(found)) if month else None
    return date if date and date.exists() else None


def _day_of(found: re.Match[str]) -> int | None:
    day = found.groupdict().get("day")
    return int(day) if day else None


def own_date(source: str, properties: Iterable[tuple[str, str]] = ()) -> str:
    """A day such as 2023-03-06 or, failing that, a month such as 2023-03. Empty if there is none.

    A date whose day and month could be swapped does not count.
    """
    name = source.removesuffix("/").rpartition("/")[2]
    dates = [] if _made_for_a_message.fullmatch(name) else list(_sure_dates(name))
    in_folders = _in_folders.search(source)
    if in_folders:
        dates += filter(Date.exists, [_date_of(in_folders)])
    stated = {re.sub("[-_]", " ", name.lower()): value for name, value in properties}
    for field in _DATE_PROPERTIES:
        dates += _sure_dates(stated.get(field, ""))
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
