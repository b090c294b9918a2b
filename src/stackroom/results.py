"""What a library returns. `str()` of each is the text that a tool or a command gives."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from stackroom.printable import counted, one_line, some_of

_LONGEST_HEADINGS = 90
_LONGEST_NOTE = 400
_COPIES_NAMED = 3
_COMMONEST = 10
_LONGEST_SUMMARY_LINE = 240


@dataclass(frozen=True, kw_only=True)
class HitPassage:
    """A further passage of a hit's document. Its fields mean what they do in a `Hit`."""

    place: str
    headings: str
    snippet: str
    text: str
    line: int
    page: int | None = None

    def label(self) -> str:
        """The line above its snippet."""
        nearest_heading = one_line(self.headings.rpartition(" > ")[2], 60)
        return f"{' · '.join(filter(None, [self.place, nearest_heading]))}:"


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
    same_in: tuple[str, ...] = ()  # the sources of its copies, which are not hits of their own
    recognised: bool = False  # its text comes from OCR, and may have mistakes

    def body(self) -> str:
        """All that is shown below the hit's line."""
        further = (f"{passage.label()}\n{passage.snippet}" for passage in self.passages)
        return "\n".join(filter(None, [self.snippet, *further]))

    def details(self) -> str:
        """What follows the source on the hit's line."""
        dated = self.dated and f"dated {self.dated}"
        facts = [self.place, _shortened(self.headings), dated, self.date.isoformat()]
        if self.recognised:
            facts.append("text recognised by OCR")
        if self.also:
            facts.append(f"also {', '.join(self.also)}{' and more' if self.has_more else ''}")
        if self.same_in:
            facts.append(f"same in: {some_of(self.same_in, _COPIES_NAMED)}")
        if self.pinned:
            facts.append("pinned by a correction")
        return f"(score={self.score:.2f}) {' · '.join(filter(None, facts))}"


def _shortened(headings: str) -> str:
    """A long trail keeps its first and its last heading."""
    if len(headings) <= _LONGEST_HEADINGS:
        return headings
    first, *below = headings.split(" > ")
    if not below:
        return one_line(first, _LONGEST_HEADINGS)
    between = ["…"] if len(below) > 1 else []
    return " > ".join([one_line(first, 30), *between, one_line(below[-1], 55)])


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
        self.notes = [one_line(note, _LONGEST_NOTE) for note in notes]

    def __str__(self) -> str:
        lines = []
        for number, hit in enumerate(self, self.offset + 1):
            lines.append(f"{number}. {hit.source} {hit.details()}")
            lines += [f"   {line}" for line in hit.body().splitlines()]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])


@dataclass(frozen=True, kw_only=True)
class OverviewEntry:
    """A file, or a subfolder, whose source ends in a slash."""

    source: str
    files: int = 0  # that are searchable
    dates: tuple[str, str] | None = None  # the first and the last of theirs
    unsearched: int = 0  # files and folders
    reason: str = ""  # if it is itself not searched
    subject: str = ""  # of a mail, whose name says little

    def describe(self, folder: str = "") -> str:
        """On one line, with its name as from that folder."""
        name = self.source.removeprefix(folder)
        if self.reason:
            return f"{name} (not searched: {self.reason})"
        if not name.endswith("/"):
            return f"{name} · {one_line(self.subject, 60)}" if self.subject else name
        dates = " to ".join(dict.fromkeys(self.dates or ()))
        unsearched = f"{self.unsearched:,} not searched" if self.unsearched else ""
        facts = filter(None, [counted(self.files, "file"), dates, unsearched])
        return f"{name} {' · '.join(facts)}"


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

    def summary(self) -> list[str]:
        """The lines that stand above its entries."""
        dated = f", dated {' to '.join(dict.fromkeys(self.dates))}" if self.dates else ""
        counts = {
            "Kinds": self.kinds,
            "Tags": self.tags,
            "Properties": self.properties,
            "Not searched": self.unsearched,
        }
        return [
            f"Folder {self.source} holds {counted(self.files, 'searchable file')}{dated}.",
            *(f"{title}: {_commonest(each)}" for title, each in counts.items() if each),
        ]


def _commonest(counts: dict[str, int]) -> str:
    shown: list[str] = []
    for name, count in list(counts.items())[:_COMMONEST]:
        if len(", ".join(shown)) < _LONGEST_SUMMARY_LINE:
            shown.append(f"{one_line(name, 50)} ({count:,})")
    others = len(counts) - len(shown)
    return ", ".join(shown) + (f" and {others:,} more" if others else "")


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
    private: int = 0  # of the skipped, which `str()` does not count, since a model may read that

    def __str__(self) -> str:
        counts = (
            f"{counted(self.files, 'file')} searchable "
            f"({self.updated:,} updated, {self.removed:,} removed), "
            f"{counted(self.chunks, 'passage')}, {self.embedded:,} with vectors, "
            f"{len(self.skipped) - self.private:,} skipped."
        )
        notes = (f"Note: {one_line(note, _LONGEST_NOTE)}" for note in self.notes)
        return "\n".join([counts, *notes])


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
