"""Tells which parts a document has: as its outline, and when an anchor fits none or several."""

from collections.abc import Sequence

from stackroom.browse.sections import Section, sections_of
from stackroom.document import Document, page_name
from stackroom.printable import counted, one_line, some_of
from stackroom.reply.reads import as_notes, one_page_of
from stackroom.request import Wanted
from stackroom.tables.of_file import stated_tables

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
    notes += (
        [f"To read one part, put its name after the source: {source}#Name."] if has_sections else []
    )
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
