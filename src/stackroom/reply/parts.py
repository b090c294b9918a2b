"""The words for an outline, for an anchor that is missing, for a thread and for a comparison."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq

from stackroom.browse.comparing import Change, Comparison, Side, Unit
from stackroom.browse.sections import Section, sections_of
from stackroom.browse.threads import Thread
from stackroom.caveats import NotSearched, Omission
from stackroom.document import Document, Place, page_name
from stackroom.printable import counted, one_line, some_of
from stackroom.reply.reads import as_notes, one_page_of
from stackroom.reply.wording import notes_on
from stackroom.request import Wanted
from stackroom.tables.of_file import stated_tables

_HEADERS_OF_EACH = ("From:", "Date:")
_CONTEXT = 120  # characters on each side of what differs
_NAMED = 5


def outline_text(source: str, path: str, document: Document, wanted: Wanted) -> str:
    """A document without headings is outlined by its pages."""
    entries = []
    for trail, first, last in sections_of(document):
        name = "  " * (len(trail) - 1) + one_line(trail[-1], 100)
        entries.append((first, f"{name} ({document.place_of(first, last)})"))
    has_sections = bool(entries)
    for number, page in enumerate(() if entries else document.pages, 1):
        opening = next(filter(None, document.lines_of_page(number)), "")
        name = page_name(document.page_kind, number, one_line(page.label, 60))
        entries.append((page.line, f"{name}: {one_line(opening, 60)}"))
    names = {block: f" t{n}" for n, block in enumerate(stated_tables(source, document), 1)}
    for block in (each for each in document.blocks if each.header):
        place = document.place_of(block.first_line, block.last_line)
        header = one_line(block.header, 200)
        entries.append((block.first_line, f"[table{names.get(block, '')}] {header} ({place})"))
    lines = [text for _, text in sorted(entries, key=lambda entry: entry[0])]

    total = counted(document.text.removesuffix("\n").count("\n") + 1, "line")
    title = f"Outline of {source}, {total} · {path}"
    notes = [] if lines else ["It has no headings, definitions or tables; read it by offset."]
    notes += [f"To read one part, give {source}#its name as source."] if has_sections else []
    return "\n".join(one_page_of(source, title, lines, wanted) + as_notes(notes))


def missing_anchor_text(source: str, anchor: str, nearest: Sequence[Section]) -> str:
    fault = f"{source} has no part named {one_line(anchor, 100)!r}."
    names = ", ".join(f"#{one_line(each.trail[-1], 60)}" for each in nearest)
    advice = f"The nearest are {names}; outline lists all." if nearest else "Read it without that."
    return "\n".join(as_notes([f"{fault} {advice}"]))


def note_on_namesakes(others: Sequence[Section], document: Document) -> list[str]:
    """For an anchor that fits further sections than the one that is shown."""
    named = [
        f"#{'#'.join(one_line(name, 60) for name in trail[-2:])} ({document.place_of(first, last)})"
        for trail, first, last in others
    ]
    return as_notes([f"That name also fits {some_of(named, _NAMED)}."] if others else [])


def thread_text(source: str, thread: Thread, wanted: Wanted, notes: Sequence[str]) -> str:
    """Apart from its sender and its date, a message has just the headers that have changed.

    Its text is indented, so that it cannot pass for another message.
    """
    lines: list[str] = []
    earlier: Sequence[str] = ()
    for message in thread.messages:
        lines.append(f"--- {message.source} ---")
        lines += (h for h in message.headers if h.startswith(_HEADERS_OF_EACH) or h not in earlier)
        lines += (
            f"Attached: {each.name} (offset={each.first_line})" for each in message.attachments
        )
        lines += [*(line and f"  {line}" for line in message.body), ""]
        earlier = message.headers
    title = f"Thread of {counted(len(thread.messages), 'message')}, oldest first"
    own_notes = [f"Not shown: {some_of(thread.unread, _NAMED)}."] if thread.unread else []
    if thread.discarded:
        own_notes += notes_on([NotSearched(Omission.DISCARDED, thread.discarded)])
    return "\n".join(
        one_page_of(source, title, lines[:-1], wanted) + as_notes([*own_notes, *notes])
    )


def comparison_text(comparison: Comparison, wanted: Wanted) -> str:
    old, new, changes = comparison
    title = f"{counted(len(changes), 'difference')} from {old.source} (-) to {new.source} (+)"
    if not changes:
        title = f"{old.source} and {new.source} have the same text, apart from any layout."
    lines: list[str] = []
    last_heading = ""
    for change in changes:
        side, units = (new, change.new) if change.new else (old, change.old)
        heading = _heading_above(side.document, units[0].line)
        lines += [f"{heading}:"] if heading and heading != last_heading else []
        lines += _laid_out(change, old, new)
        last_heading = heading
    partial = [each.source for each in (old, new) if each.has_unseen_parts]
    notes = [f"What is withheld or not read in {' and '.join(partial)} was not compared."]
    return "\n".join(
        one_page_of(new.source, title, lines, wanted) + as_notes(notes * bool(partial))
    )


def _heading_above(document: Document, line: int) -> str:
    at = bisect_right(document.headings, line, key=lambda heading: heading.line)
    return one_line(document.headings[at - 1].text, 80) if at else ""


def _laid_out(change: Change, old: Side, new: Side) -> Iterator[str]:
    texts = [[unit.text for unit in units] for units in change]
    if len(change.old) == len(change.new):
        texts = list(map(list, zip(*map(_around_the_difference, *change), strict=True)))
    for sign, side, units, own_texts in zip("-+", (old, new), change, texts, strict=True):
        for unit, text in zip(units, own_texts, strict=True):
            yield f"{sign} {_short(side.document.place_of(unit.line))}: {text}"


def _around_the_difference(old: Unit, new: Unit) -> list[str]:
    texts = [old.text, new.text]
    start = max(_common_length(*texts) - _CONTEXT, 0)
    end = max(_common_length(*(text[start:][::-1] for text in texts)) - _CONTEXT, 0)
    return [
        f"{'…' * bool(start)}{text[start : len(text) - end]}{'…' * bool(end)}" for text in texts
    ]


def _common_length(one: str, other: str) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def _short(place: Place) -> str:
    line = f"{'row' if place.page_kind == 'sheet' else 'line'} {place.first_line}"
    return f"{place.page_kind} {place.page} {line}" if place.page else line
