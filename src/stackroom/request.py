"""What a search asks for, checked before any work is done."""

import datetime
import re
from typing import NamedTuple

from stackroom import audit_log
from stackroom.errors import RequestError
from stackroom.printable import one_line, visible

MOST_HITS = 20
LONGEST_QUERY = 2000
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

    @classmethod
    def checked(
        cls,
        query: str,
        limit: int = 1,
        path: str | None = None,
        tag: str | None = None,
        since: str | datetime.date | None = None,
    ) -> "SearchRequest":
        """Raises `RequestError`, which says what would work."""
        if not 1 <= limit <= MOST_HITS:
            raise RequestError(f"limit is {limit}; use 1 to {MOST_HITS}")
        if max(len(query), len(path or ""), len(tag or "")) > LONGEST_QUERY:
            audit_log.record("refusal", cause="query too long")
            raise RequestError(
                f"the query or a filter is over {LONGEST_QUERY:,} characters; "
                "use just the key words"
            )
        tag = (tag or "").strip().lstrip("#")
        filters = Filters(path or None, tag or None, _parse_since(since) if since else None)
        query = visible(query).strip()
        if not query and not any(filters):
            raise RequestError(
                "the query is blank; give some words to search for, "
                "or a path, tag or since to list files"
            )
        return cls(query, limit, filters)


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
