"""What a library returns. `str()` of each is the text that a tool or a command gives."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from stackroom.printable import one_line
from stackroom.reply.text import LONGEST_NOTE, body_of, text_of_results, text_of_status


@dataclass(frozen=True, kw_only=True)
class HitPassage:
    """A further passage of a hit's document. Its fields mean what they do in a `Hit`."""

    place: str
    headings: str
    snippet: str
    text: str
    line: int
    page: int | None = None


@dataclass(frozen=True, kw_only=True)
class Hit:
    source: str
    score: float
    place: str
    headings: str
    date: datetime.date
    snippet: str  # what the reply shows of the passage; empty for a weak hit
    text: str  # the whole passage
    line: int
    page: int | None = None
    also: tuple[str, ...] = ()  # the places of other good passages, which are not shown
    pinned: bool = False
    passages: tuple[HitPassage, ...] = ()  # further ones that are shown
    has_more: bool = False  # good passages beyond all these
    dated: str = ""  # the document's own day or month, if it states one
    same_in: tuple[str, ...] = ()  # the sources of identical files, which are not hits of their own
    versions: tuple[
        str, ...
    ] = ()  # nor are these, which have the same passage but differ elsewhere
    recognised: bool = False  # its text comes from OCR, and may have mistakes

    def body(self) -> str:
        """All that is shown below the hit's line."""
        return body_of(self)


class Results(list[Hit]):
    """The hits, best first. `notes` say what the reader should know about them."""

    def __init__(
        self,
        hits: Iterable[Hit] = (),
        notes: Iterable[str] = (),
        *,
        offset: int = 0,
        total: int | None = None,
        next_offset: int | None = None,
    ) -> None:
        super().__init__(hits)
        self.offset = offset  # how many hits come before these
        self.total = total  # on all pages of a list or an exact search; None if they are ranked
        self.next_offset = next_offset  # that continues those; None on the last page
        self.notes = [one_line(note, LONGEST_NOTE) for note in notes]

    def __str__(self) -> str:
        return text_of_results(self)


@dataclass(frozen=True)
class PageImage:
    """A PDF's page, or a picture. As text, it is the line that names it."""

    caption: str
    data: bytes = field(repr=False)
    mime_type: str = "image/jpeg"

    def __str__(self) -> str:
        return self.caption


@dataclass(frozen=True, kw_only=True)
class OverviewEntry:
    """A file, or a subfolder, whose source ends in a slash."""

    source: str
    files: int = 0  # that are searchable
    dates: tuple[str, str] | None = None  # the first and the last of theirs
    unsearched: int = 0  # files and folders
    reason: str = ""  # if it is itself not searched
    subject: str = ""  # of a mail, whose name says little


@dataclass(frozen=True, kw_only=True)
class Overview:
    """What a folder holds. The counts include its subfolders, and the commonest come first."""

    source: str
    files: int  # that are searchable
    dates: tuple[str, str] | None
    kinds: dict[str, int]  # of file, by extension
    tags: dict[str, int]
    properties: dict[str, int]  # by name
    unsearched: dict[str, int]  # by reason
    entries: tuple[OverviewEntry, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Status:
    files: int
    chunks: int  # passages
    embedded: int  # passages with vectors
    skipped: dict[str, str] = field(default_factory=dict)  # each source with its reason
    updated: int = 0  # files, by the reindex that this is the result of
    removed: int = 0
    notes: tuple[str, ...] = ()
    location: str | None = None  # the index's folder; None if it is in memory
    text_fault: str | None = None  # why files cannot be indexed, while that is so
    vector_fault: str | None = None  # the same for their vectors
    disk: dict[str, int] = field(default_factory=dict, compare=False)  # bytes, by part
    private: int = 0  # of the skipped, which `str()` does not count, since a model may read that

    def __str__(self) -> str:
        return text_of_status(self)


@dataclass(frozen=True, kw_only=True)
class Correction:
    query: str
    source: str
    gone: bool  # its file is no longer searchable
    place: str = ""  # of the passage, if it names one

    def __str__(self) -> str:
        parts = [self.source, self.place, "(gone)" if self.gone else ""]
        return f"{one_line(self.query)!r} -> {' '.join(filter(None, parts))}"


@dataclass(frozen=True, kw_only=True)
class Check:
    verdict: Literal["ok", "warn", "FAIL"]
    name: str  # of what was checked
    finding: str  # with the way to mend it, unless the verdict is "ok"


@dataclass(frozen=True, kw_only=True)
class Report:
    text: str
    passed: bool

    def __str__(self) -> str:
        return self.text
