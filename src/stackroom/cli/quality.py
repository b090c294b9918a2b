"""The commands that correct, measure and explain the ranking."""

from pathlib import Path
from typing import Any

import click

from stackroom.cli.display import print_json, progress_bar
from stackroom.cli.options import as_json, open_to_source, sealed_library, with_folders
from stackroom.errors import RequestError
from stackroom.printable import one_line

_questions = click.option(
    "--questions", metavar="FILE", help='JSON lines like {"query": ..., "relevant": [SOURCE]}.'
)


@click.command(
    epilog='\b\nExample:\n  stackroom correct "what do I owe if I pay late" billing/late.md ~/notes'
)
@click.argument("query")
@click.argument("source")
@with_folders
def correct(query: str, source: str, **options: Any) -> None:
    """Make SOURCE the first hit for QUERY and its rewordings, for good."""
    with open_to_source(options, source) as library:
        click.echo(library.correct(query, source))


@click.command(
    epilog='\b\nExamples:\n  stackroom corrections ~/notes\n  stackroom corrections ~/notes --remove "late fee"'
)
@click.option("--remove", metavar="QUERY", help="Remove the correction for this question.")
@as_json
@with_folders
def corrections(remove: str | None, as_json: bool, **options: Any) -> None:
    """List the corrections on these folders, or remove one."""
    with sealed_library(options) as library:
        (engine := library._engine).keeper.sweep()[1].result()
        if remove is not None and not engine.corrections.remove(engine.stores.get(), remove):
            raise RequestError(
                f"there is no correction for {one_line(remove)!r}; without --remove, they are listed"
            )
        rules = engine.corrections.current(engine.stores.get())
    if as_json:
        print_json(
            [
                {"query": rule.question, "source": rule.source, "gone": not rule.file}
                for rule in rules
            ]
        )
    else:
        rows = (
            f"{one_line(rule.question)!r} -> {rule.source}{'' if rule.file else ' (gone)'}"
            for rule in rules
        )
        click.echo("\n".join(rows) or "There are no corrections on these folders.")


@click.command(epilog="\b\nExample:\n  stackroom audit ~/notes --questions mine.jsonl --accept")
@_questions
@click.option("--accept", is_flag=True, help="Hold later runs against this one.")
@with_folders
def audit(questions: str | None, accept: bool, **options: Any) -> int:
    """Replay the corrections; fail if a question has fallen out of the top 3, or a file is gone."""
    with sealed_library(options, inputs=[questions]) as library:
        from stackroom.evaluation.audit import audit as replay
        from stackroom.evaluation.measures import read_questions

        extra = read_questions(questions)
        with progress_bar() as progress:
            library._engine.finish_indexing(progress)
        lines, passed = replay(library._engine, extra, accept)
    click.echo("\n".join(lines))
    return 0 if passed else 1


@click.command(
    epilog="\b\nExample:\n  stackroom compare now.toml new.toml ~/notes --questions mine.jsonl"
)
@click.argument("first", metavar="A.toml")
@click.argument("second", metavar="B.toml")
@click.argument("folders", nargs=-1, metavar="FOLDER...")
@_questions
def compare(first: str, second: str, folders: tuple[str, ...], questions: str | None) -> None:
    """Measure two settings files on the same questions. The live index is left as it is."""
    from stackroom.seal import policy
    from stackroom.settings import Settings

    both = {
        f"{name}: {Path(file).name}": Settings.load(file, folders=folders or None)
        for name, file in (("A", first), ("B", second))
    }
    if len({settings.model_dump_json() for settings in both.values()}) == 1:
        click.echo(
            "warning: both sides have the same settings; a STACKROOM_* variable goes over a file",
            err=True,
        )
    if not all(settings.no_seal for settings in both.values()):
        policy.seal(
            list(both.values()), (), [Path(file) for file in (first, second, questions) if file]
        )
    from stackroom.evaluation.compare import compare as measure
    from stackroom.evaluation.measures import read_questions

    with progress_bar() as progress:
        lines = measure(both, read_questions(questions), progress)
    click.echo("\n".join(lines))


@click.command(epilog='\b\nExample:\n  stackroom why "late fee" billing/late.md ~/notes')
@click.argument("query")
@click.argument("source")
@with_folders
def why(query: str, source: str, **options: Any) -> None:
    """Explain where SOURCE ranks for QUERY, or why it cannot be found."""
    with sealed_library(options) as library:
        from stackroom.evaluation.why import why as explain

        query = library._request(query, 1, None, None, None)[0]
        # It explains the index as it stands, so it embeds nothing; but an index in memory starts with no vectors.
        library._engine.keeper.prepare_to_search(
            0 if library._engine.meaning.on_disk else None, lambda *_: None
        )
        library._engine.warm_up()
        click.echo("\n".join(explain(library._engine, query, source)))
