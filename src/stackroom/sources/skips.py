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
    SECRET = 6  # no reply names it, unless the request did
    PRIVATE = 7  # its owner has hidden it, so a reply treats it as missing


class Skip(NamedTuple):
    kind: SkipKind
    reason: str  # for people to read
    scanned_pages: int = 0  # that OCR may yet make searchable


KEY_FILE = Skip(SkipKind.SECRET, "key file")
UNKNOWN_TYPE = Skip(SkipKind.UNSUPPORTED, "unsupported file type")  # it may yet be text
WITHOUT_TEXT = Skip(SkipKind.UNSUPPORTED, "a scan or picture in which OCR found no text")
DELETED_MAIL = Skip(SkipKind.SECRET, "deleted mail")
DELETED_NOTE = Skip(SkipKind.SECRET, "deleted note")


def skip_for_refusal(reason: str) -> Skip:
    """For a file that was opened and refused. Most reasons make it unreadable."""
    known = (skip for skip in (KEY_FILE, DELETED_MAIL, DELETED_NOTE) if skip.reason == reason)
    return next(known, Skip(SkipKind.UNREADABLE, reason))
