"""How results look: plain in a pipe, and dressed for a person in a terminal."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, ensure_ascii=False, default=str))


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda unit, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeRemainingColumn

    tasks: dict[str, TaskID] = {}
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:

        def show(unit: str, done: int, total: int) -> None:
            if unit not in tasks:
                tasks[unit] = bar.add_task("Reading files" if unit == "files" else "Embedding passages", completed=done)
            bar.update(tasks[unit], completed=done, total=total or None, visible=done < total)

        yield show
