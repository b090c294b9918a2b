"""Makes sense of what model servers reply. Some answer 200 to any route, so nothing is trusted."""

import re
from contextlib import suppress
from typing import Any

from stackroom.errors import PartError
from stackroom.net.endpoint import TEMPORARY_STATUSES, EndpointError

DEFAULT_MODEL = "default"  # a server with one model accepts any name

_TOO_LARGE = 413
_STATUSES_FOR_BAD_INPUT = (400, 422, 500)  # llama-server answers 500 to a long text
_SAYS_TOO_LONG = re.compile(r"too (large|long|many)|context|exceed|maximum|max_|tokens", re.I)


def is_temporary(error: EndpointError) -> bool:
    """Whether the server may just be down or busy for a moment."""
    return error.status is None or error.status in TEMPORARY_STATUSES


def may_be_bad_input(error: EndpointError) -> bool:
    """Whether the server may have refused the texts, and would take others."""
    return error.status in _STATUSES_FOR_BAD_INPUT


def is_too_long(error: EndpointError) -> bool:
    """Whether the server refused a text for its length. Each kind of server words that its way."""
    if error.status == _TOO_LARGE:
        return True
    return may_be_bad_input(error) and _SAYS_TOO_LONG.search(error.detail) is not None


def one_for_each_text(reply: Any, list_name: str, field: str, count: int) -> list[Any]:
    """The `field` of each item in the reply's list, in the order in which the texts were sent."""
    with suppress(TypeError, LookupError, AttributeError):
        items = reply[list_name]
        by_index = {item.get("index", place): item[field] for place, item in enumerate(items)}
        if len(items) == count:
            return [by_index[index] for index in range(count)]
    raise PartError(f"its reply does not hold one {field} for each text")
