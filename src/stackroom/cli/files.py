"""The commands that search, read and index."""

from dataclasses import asdict
from typing import Any

import click

from stackroom.cli.display import print_json, print_results, print_rows, progress_bar
from stackroom.cli.options import as_json, open_to_source, sealed_library, with_folders
from stackroom.errors import PartError
from stackroom.printable import counted, visible

_SHOWN_PER_REASON = 5


@click.command(
    epilog='\b\nExamples:\n  stackroom search "late fee" ~/notes\n  stackroom search "" ~/notes --tag recipe'
)
@click.argument("query")
@click.option("--limit", default=5, metavar="N", help="How many hits, from 1 to 20.")
@click.option("--path", help="Only this folder, file or glob.")
@click.option("--tag", help="Only notes with this tag.")
@click.option("--since", metavar="DATE", help="Only files changed on or after this date.")
@click.option(
    "--wait",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Embed for up to this long first (15).",
)
@as_json
@with_folders
def search(
    query: str,
    limit: int,
    path: str | None,
    tag: str | None,
    since: str | None,
    wait: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Bring the index up to date, and search it."""
    with sealed_library(options) as library:
        request = library._request(
            query, limit, path, tag, since
        )  # a bad one fails before any indexing
        with progress_bar() as progress:
            library._engine.keeper.prepare_to_search(wait, progress)
        library._engine.warm_up()
        library._engine.warn_of_idle_patterns()
        results, question = library._engine.search(*request)
        if any("have vectors so far" in note for note in results.notes):
            results.notes.append("Run `stackroom index` on these folders to finish the vectors.")
        if as_json:
            print_json({"hits": [asdict(hit) for hit in results], "notes": results.notes})
        else:
            print_results(results, library._engine.folders.path, question.matched)


@click.command(
    epilog="\b\nExamples:\n  stackroom read billing/late.md ~/notes\n  stackroom read lease.pdf ~/notes --page 4"
)
@click.argument("source")
@click.option(
    "--offset", default=1, metavar="LINE", help="The first line, from 1; with --page, within it."
)
@click.option("--limit", type=int, metavar="LINES", help="How many lines.")
@click.option("--page", type=int, metavar="N", help="A page, slide, sheet or chapter.")
@click.option("--column", default=1, metavar="N", help="Start within a very long line.")
@with_folders
def read(
    source: str, offset: int, limit: int | None, page: int | None, column: int, **options: Any
) -> None:
    """Print a file's text, as an assistant would get it."""
    with open_to_source(options, source) as library:
        click.echo(library.read(source, offset, limit, page=page, column=column))


@click.command(epilog="\b\nExample:\n  stackroom index ~/notes ~/contracts")
@click.option("--full", is_flag=True, help="Read every file again. Stored vectors are reused.")
@with_folders
def index(full: bool, **options: Any) -> None:
    """Index the folders, and return when every vector is stored."""
    with sealed_library(options) as library, progress_bar() as progress:
        result = library.reindex(full, progress=progress)
        library._engine.warn_of_idle_patterns()
        held_up = dict(library._engine.keeper.problems)
    click.echo(result)
    if "text" in held_up:
        raise PartError("not every file could be read; run this again once that is mended")
    if held_up and result.embedded < result.chunks:
        raise PartError("not every vector could be stored; keyword search works meanwhile")


@click.command(epilog="\b\nExample:\n  stackroom status ~/notes --json")
@as_json
@with_folders
def status(as_json: bool, **options: Any) -> None:
    """Show what is indexed, and what was skipped and why."""
    with sealed_library(options) as library:
        from stackroom.seal.policy import current_level

        state, settings = library.status(), library.settings
        library._engine.warn_of_idle_patterns()
        facts = {
            "folders": list(map(str, settings.folders)),
            "index": str(library._engine.folder) if settings.backend != "memory" else "in memory",
            "embedder": settings.embedder_url or settings.embedder,
            "backend": settings.backend,
            "seal": (level := current_level()).name,
            "seal_detail": level.detail,
            "files": state.files,
            "chunks": state.chunks,
            "embedded": state.embedded,
        }
    if as_json:
        skipped = [{"source": source, "reason": reason} for source, reason in state.skipped.items()]
        print_json(facts | {"skipped": skipped, "notes": state.notes})
        return
    facts |= {"folders": ", ".join(map(str, settings.folders)), "skipped": len(state.skipped)}
    print_rows([(name, visible(str(value))) for name, value in facts.items()])
    by_reason: dict[str, list[str]] = {}
    for source, reason in state.skipped.items():
        by_reason.setdefault(reason.partition(" (")[0], []).append(source)
    for reason, sources in sorted(by_reason.items(), key=lambda group: len(group[1])):
        click.echo(f"\n{reason} ({len(sources):,})")
        click.echo("\n".join(f"  {source}" for source in sources[:_SHOWN_PER_REASON]))
        if rest := sources[_SHOWN_PER_REASON:]:
            click.echo(f"  and {counted(len(rest), 'other')}; --json lists them all")
    for note in state.notes:
        click.echo(f"Note: {note}")
