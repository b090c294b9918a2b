"""What a reply must say besides its hits, as data. `reply/wording.py` makes a note of each."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from stackroom.request import Filters

FILES_NAMED = 3


class Verdict(Enum):
    """A caveat that has no details."""

    NO_MATCH = auto()
    WEAK_MATCH = auto()
    QUOTE_NOT_FOUND = auto()
    TOO_MANY_CHANGES = auto()
    TAKEN_LITERALLY = auto()
    STILL_INDEXING = auto()


class NoMoreHits(NamedTuple):
    total: int


class InNoFile(NamedTuple):
    """Telling words of a question, of which the rest matches well."""

    words: Sequence[str]


class InOtherCase(NamedTuple):
    """What an exact search would have found without its capitals."""

    matches: int


class Queryable(NamedTuple):
    """A hit lies in a table that is too long to add up by reading."""

    source: str


class HasVersions(NamedTuple):
    source: str
    other: str


class Without(Enum):
    """What has failed, so that Stackroom does without it."""

    SOME_PART = auto()  # in one search
    CORRECTIONS = auto()
    VECTORS = auto()


class Degraded(NamedTuple):
    without: Without
    fault: str


class ManyOfThatDate(NamedTuple):
    date: str
    files: int


class Omission(Enum):
    """Why some files were not searched, or not in full."""

    CHANGED = auto()
    CHANGED_CONTAINER = auto()
    NAMESAKE = auto()  # not read, though it is called as the query asks
    UNREADABLE = auto()
    DISCARDED = auto()  # mail in spam or trash
    WAITING_FOR_OCR = auto()
    PARTLY_READ = auto()
    OUTSIDE_LINK = auto()
    SKIPPED_FOLDER = auto()
    SKIPPED_CONTAINER = auto()
    SOURCE_OF_PAGES = auto()
    WRITTEN_OTHERWISE = auto()  # they hold the words of an exact search, but not its very text
    SKIPPED = auto()  # for any other reason


class NotSearched(NamedTuple):
    why: Omission
    files: int
    named: Mapping[str, str] = {}  # the first few sources, each with its own reason if it has one

    @classmethod
    def of(cls, why: Omission, sources: Sequence[str]) -> "NotSearched":
        return cls(why, len(sources), dict.fromkeys(sources[:FILES_NAMED], ""))


class NeedsOcr(NamedTuple):
    advice: str


class NoFileFits(NamedTuple):
    filters: Filters


class Topic(Enum):
    """What the examples of a suggestion are."""

    PATHS = auto()
    FOLDERS = auto()
    SUBFOLDERS = auto()  # one glob
    KINDS = auto()
    NAMES = auto()
    TAGS = auto()
    PROPERTIES = auto()
    VALUES = auto()
    DATES = auto()  # the first and the last


class Suggestion(NamedTuple):
    """What would have worked in place of a filter that fits nothing."""

    topic: Topic
    examples: Sequence[str]
    property: str = ""  # whose values they are


Caveat = (
    Verdict
    | NoMoreHits
    | InNoFile
    | InOtherCase
    | Queryable
    | HasVersions
    | Degraded
    | ManyOfThatDate
    | NotSearched
    | NeedsOcr
    | NoFileFits
    | Suggestion
)
