"""Why something in a searched folder is not searched."""

from enum import IntEnum
from typing import NamedTuple

OUTSIDE_LINK = "link that leads outside the folder"


class SkipKind(IntEnum):
    """The numbers are stored in the catalog."""

    IGNORED = 1  # left out by a rule, and never opened
    UNSUPPORTED = 2  # a kind of file that nobody expects text from, such as a film
    UNREADABLE = 3  # a document that the user might miss
    EMPTY = 4
    UNAVAILABLE = 5  # a folder that cannot be listed now; what was indexed below it is kept


class Skip(NamedTuple):
    kind: SkipKind
    reason: str  # for people to read
    scanned_pages: int = 0  # that OCR may yet make searchable
