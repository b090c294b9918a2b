"""The reply to a read of a folder: its summary, and a page of its entries."""

import json
from collections.abc import Sequence

from stackroom.errors import RequestError
from stackroom.reply.text import line_of, summary_of
from stackroom.request import Wanted
from stackroom.results import Overview

_USUAL_REPLY = 3000
_ROOM_FOR_THE_FRAME = 300  # the line above the entries, and the note below them


def overview_text(overview: Overview, wanted: Wanted) -> str:
    """`offset` and `limit` count entries. Without a `limit`, a page is as many as fit a reply."""
    summary = summary_of(overview)
    notes = [f"Note: {note}" for note in overview.notes]
    folder = overview.source.lstrip("/")
    lines = [f"  {line_of(entry, overview)}" for entry in overview.entries]
    if not lines:
        return "\n".join([*summary, *notes])

    size = wanted.size if wanted.limit else _USUAL_REPLY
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
