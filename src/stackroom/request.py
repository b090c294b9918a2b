"""What a search or a read asks for, checked before any work is done."""

import datetime
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from stackroom.errors import RequestError
from stackroom.printable import one_line, visible
from stackroom.system import audit_log

MOST_HITS = 20
LONGEST_LIST = 200  # of hits, in a list or an exact search
MOST_OTHER_WORDINGS = 3
_MOST_OTHER_TEXTS = 20  # in an exact search
LONGEST_QUERY = 20_000
LONGEST_READ = 36_000  # in quarters of a token; with its outline, it stays near 10,000 tokens
SHORTEST_READ = 2000
_LONGEST_FILTER = 2000
_year_or_month = re.compile(r"\d{4}(-\d\d)?")
_SIGN = r"(?:[!<>=]?=|<>|[<>≤≥])"
_condition = re.compile(rf"\s*(.+?)\s*({_SIGN})\s*(.*?)\s*", re.DOTALL)
_before_another_condition = re.compile(
    rf"(?:[,;]|\sand\s|\sAND\s|&&)(?=\s*[\w.-]+(?:{_SIGN}| {_SIGN} ))"
)
_PLAIN_SIGNS = {"==": "=", "<>": "!=", "≤": "<=", "≥": ">="}
_year_month_or_day = re.compile(r"([0-9]{4})(?:[-/]([0-9]{1,2})(?:[-/]([0-9]{1,2}))?)?")


class Period(NamedTuple):
    """Each end is a year, a month or a day, which it includes; or is empty if it is open."""

    first: str
    last: str

    def __str__(self) -> str:
        return self.first if self.first == self.last else f"{self.first}..{self.last}"

    def overlaps(self, date: str) -> bool:
        """`date` is a day or a month. Each comparison goes only as far as the shorter side."""
        return date >= self.first[: len(date)] and date[: len(self.last)] <= self.last

    def holds(self, date: str) -> bool:
        """Whether the date lies wholly within it. A month is not within a few of its days."""
        if date.endswith(".."):  # any time after that day
            return not self.last or date[: len(self.last)] < self.last
        return date >= self.first and date[: len(self.last)] <= self.last


class Condition(NamedTuple):
    """On a property."""

    name: str
    sign: str  # =, !=, <, <=, > or >=
    value: str


class Conditions(tuple[Condition, ...]):
    """All are required."""

    def __str__(self) -> str:
        return ", ".join(map("".join, self))


class Filters(NamedTuple):
    """What narrows a request to some documents. Each field has a row in `FILTER_OPTIONS`."""

    path: str | None = None
    tag: str | None = None
    since: datetime.datetime | None = None
    date: Period | None = None
    property: Conditions | None = None
    links_to: str | None = None
    like: str | None = None  # it leaves that file out, and ranks the others by its words

    @classmethod
    def checked(cls, **given: object) -> "Filters":
        """Raises `RequestError`, which says what would work."""
        values: dict[str, Any] = {}
        for name, value in given.items():
            _require_short("a filter", [str(value)], _LONGEST_FILTER)
            values[name] = (value and FILTER_OPTIONS[name].parse(value)) or None
        return cls(**values)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value}

    def __str__(self) -> str:
        named = (f"{name} {value}" for name, value in self.given().items())
        return ", ".join(each.removesuffix(" 00:00:00") for each in named)


NO_FILTERS = Filters()


class SearchRequest(NamedTuple):
    query: str  # empty for a list of files, or if `like` stands in for it
    limit: int
    filters: Filters = NO_FILTERS
    also: tuple[str, ...] = ()  # other wordings of the query
    offset: int = 0  # hits to skip
    is_exact: bool = False

    @property
    def wordings(self) -> tuple[str, ...]:
        return (self.query, *self.also) if self.query else ()

    @property
    def is_ranked(self) -> bool:
        return bool(self.query or self.filters.like) and not self.is_exact

    @classmethod
    def checked(
        cls,
        query: str,
        limit: int = 1,
        filters: Filters = NO_FILTERS,
        also: str | Sequence[str] | None = None,
        offset: int = 0,
        exact: bool = False,
    ) -> "SearchRequest":
        """Raises `RequestError`, which says what would work."""
        others = [also] if isinstance(also, str) else list(also or ())
        _require_short("the query or a wording", [query, *others], LONGEST_QUERY)
        is_exact = exact and bool(query.strip())
        if is_exact:
            query = _as_literal(query)
            others = [_as_literal(each) for each in others if each.strip() and each != query]
        else:
            wordings = dict.fromkeys(visible(text).strip() for text in (query, *others))
            query, *others = list(filter(None, wordings)) or [""]
        most = _MOST_OTHER_TEXTS if is_exact else MOST_OTHER_WORDINGS
        if len(others) > most:
            raise RequestError(f"also has {len(others)} wordings; give at most {most}")
        _check_page(limit, offset, is_ranked=bool(query or filters.like) and not is_exact)
        if exact and filters.like:
            raise RequestError("like ranks files, and exact finds lines; give just one of them")
        if not query and not any(filters):
            raise RequestError(
                "the query is blank; give some words to search for, "
                'or a filter such as path="**" to list files'
            )
        return cls(query, limit, filters, tuple(others), offset, is_exact)


