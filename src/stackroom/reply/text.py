"""The text of each value in `results.py`, as a tool or a command gives it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stackroom.printable import counted, one_line, some_of

if TYPE_CHECKING:
    from stackroom.results import Hit, HitPassage, Overview, OverviewEntry, Results, Status

LONGEST_NOTE = 400
_LONGEST_HEADINGS = 90
_COPIES_NAMED = 3
_COMMONEST = 10
_LONGEST_SUMMARY_LINE = 240


def text_of_results(results: Results) -> str:
    lines = []
    for number, hit in enumerate(results, results.offset + 1):
        lines.append(f"{number}. {hit.source} {details_of(hit)}")
        lines += [f"   {line}" for line in body_of(hit).splitlines()]
    return "\n".join([*lines, *(f"Note: {note}" for note in results.notes)])


def details_of(hit: Hit) -> str:
    """What follows the source on the hit's line."""
    dated = hit.dated and f"dated {hit.dated}"
    facts = [hit.place, _shortened(hit.headings), dated, hit.date.isoformat()]
    if hit.recognised:
        facts.append("text recognised by OCR")
    if hit.also:
        facts.append(f"also {', '.join(hit.also)}{' and more' if hit.has_more else ''}")
    if hit.same_in:
        facts.append(f"same in: {some_of(hit.same_in, _COPIES_NAMED)}")
    if hit.versions:
        facts.append(f"other versions: {some_of(hit.versions, _COPIES_NAMED)}")
    if hit.pinned:
        facts.append("pinned by a correction")
    return f"(score={hit.score:.2f}) {' · '.join(filter(None, facts))}"


def _shortened(headings: str) -> str:
    """A long trail keeps its first and its last heading."""
    if len(headings) <= _LONGEST_HEADINGS:
        return headings
    first, *below = headings.split(" > ")
    if not below:
        return one_line(first, _LONGEST_HEADINGS)
    between = ["…"] if len(below) > 1 else []
    return " > ".join([one_line(first, 30), *between, one_line(below[-1], 55)])


def body_of(hit: Hit) -> str:
    further = (f"{label_of(passage)}\n{passage.snippet}" for passage in hit.passages)
    return "\n".join(filter(None, [hit.snippet, *further]))


def label_of(passage: HitPassage) -> str:
    """The line above its snippet."""
    nearest_heading = one_line(passage.headings.rpartition(" > ")[2], 60)
    return f"{' · '.join(filter(None, [passage.place, nearest_heading]))}:"


def summary_of(overview: Overview) -> list[str]:
    """The lines that stand above its entries."""
    dated = f", dated {' to '.join(dict.fromkeys(overview.dates))}" if overview.dates else ""
    counts = {
        "Kinds": overview.kinds,
        "Tags": overview.tags,
        "Properties": overview.properties,
        "Not searched": overview.unsearched,
    }
    return [
        f"Folder {overview.source} holds {counted(overview.files, 'searchable file')}{dated}.",
        *(f"{title}: {_commonest(each)}" for title, each in counts.items() if each),
    ]


def _commonest(counts: dict[str, int]) -> str:
    shown: list[str] = []
    for name, count in list(counts.items())[:_COMMONEST]:
        if len(", ".join(shown)) < _LONGEST_SUMMARY_LINE:
            shown.append(f"{one_line(name, 50)} ({count:,})")
    others = len(counts) - len(shown)
    return ", ".join(shown) + (f" and {others:,} more" if others else "")


def line_of(entry: OverviewEntry, overview: Overview) -> str:
    """With its name as from the overview's folder."""
    name = entry.source.removeprefix(overview.source.lstrip("/"))
    if entry.reason:
        return f"{name} (not searched: {entry.reason})"
    if not name.endswith("/"):
        return f"{name} · {one_line(entry.subject, 60)}" if entry.subject else name
    dates = " to ".join(dict.fromkeys(entry.dates or ()))
    unsearched = f"{entry.unsearched:,} not searched" if entry.unsearched else ""
    facts = filter(None, [counted(entry.files, "file"), dates, unsearched])
    return f"{name} {' · '.join(facts)}"


def text_of_status(status: Status) -> str:
    counts = (
        f"{counted(status.files, 'file')} searchable "
        f"({status.updated:,} updated, {status.removed:,} removed), "
        f"{counted(status.chunks, 'passage')}, {status.embedded:,} with vectors, "
        f"{len(status.skipped) - status.private:,} skipped."
    )
    notes = (f"Note: {one_line(note, LONGEST_NOTE)}" for note in status.notes)
    return "\n".join([counts, *notes])
