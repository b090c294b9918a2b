"""The days and months that a query names, and how well a document's date fits them."""

import re
from collections.abc import Sequence

from stackroom.storage.catalog.records import DocumentRecord
from stackroom.text.dates import MONTHS, dates_in, days_in

_FOR_THE_DAY = 1.0
_FOR_THE_MONTH = 0.5
_BY_LAST_CHANGE = 0.3  # of those, since a copy or a sync changes a file too
_LONGEST_QUERY = 300  # the dates in a pasted text are not what is asked for
# Without such a word before it, "may" or "march" is seldom a month.
_bare_month = re.compile(r"\b(?:in|during|from|last|this|im|en|em|в) (\w{3,})", re.IGNORECASE)
_ANY_YEAR = "____"


def asked_dates(query: str) -> tuple[list[str], str]:
    """Each date as 2023-03-06 or 2023-03, with `____` for any year; and the rest of the query.

    Where day and month could be swapped, both readings are given.
    """
    if len(query) > _LONGEST_QUERY:
        return [], query
    asked: list[str] = []
    for find in (dates_in, days_in):
        for start, end, readings in list(find(query)):
            asked += [str(date) if date.year else f"{_ANY_YEAR}{date}" for date in readings]
            query = query[:start] + " " * (end - start) + query[end:]
    for found in list(_bare_month.finditer(query)):
        month = MONTHS.get(found[1].lower())
        if month:
            asked.append(f"{_ANY_YEAR}-{month:02}")
            query = query.replace(found[0], " ")
    return asked, query


def date_fit(document: DocumentRecord, asked: Sequence[str]) -> float:
    """From 0 to 1: whether the document is of a day or a month that was asked for."""
    own = document.date if asked else ""
    fitting = [date for date in asked if own.startswith(date.replace(_ANY_YEAR, own[:4]))]
    if not fitting:
        return 0
    fit = _FOR_THE_DAY if any(date.count("-") == 2 for date in fitting) else _FOR_THE_MONTH
    return fit if document.dated else fit * _BY_LAST_CHANGE
