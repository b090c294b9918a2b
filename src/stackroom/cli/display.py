"""How results look: plain in a pipe, and dressed for a person in a terminal."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stackroom.reply.text import details_of, line_of, summary_of

if TYPE_CHECKING:
    from rich.console import Console

    from stackroom.library import Library
    from stackroom.results import Overview, Results

_VERDICTS = {"ok": "green", "warn": "yellow", "FAIL": "bold red"}


def _terminal() -> Console | None:
    if not sys.stdout.isatty():
        return None
    from rich.console import Console

    # With no colour system there are no escape codes at all, as NO_COLOR asks.
    return Console(
        color_system=None if os.environ.get("NO_COLOR") else "auto",
        markup=False,
        emoji=False,
        highlight=False,
    )


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, ensure_ascii=False, default=str))


def print_rows(rows: Sequence[Sequence[str]]) -> None:
    """In a terminal, the last column wraps to fit."""
    console = _terminal()
    if not console:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        click.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
        return
    from rich.table import Column, Table
    from rich.text import Text

    unwrapped = [Column(no_wrap=True) for _ in rows[0][:-1]]
    table = Table.grid(*unwrapped, Column(overflow="fold"), padding=(0, 2))
    for first, *rest in rows:
        table.add_row(Text(first, _VERDICTS.get(first, "bold")), *map(Text, rest))
    console.print(table)


def print_results(
    results: Results, library: Library, query: str, console: Console | None = None
) -> None:
    console = console or _terminal()
    if not console:
        click.echo(results)
        return
    from rich.padding import Padding
    from rich.style import Style
    from rich.text import Text

    for number, hit in enumerate(results, results.offset + 1):
        link = Style(bold=True, color="cyan", link=Path(library.path(hit.source)).as_uri())
        console.print(
            Text.assemble(f"{number}. ", (hit.source, link), " ", (details_of(hit), "dim"))
        )
        body = Text(hit.body())
        for start, end in library.highlights(query, hit.body()):
            body.stylize("bold yellow", start, end)
        if body:
            console.print(Padding(body, (0, 0, 0, 3), expand=False))
    for note in results.notes:
        console.print(Text(f"Note: {note}", "italic"))


def print_tree(overview: Overview, library: Library, depth: int, limit: int) -> None:
    click.echo("\n".join(summary_of(overview)))
    for line in _branches(overview, library, depth, limit):
        click.echo(line)
    for note in overview.notes:
        click.echo(f"Note: {note}")


def _branches(overview: Overview, library: Library, depth: int, limit: int) -> Iterator[str]:
    left_over = len(overview.entries) - limit
    for entry in overview.entries[:limit]:
        is_last = entry is overview.entries[-1]
        yield f"{'└── ' if is_last else '├── '}{line_of(entry, overview)}"
        if depth > 1 and entry.source.endswith("/") and not entry.reason:
            inner = _branches(library.overview(entry.source), library, depth - 1, limit)
            yield from (f"{'    ' if is_last else '│   '}{line}" for line in inner)
    if left_over > 0:
        yield f"└── and {left_over:,} more; raise --limit to see them"


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda unit, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeRemainingColumn

    tasks: dict[str, TaskID] = {}
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:

        def show(unit: str, done: int, total: int) -> None:
            if unit not in tasks:
                label = "Reading files" if unit == "files" else "Embedding passages"
                tasks[unit] = bar.add_task(label, completed=done)
            bar.update(tasks[unit], completed=done, total=total or None, visible=done < total)

        yield show
