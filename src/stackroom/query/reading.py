"""A stretch of a document, cut to a size that a model can take, with the call that continues it."""

import json
from itertools import islice

from stackroom.document import Document, page_name
from stackroom.errors import RequestError
from stackroom.printable import counted, one_line, visible

_BUDGET = 36_000  # in quarters of a token; with the outline, a reply stays near 10,000 tokens
_OUTLINE_BUDGET = 2400


def _cost(text: str) -> int:
    """Four ASCII characters make about a token; a character of CJK makes more than one."""
    return 2 * len(text.encode(errors="replace")) - len(text) + 1


def excerpt(
    source: str, document: Document, offset: int, limit: int | None, page: int | None, column: int
) -> str:
    """With a `page`, lines count from its top and end with it."""
    lines, kind = document.text.removesuffix("\n").split("\n"), document.page_kind
    marks = {
        p.line: f"--- {page_name(kind, n, one_line(p.label, 60))} ---"
        for n, p in enumerate(document.pages, 1)
    }
    title, whole = source, source
    if page is not None:
        if not 1 <= page <= len(document.pages):
            instead = (
                f"use page=1 to page={len(document.pages)}"
                if document.pages
                else "use offset and limit"
            )
            raise RequestError(f"{source} has {counted(len(document.pages), kind)}; {instead}")
        start, label = document.pages[page - 1]
        lines = lines[
            start - 1 : document.pages[page].line - 1 if page < len(document.pages) else None
        ] or [""]
        whole = f"{kind} {page} of {source}"
        title, marks = (
            f"{source} {page_name(kind, page, one_line(label, 60))} of {len(document.pages)},",
            {1: marks[start]},
        )
    if offset > len(lines):
        raise RequestError(
            f"{whole} has {counted(len(lines), 'line')}; use an offset from 1 to {len(lines)}"
        )
    if column > max(len(lines[offset - 1]), 1):
        raise RequestError(
            f"line {offset} of {whole} has {counted(len(lines[offset - 1]), 'character')}; use a lower column"
        )

    shown: list[str] = []
    room, last, resume = _BUDGET, offset, None
    for number, line in enumerate(
        islice(lines, offset - 1, min(offset - 1 + (limit or len(lines)), len(lines))), offset
    ):
        skipped = column - 1 if number == offset else 0
        line = line[skipped : skipped + _BUDGET]
        room -= len(marks.get(number, ""))
        if _cost(line) > room and number > offset:
            resume = f"offset={number}"
            break
        if _cost(line) > room:
            line = _fitting(line, room)
            resume = f"offset={number}, column={skipped + len(line) + 1}"
        shown += [marks[number], line] if number in marks else [line]
        room, last = room - _cost(line), number
        if resume:
            break

    header = f"{title} lines {offset}-{last} of {len(lines)}" + (
        f", from column {column}" if column > 1 else ""
    )
    header += f", {counted(len(document.pages), kind)}" if document.pages and page is None else ""
    reply = [header, visible("\n".join(shown))]
    if resume:
        resume += (f", page={page}" if page else "") + (
            f", limit={offset + limit - number}" if limit else ""
        )
        call = f"vectordb_read(source={json.dumps(source, ensure_ascii=False)}, {resume})"
        reply += [f"Note: Cut for length. Continue with {call}.", *_outline(document)]
    return "\n".join(reply)


def _fitting(line: str, room: int) -> str:
    while _cost(line) > room:
        line = line[: len(line) * room // _cost(line) - 1]
    space = line.rfind(" ", len(line) - 100)
    return line[: space + 1] if space > 0 else line


def _outline(document: Document) -> list[str]:
    """As many levels of headings as fit; if even the top level does not, an even sample of it."""

    def entry(line: int, level: int, text: str) -> str:
        where = f"page={document.page_at(line)}" if document.pages else f"offset={line}"
        return f"{'  ' * level}{one_line(text, 60)} ({where})"

    entries: list[str] = []
    for deepest in sorted({heading.level for heading in document.headings}):
        fuller = [entry(*heading) for heading in document.headings if heading.level <= deepest]
        if (cost := sum(map(_cost, fuller))) > _OUTLINE_BUDGET:
            entries = entries if entries[1:] else fuller[:: cost // _OUTLINE_BUDGET + 1]
            break
        entries = fuller
    return ["Outline:", *entries] if entries else []
