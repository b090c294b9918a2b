"""What lists and exact searches share: their order, and how far their pages go."""

from collections.abc import Sequence

from stackroom.errors import RequestError
from stackroom.printable import counted
from stackroom.request import Filters, SearchRequest
from stackroom.storage.catalog.records import DocumentRecord


def newest_first(documents: Sequence[DocumentRecord], filters: Filters) -> list[DocumentRecord]:
    """By their own dates under a `date` filter, or else by their last change. Ties keep order."""
    if filters.date:
        return sorted(documents, key=lambda document: document.date, reverse=True)
    return sorted(documents, key=lambda document: document.modified, reverse=True)


def check_offset(request: SearchRequest, total: int, noun: str) -> None:
    """The page just after the last is merely empty, for a caller that pages until it is."""
    if total and request.offset >= total + request.limit:
        raise RequestError(
            f"offset is {request.offset}, but the total is {counted(total, noun)}; "
            f"use offset=0 to offset={total - 1}"
        )
