"""The reply to a read, of a document or a folder: cut to size, with the call that continues it."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stackroom.browse.reading import Stretch
from stackroom.browse.viewing import View
from stackroom.document import Document, Heading, page_name
from stackroom.errors import RequestError
from stackroom.printable import counted, one_line, some_of, visible
from stackroom.readers.formats import can_be_rendered
from stackroom.readers.inline import NOT_READ
from stackroom.reply.text import line_of, summary_of
from stackroom.request import LONGEST_READ, Wanted
from stackroom.results import Overview, PageImage

_BACKLINKS_NAMED = 10
_OUTLINE_BUDGET = 2400
_USUAL_REPLY = 3000
_ROOM_FOR_THE_FRAME = 300  # the line above the entries, and the note below them


class _Shown(NamedTuple):
    lines: list[str]
    last_line: int
    rest: Wanted | None  # None if nothing was cut


def text_of_read(stretch: Stretch) -> str:
    """Its first line names the notes that link to it. One that is cut ends with the outline."""
    source, wanted, document = stretch.source, stretch.wanted, stretch.document
    pages, kind = document.pages, document.page_kind
    names = [page_name(kind, n, one_line(page.label, 60)) for n, page in enumerate(pages, 1)]
    if wanted.page:
        title, marks = (
            f"{source} {names[wanted.page - 1]} of {len(pages)},",
            {1: names[wanted.page - 1]},
        )
    else:
        title, marks = source, {page.line: name for page, name in zip(pages, names, strict=True)}
    shown = _fitting_lines(stretch.lines, marks, wanted)

    header = f"{title} lines {wanted.offset}-{shown.last_line} of {stretch.total}"
    if wanted.column > 1:
        header += f", from column {wanted.column}"
    if pages and not wanted.page:
        header += f", {counted(len(pages), kind)}"
    if stretch.linked_from:
        header += f" · linked from: {some_of(stretch.linked_from, _BACKLINKS_NAMED)}"
    if len(stretch.linked_from) > _BACKLINKS_NAMED:
        header += "; links_to lists them all"
    parts = [header, visible("\n".join(shown.lines))]
    if can_be_rendered(source) and any(NOT_READ in line for line in shown.lines):
        parts.append("Note: To see what is marked as not read, pass image=true with its page.")
    if shown.rest:
        parts.append(f"Note: Cut for length. Continue with {_call(source, shown.rest)}.")
        parts += _outline(document)
    return "\n".join(parts)


def image_of(view: View) -> PageImage:
    pages = view.document.pages
    if not pages:
        return PageImage(f"{view.source}, as an image", view.jpeg)
    name = page_name("page", view.page, one_line(pages[view.page - 1].label, 60))
    return PageImage(f"{view.source} {name} of {len(pages)}, as an image", view.jpeg)


def _cost(text: str) -> int:
    """Four ASCII characters make about a token; a character of Chinese makes more than one."""
    return 2 * len(text.encode(errors="replace")) - len(text) + 1


def _fitting_lines(lines: Sequence[str], page_names: Mapping[int, str], wanted: Wanted) -> _Shown:
    """Only the first line is ever cut in two: any other that does not fit opens the next reply."""
    shown: list[str] = []
    room = LONGEST_READ
    last_line = wanted.offset
    for number, line in enumerate(lines[: wanted.limit], wanted.offset):
        mark = [f"--- {page_names[number]} ---"] if number in page_names else []
        room -= sum(map(len, mark))
        line = line[:LONGEST_READ]
        if _cost(line) > room and number > wanted.offset:
            limit = wanted.limit and wanted.limit - (number - wanted.offset)
            return _Shown(shown, last_line, Wanted(number, limit, wanted.page))
        if _cost(line) > room:
            line = _start_of(line, room)
            return _Shown([*mark, line], number, wanted._replace(column=wanted.column + len(line)))
        shown += [*mark, line]
        room -= _cost(line)
        last_line = number
    return _Shown(shown, last_line, None)


def _start_of(line: str, room: int) -> str:
    while _cost(line) > room:
        line = line[: len(line) * room // _cost(line) - 1]
    space = line.rfind(" ", len(line) - 100)
    return line[: space + 1] if space > 0 else line


def _call(source: str, wanted: Wanted) -> str:
    arguments = {
        "source": json.dumps(source, ensure_ascii=False),
        "offset": wanted.offset,
        "column": wanted.column if wanted.column > 1 else None,
        "page": wanted.page,
        "limit": wanted.limit,
    }
    given = (f"{name}={value}" for name, value in arguments.items() if value is not None)
    return f"vectordb_read({', '.join(given)})"


def _outline(document: Document) -> list[str]:
    """As many levels of headings as fit. If even the top level does not, an even sample of it."""

    def entry(heading: Heading) -> str:
        line = heading.line
        where = f"page={document.page_at(line)}" if document.pages else f"offset={line}"
        return f"{'  ' * heading.level}{one_line(heading.text, 60)} ({where})"

    entries: list[str] = []
    headings = [heading for heading in document.headings if heading.text]
    for deepest in sorted({heading.level for heading in headings}):
        fuller = [entry(heading) for heading in headings if heading.level <= deepest]
        cost = sum(map(_cost, fuller))
        if cost > _OUTLINE_BUDGET:
            if len(entries) < 2:
                entries = fuller[:: cost // _OUTLINE_BUDGET + 1]
            break
        entries = fuller
    return ["Outline:", *entries] if entries else []


def overview_text(overview: Overview, wanted: Wanted) -> str:
    """`offset` and `limit` count entries. Without a `limit`, a page is as many as fit a reply."""
    summary = summary_of(overview)
    notes = [f"Note: {note}" for note in overview.notes]
    folder = overview.source.lstrip("/")
    lines = [f"  {line_of(entry, overview)}" for entry in overview.entries]
    if not lines:
        return "\n".join([*summary, *notes])

    size = LONGEST_READ if wanted.limit else _USUAL_REPLY
    room = size - _ROOM_FOR_THE_FRAME - len(folder) - len("\n".join(summary + notes))
    start = wanted.offset - 1
    for _ in range(min((wanted.page or 1) - 1, len(lines))):
        start = _end_of_page(lines, start, wanted.limit, room)
    if start >= len(lines):
        raise RequestError(
            f"{overview.source} has no entry that far on; use an offset from 1 to {len(lines)}"
        )

    end = _end_of_page(lines, start, wanted.limit, room)
    within = f", below {folder}" if folder else ""
    title = f"Entries {start + 1}-{end} of {len(lines)}{within}:"
    if end < len(lines):
        source = json.dumps(overview.source, ensure_ascii=False)
        notes.append(
            f"Note: Continue with vectordb_read(source={source}, offset={end + 1}); "
            "a limit gives more at once. A subfolder is read by its name."
        )
    return "\n".join([*(summary[:1] if start else summary), title, *lines[start:end], *notes])


def _end_of_page(lines: Sequence[str], start: int, limit: int | None, room: int) -> int:
    end = start
    for line in lines[start : start + limit if limit else None]:
        room -= len(line) + 1
        if room < 0 and end > start:
            break
        end += 1
    return end
