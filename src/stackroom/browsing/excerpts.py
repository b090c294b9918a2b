"""A stretch of a document, cut to a size that a model can take, with the call that continues it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stackroom.document import Document, Heading, page_name
from stackroom.errors import RequestError
from stackroom.printable import counted, one_line, visible

BUDGET = 36_000  # in quarters of a token; with the outline, a reply stays near 10,000 tokens
_OUTLINE_BUDGET = 2400


class Wanted(NamedTuple):
    """What a read asks for. With a `page`, lines count from its top and end with it."""

    offset: int = 1
    limit: int | None = None
    page: int | None = None
    column: int = 1

    def without_pages(self) -> "Wanted":
        """For a document that has none. Its page 1 is all of it."""
        return self._replace(page=None) if self.page == 1 else self


@dataclass
class Lines:
    """The text from the wanted line and column on: all of it, or more than a reply can hold."""

    lines: Sequence[str]
    total: int  # in the document, or on the page
    whole: str  # what errors call that document or page
    title: str  # what the reply's first line calls it
    marks: Mapping[int, str] = field(default_factory=dict)  # shown above the lines that open a page
    suffix: str = ""  # of the first line


class _Shown(NamedTuple):
    lines: list[str]
    last_line: int
    rest: Wanted | None  # None if nothing was cut


def excerpt(source: str, document: Document, wanted: Wanted) -> str:
    return reply(source, _lines_of(source, document, wanted), wanted, document)


def reply(source: str, text: Lines, wanted: Wanted, document: Document | None = None) -> str:
    """A reply that is cut ends with the outline of the `document`, if one is given."""
    shown = _fitting_lines(text, wanted)
    header = f"{text.title} lines {wanted.offset}-{shown.last_line} of {text.total}"
    if wanted.column > 1:
        header += f", from column {wanted.column}"
    parts = [header + text.suffix, visible("\n".join(shown.lines))]
    if shown.rest:
        parts.append(f"Note: Cut for length. Continue with {_call(source, shown.rest)}.")
        parts += _outline(document) if document else []
    return "\n".join(parts)


def check_place(whole: str, wanted: Wanted, total_lines: int, line_length: int) -> None:
    """`line_length` is that of the wanted line, if there is one."""
    if wanted.offset > total_lines:
        has = counted(total_lines, "line")
        raise RequestError(f"{whole} has {has}; use an offset from 1 to {total_lines}")
    if wanted.column > max(line_length, 1):
        has = counted(line_length, "character")
        raise RequestError(f"line {wanted.offset} of {whole} has {has}; use a lower column")


def _lines_of(source: str, document: Document, wanted: Wanted) -> Lines:
    lines = document.text.removesuffix("\n").split("\n")
    pages, kind = document.pages, document.page_kind
    names = [page_name(kind, n, one_line(page.label, 60)) for n, page in enumerate(pages, 1)]
    if wanted.page is None:
        marks = {page.line: f"--- {name} ---" for page, name in zip(pages, names, strict=True)}
        suffix = f", {counted(len(pages), kind)}" if pages else ""
        text = Lines(lines, len(lines), source, source, marks, suffix)
    elif 1 <= wanted.page <= len(pages):
        start = pages[wanted.page - 1].line - 1
        end = pages[wanted.page].line - 1 if wanted.page < len(pages) else None
        lines = lines[start:end] or [""]
        name = names[wanted.page - 1]
        whole, title = f"{kind} {wanted.page} of {source}", f"{source} {name} of {len(pages)},"
        text = Lines(lines, len(lines), whole, title, {1: f"--- {name} ---"})
    else:
        raise no_such_page(source, len(pages), kind)

    lines = lines[wanted.offset - 1 :]
    check_place(text.whole, wanted, text.total, len(lines[0]) if lines else 0)
    text.lines = [lines[0][wanted.column - 1 :], *lines[1:]]
    return text


def no_such_page(source: str, pages: int = 0, kind: str = "page") -> RequestError:
    instead = f"use page=1 to page={pages}" if pages else "use offset and limit"
    return RequestError(f"{source} has {counted(pages, kind)}; {instead}")


def _cost(text: str) -> int:
    """Four ASCII characters make about a token; a character of Chinese makes more than one."""
    return 2 * len(text.encode(errors="replace")) - len(text) + 1


def _fitting_lines(text: Lines, wanted: Wanted) -> _Shown:
    """Only the first line is ever cut in two: any other that does not fit opens the next reply."""
    shown: list[str] = []
    room = BUDGET
    last_line = wanted.offset
    for number, line in enumerate(text.lines[: wanted.limit], wanted.offset):
        mark = [text.marks[number]] if number in text.marks else []
        room -= sum(map(len, mark))
        line = line[:BUDGET]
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
