"""The reply to a read, of a document: cut to size, with the call that continues it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from stackroom.browse.reading import Stretch
from stackroom.browse.viewing import View
from stackroom.caveats import Queryable
from stackroom.document import Document, Heading, page_name
from stackroom.errors import RequestError
from stackroom.printable import counted, one_line, some_of, visible
from stackroom.readers.formats import can_be_rendered, is_table
from stackroom.readers.inline import NOT_READ
from stackroom.reply.wording import notes_on
from stackroom.request import Wanted
from stackroom.results import PageImage

_BACKLINKS_NAMED = 10
_ROOM_FOR_THE_OUTLINE = 15  # the text has this many times as much
_LONGEST_NOTE = 1500


class _Shown(NamedTuple):
    lines: list[str]
    last_line: int
    rest: Wanted | None  # None if nothing was cut


def text_of_read(stretch: Stretch, path: str, linked_from: Sequence[str]) -> str:
    """Its first line has the path and the notes that link to it. A cut one ends with an outline."""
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
        if wanted.offset not in marks and document.page_at(wanted.offset):
            header += f", from {names[document.page_at(wanted.offset) - 1]}"
    header += f" · {visible(path)}"
    if linked_from:
        header += f" · linked from: {some_of(linked_from, _BACKLINKS_NAMED)}"
    if len(linked_from) > _BACKLINKS_NAMED:
        header += "; links_to lists them all"
    parts = [header, visible("\n".join(shown.lines))]
    if can_be_rendered(source) and any(NOT_READ in line for line in shown.lines):
        parts.append("Note: To see what is marked as not read, pass image=true with its page.")
    if shown.rest:
        parts.append(_way_on(source, shown.rest))
        if is_table(source) or kind == "sheet":
            parts += as_notes(notes_on([Queryable(source)]))
        parts += _outline(document, wanted.size // _ROOM_FOR_THE_OUTLINE)
    return "\n".join(parts)


def one_page_of(source: str, title: str, lines: Sequence[str], wanted: Wanted) -> list[str]:
    """Of a text that is made for the reply, such as an outline or a thread."""
    if wanted.offset > max(len(lines), 1):
        raise RequestError(f"it has {counted(len(lines), 'line')}; use a lower offset")
    first, *others = lines[wanted.offset - 1 :] or [""]
    shown = _fitting_lines([first[wanted.column - 1 :], *others], {}, wanted)
    body = [visible("\n".join(shown.lines))] if lines else []
    return [title, *body, *([_way_on(source, shown.rest)] if shown.rest else [])]


def as_notes(notes: Iterable[str]) -> list[str]:
    return [f"Note: {one_line(note, _LONGEST_NOTE)}" for note in notes]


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
    room = wanted.size
    last_line = wanted.offset
    for number, line in enumerate(lines[: wanted.limit], wanted.offset):
        mark = [f"--- {page_names[number]} ---"] if number in page_names else []
        room -= sum(map(len, mark))
        line = line[: wanted.size]
        if _cost(line) > room and number > wanted.offset:
            limit = wanted.limit and wanted.limit - (number - wanted.offset)
            return _Shown(shown, last_line, wanted._replace(offset=number, limit=limit, column=1))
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


def _way_on(source: str, rest: Wanted) -> str:
    defaults = Wanted()._asdict() | {"offset": None, "size": rest.size}
    arguments = {"source": source} | {
        name: value for name, value in rest._asdict().items() if value != defaults[name]
    }
    given = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
    return f"Note: Cut for length. Continue with vectordb_read({', '.join(given)})."


def _outline(document: Document, room: int) -> list[str]:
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
        if cost > room:
            if len(entries) < 2:
                entries = fuller[:: cost // room + 1]
            break
        entries = fuller
    return ["Outline:", *entries] if entries else []
