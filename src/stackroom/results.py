"""What a library returns. `str()` of each is the text that a tool replies with."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field

from stackroom.printable import counted, one_line


@dataclass(frozen=True, kw_only=True)
class Hit:
    source: str
    score: float
    place: str
    headings: str
    date: datetime.date
    snippet: str
    text: str
    line: int
    page: int | None = None
    also: tuple[str, ...] = ()
    pinned: bool = False

    def details(self) -> str:
        """What follows the source on the hit's line."""
        first, *below = self.headings.split(" > ")
        ends = (
            [one_line(first, 30), *["…"] * (len(below) > 1), one_line(below[-1], 55)]
            if below
            else [one_line(first, 90)]
        )
        headings = self.headings if len(self.headings) <= 90 else " > ".join(ends)
        also = self.also and f"also {', '.join(self.also)}"
        facts = (
            self.place,
            headings,
            self.date.isoformat(),
            also,
            "pinned by a correction" * self.pinned,
        )
        return f"(score={self.score:.2f}) {' · '.join(fact for fact in facts if fact)}"


class Results(list[Hit]):
    """The hits, best first. `notes` say what the reader should know about them."""

    def __init__(self, hits: Iterable[Hit] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(hits)
        self.notes = [one_line(note, 400) for note in notes]

    def __str__(self) -> str:
        hits = (
            f"{number}. {hit.source} {hit.details()}\n   {hit.snippet}"
            for number, hit in enumerate(self, 1)
        )
        return "\n".join([*hits, *(f"Note: {note}" for note in self.notes)])


@dataclass(frozen=True, kw_only=True)
class Status:
    """`skipped` maps a source to its reason. `updated` and `removed` count the files that a reindex changed."""

    files: int
    chunks: int
    embedded: int
    skipped: dict[str, str] = field(default_factory=dict)
    updated: int = 0
    removed: int = 0
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        counts = f"{counted(self.files, 'file')} searchable ({self.updated:,} updated, {self.removed:,} removed)"
        counts += f", {counted(self.chunks, 'passage')}, {self.embedded:,} with vectors, {len(self.skipped):,} skipped."
        return "\n".join([counts, *(f"Note: {one_line(note, 400)}" for note in self.notes)])