class Wanted(NamedTuple):
    """What a read asks for. With a `page`, lines count from its top and end with it."""

    offset: int = 1
    limit: int | None = None
    page: int | None = None
    column: int = 1
    # At most one of these. `offset` and `limit` then count the lines or rows of what it gives.
    outline: bool = False
    sql: str = ""
    compare: str = ""
    thread: bool = False
    size: int = LONGEST_READ  # of the text in the reply

    def check(self) -> None:
        _require_short("sql or compare", [self.sql, self.compare], LONGEST_QUERY)
        ways = [name for name in ("outline", "sql", "compare", "thread") if getattr(self, name)]
        if len(ways) > 1:
            raise RequestError(f"{' and '.join(ways)} do not go together; give one at a time")
        for name in ("offset", "limit", "column"):
            value = getattr(self, name)
            if value is not None and value < 1:
                raise RequestError(f"{name} is {value}; it counts from 1")

    def without_pages(self) -> "Wanted":
        """For a document that has none. Its page 1 is all of it."""
        return self._replace(page=None) if self.page == 1 else self


def _check_page(limit: int, offset: int, is_ranked: bool) -> None:
    if is_ranked and not 1 <= limit <= MOST_HITS:
        raise RequestError(
            f"limit is {limit}; use 1 to {MOST_HITS}, "
            f"or up to {LONGEST_LIST} for a list or an exact search"
        )
    if not 1 <= limit <= LONGEST_LIST:
        raise RequestError(f"limit is {limit}; use 1 to {LONGEST_LIST}")
    if offset < 0:
        raise RequestError(f"offset is {offset}; give how many hits to skip, such as offset=20")
    if is_ranked and offset + limit > LONGEST_LIST:
        raise RequestError(
            f"offset is {offset}, but only the best {LONGEST_LIST} are ranked; "
            "use a lower one such as offset=20, or narrow the search"
        )


def _as_literal(query: str) -> str:
    """Its spaces count."""
    query = query.strip("\r\n").encode(errors="replace").decode()
    if "\n" in query or "\r" in query:
        raise RequestError("an exact search looks within single lines; give one line of the text")
    return query


def parse_period(date: str | datetime.date) -> Period:
    text = date.strftime("%Y-%m-%d") if isinstance(date, datetime.date) else str(date).strip()
    first, is_range, last = text.partition("..")
    try:
        period = Period(_period_end(first), _period_end(last if is_range else first))
    except ValueError:
        period = None
    if not period or not any(period) or (period.first and not period.overlaps(period.first)):
        raise RequestError(
            f"date is {one_line(text, 40)!r}; give a year, month or day such as 2023, 2023-03 or "
            "2023-03-06, or a range such as 2023-03..2023-06 or 2023-03.."
        )
    return period


def _period_end(text: str) -> str:
    """Raises `ValueError`."""
    if not text.strip():
        return ""
    parts = _year_month_or_day.fullmatch(text.strip())
    if not parts:
        raise ValueError(text)
    day = datetime.date(*(int(part or 1) for part in parts.groups()))
    return "-".join(day.isoformat().split("-")[: parts.lastindex])


def _parse_conditions(text: str) -> Conditions:
    conditions = []
    for part in _before_another_condition.split(text):
        found = _condition.fullmatch(part)
        if not found or not found[3]:
            raise RequestError(
                f"property is {one_line(text, 40)!r}; give a name and a value, "
                "such as status=open, rating>=4 or from=ann@example.org"
            )
        conditions.append(Condition(found[1], _PLAIN_SIGNS.get(found[2], found[2]), found[3]))
    return Conditions(conditions)


def _require_short(what: str, texts: Sequence[str], longest: int) -> None:
    if max(map(len, texts)) > longest:
        audit_log.record("refusal", cause="query too long")
        raise RequestError(f"{what} is over {longest:,} characters; use just the key words")


def _parse_since(since: str | datetime.date) -> datetime.datetime:
    text = str(since).strip()
    day = f"{text}-01-01"[:10] if _year_or_month.fullmatch(text) else text
    try:
        moment = datetime.datetime.fromisoformat(day)
        moment.timestamp()  # this fails for a time that the system cannot count
    except (ValueError, OverflowError, OSError):
        given = one_line(text, 40)
        raise RequestError(f"since is {given!r}; give a date such as 2026-03-14") from None
    return moment


class FilterOption(NamedTuple):
    """How a filter is given. The tool's arguments and the command's options are made from these."""

    parse: Callable[[Any], object]
    metavar: str
    for_people: str
    for_models: str = ""


FILTER_OPTIONS = {
    "path": FilterOption(
        str,
        "TEXT",
        "Only this folder, file or glob; one with a leading ! takes files away.",
        "A folder, file or glob; {a,b,!not} works",
    ),
    "tag": FilterOption(
        lambda tag: tag.strip().lstrip("#"),
        "TEXT",
        "Only notes with all these tags, and none with a !: a,b,!c.",
        "a,b,!c",
    ),
    "since": FilterOption(
        _parse_since,
        "DATE",
        "Only files changed on or after this date.",
        "Changed on or after YYYY-MM-DD",
    ),
    "date": FilterOption(
        parse_period,
        "DATE",
        "Only files of this date: 2023-03, or 2023..2024.",
        "Of the file or in it: 2023, 2023-03, 2023-03-06, A..B",
    ),
    "property": FilterOption(
        _parse_conditions,
        "NAME=VALUE",
        "Only files with this property or header. Also >, >=, <, <=, != and A..B.",
        "name=value of front matter or a mail header; also > < >= <= != A..B",
    ),
    "links_to": FilterOption(
        str.strip, "NOTE", "Only notes that link to this one.", "Notes that link to this one"
    ),
    "like": FilterOption(
        str.strip, "SOURCE", "The files most like this one.", "A source: the files most like it"
    ),
}
