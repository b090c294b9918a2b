"""What a search asks for, checked before any work is done."""

import datetime
import re
from collections.abc import Sequence
from typing import NamedTuple

from stackroom import audit_log
from stackroom.errors import RequestError
from stackroom.printable import one_line, visible

MOST_HITS = 20
MOST_OTHER_WORDINGS = 3
LONGEST_QUERY = 20_000
_LONGEST_FILTER = 2000
_year_or_month = re.compile(r"\d{4}(-\d\d)?")


class Filters(NamedTuple):
    path: str | None = None
    tag: str | None = None
    since: datetime.datetime | None = None

    def describe(self) -> str:
        since = self.since and self.since.isoformat().removesuffix("T00:00:00")
        values = {"path": self.path, "tag": self.tag, "since": since}
        return ", ".join(f"{name} {value}" for name, value in values.items() if value)


class SearchRequest(NamedTuple):
    query: str  # empty for a list of files
    limit: int
    filters: Filters = Filters()
    also: tuple[str, ...] = ()  # other wordings of the query

    @property
    def wordings(self) -> tuple[str, ...]:
        return self.query, *self.also

    @classmethod
    def checked(
        cls,
        query: str,
        limit: int = 1,
        path: str | None = None,
        tag: str | None = None,
        since: str | datetime.date | None = None,
        also: str | Sequence[str] | None = None,
    ) -> "SearchRequest":
        """Raises `RequestError`, which says what would work."""
        if not 1 <= limit <= MOST_HITS:
            raise RequestError(f"limit is {limit}; use 1 to {MOST_HITS}")
        others = [also] if isinstance(also, str) else list(also or ())
        _require_short("the query or a wording", [query, *others], LONGEST_QUERY)
        _require_short("a filter", [path or "", tag or ""], _LONGEST_FILTER)
        tag = (tag or "").strip().lstrip("#")
        filters = Filters(path or None, tag or None, _parse_since(since) if since else None)
        wordings = dict.fromkeys(visible(text).strip() for text in (query, *others))
        query, *others = list(filter(None, wordings)) or [""]
        if len(others) > MOST_OTHER_WORDINGS:
            raise RequestError(
                f"also has {len(others)} wordings; give at most {MOST_OTHER_WORDINGS}"
            )
        if not query and not any(filters):
            raise RequestError(
                "the query is blank; give some words to search for, "
                "or a path, tag or since to list files"
            )
        return cls(query, limit, filters, tuple(others))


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
