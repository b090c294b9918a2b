"""What a library returns. `str()` of each is the text that a tool or a command gives."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from stackroom.printable import counted, one_line

_LONGEST_HEADINGS = 90
_LONGEST_NOTE = 400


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

    def body(self) -> str:
        """All that is shown below the hit's line."""
        further = (f"{passage.label()}\n{passage.snippet}" for passage in self.passages)
        return "\n".join(filter(None, [self.snippet, *further]))

    def details(self) -> str:
        """What follows the source on the hit's line."""
        facts = [self.place, _shortened(self.headings), self.date.isoformat()]
        if self.also:
            facts.append(f"also {', '.join(self.also)}{' and more' if self.has_more else ''}")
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

    def __init__(self, hits: Iterable[Hit] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(hits)
        self.notes = [one_line(note, _LONGEST_NOTE) for note in notes]

    def __str__(self) -> str:
        lines = []
        for number, hit in enumerate(self, 1):
            lines.append(f"{number}. {hit.source} {hit.details()}")
            lines += [f"   {line}" for line in hit.body().splitlines()]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])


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

    def __str__(self) -> str:
        counts = (
            f"{counted(self.files, 'file')} searchable "
            f"({self.updated:,} updated, {self.removed:,} removed), "
            f"{counted(self.chunks, 'passage')}, {self.embedded:,} with vectors, "
            f"{len(self.skipped):,} skipped."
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
