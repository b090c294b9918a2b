"""The commands that correct, measure and explain the ranking."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from stackroom.cli.display import print_json, progress_bar
from stackroom.cli.options import (
    as_json,
    catching_up_if_needed,
    examples,
    sealed_library,
    with_folders,
)

_questions = click.option(
    "--questions", metavar="FILE", help='JSON lines like {"query": ..., "relevant": [SOURCE]}.'
)


@click.command(epilog=examples('correct "what do I owe if I pay late" billing/late.md ~/notes'))
@click.argument("query")
@click.argument("source")
@click.option("--lines", metavar="FIRST-LAST", help="The passage to show; with --page, within it.")
@click.option("--page", type=int, metavar="N", help="The page, slide, sheet or chapter to show.")
@with_folders
def correct(query: str, source: str, lines: str | None, page: int | None, **options: Any) -> None:
    """Make SOURCE the first hit for QUERY and its rewordings, for good."""
    with sealed_library(options) as library:
        request = partial(library.correct, query, source, lines=lines, page=page)
        click.echo(catching_up_if_needed(library, request))


@click.command(epilog=examples("corrections ~/notes", 'corrections ~/notes --remove "late fee"'))
@click.option("--remove", metavar="QUERY", help="Remove the correction for this question.")
@as_json
@with_folders
def corrections(remove: str | None, as_json: bool, **options: Any) -> None:
    """List the corrections on these folders, or remove one."""
    with sealed_library(options) as library:
        library.catch_up(wait=0)
        if remove is not None:
            library.remove_correction(remove)
        listed = library.corrections()
    if as_json:
        entries = (asdict(correction).items() for correction in listed)
        print_json([{name: value for name, value in entry if value != ""} for entry in entries])
    else:
        click.echo("\n".join(map(str, listed)) or "There are no corrections on these folders.")


@click.command(epilog=examples("audit ~/notes --questions mine.jsonl --accept"))
@_questions
@click.option("--accept", is_flag=True, help="Hold later runs against this one.")
@with_folders
def audit(questions: str | None, accept: bool, **options: Any) -> int:
    """Replay the corrections; fail if a question has left the top 3, or a file is gone."""
    with sealed_library(options, inputs=[questions]) as library, progress_bar() as progress:
        report = library.audit(questions, accept=accept, progress=progress)
    click.echo(report)
    return 0 if report.passed else 1


@click.command(epilog=examples("compare now.toml new.toml ~/notes --questions mine.jsonl"))
@click.argument("first", metavar="A.toml")
@click.argument("second", metavar="B.toml")
@click.argument("folders", nargs=-1, metavar="FOLDER...")
@_questions
def compare(first: str, second: str, folders: tuple[str, ...], questions: str | None) -> None:
    """Measure two settings files on the same questions. The live index is left as it is."""
    from stackroom.library import Library
    from stackroom.seal import policy
    from stackroom.settings import Settings

    both = {
        f"{side}: {Path(file).name}": Settings.load(file, folders=folders or None)
        for side, file in (("A", first), ("B", second))
    }
    if len({settings.model_dump_json() for settings in both.values()}) == 1:
        cause = "a STACKROOM_* variable goes over a file"
        click.echo(f"warning: both sides have the same settings; {cause}", err=True)
    if not all(settings.no_seal for settings in both.values()):
        inputs = [Path(file) for file in (first, second, questions) if file]
        policy.seal(list(both.values()), (), inputs)
    with progress_bar() as progress:
        report = Library.compare(both, questions, progress=progress)
    click.echo(report)


@click.command(epilog=examples('why "late fee" billing/late.md ~/notes'))
@click.argument("query")
@click.argument("source")
@with_folders
def why(query: str, source: str, **options: Any) -> None:
    """Explain where SOURCE ranks for QUERY, or why it cannot be found."""
    from stackroom.request import SearchRequest

    with sealed_library(options) as library:
        SearchRequest.checked(query)  # a bad one fails before any indexing
        # It explains the index as it stands, so it embeds nothing, unless that starts empty.
        library.catch_up(wait=None if library.settings.backend == "memory" else 0)
        library.warm_up()
        click.echo(library.why(query, source))
