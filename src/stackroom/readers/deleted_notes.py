"""Tells the notes that Google Keep exports from its bin. Each comes as JSON, and again as HTML."""

import json
import re
from contextlib import suppress

from stackroom.errors import UnreadableError
from stackroom.sources.skips import DELETED_NOTE

_START_OF_A_NOTE = '<div class="note'
_ICON_OF_THE_BIN = re.compile(
    r'class="meta-icons">(?:(?!</div>).)*<span class="trashed"', re.DOTALL
)


def refuse_deleted_json(text: str) -> None:
    if '"isTrashed"' in text:
        with suppress(ValueError):
            match json.loads(text):
                case {"isTrashed": True, "userEditedTimestampUsec": _}:
                    raise UnreadableError(DELETED_NOTE.reason)


def refuse_deleted_html(text: str) -> None:
    """A page that holds several notes is kept."""
    if text.count(_START_OF_A_NOTE) == 1 and _ICON_OF_THE_BIN.search(text):
        raise UnreadableError(DELETED_NOTE.reason)
