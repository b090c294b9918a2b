"""The commands that search, read and index."""

from dataclasses import asdict
from functools import partial
from typing import Any

import click

from stackroom.cli.display import print_json, print_results, print_rows, progress_bar
from stackroom.cli.options import (
    as_json,
    catching_up_if_needed,
    examples,
    sealed_library,
    with_folders,
)
from stackroom.errors import PartError
from stackroom.printable import counted, visible

_SHOWN_PER_REASON = 5


@click.command(epilog=examples('search "late fee" ~/notes', 'search "" ~/notes --tag recipe'))
@click.argument("query")
@click.option("--also", multiple=True, metavar="WORDING", help="Another wording; up to three.")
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
    also: tuple[str, ...],
    limit: int,
    path: str | None,
    tag: str | None,
    since: str | None,
    wait: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Bring the index up to date, and search it."""
    from stackroom.request import SearchRequest

    with sealed_library(options) as library:
        # A bad request fails before any indexing.
        SearchRequest.checked(query, limit, path, tag, since, also)
        with progress_bar() as progress:
            status = library.catch_up(wait, progress=progress)
        library.warm_up()
        results = library.search(query, limit, path=path, tag=tag, since=since, also=also)
        if status.embedded < status.chunks and not status.vector_fault:
            results.notes.append("Run `stackroom index` on these folders to finish the vectors.")
        if as_json:
            print_json({"hits": [asdict(hit) for hit in results], "notes": results.notes})
        else:
            print_results(results, library, query)


@click.command(epilog=examples("read billing/late.md ~/notes", "read lease.pdf ~/notes --page 4"))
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
    with sealed_library(options) as library:
        request = partial(library.read, source, offset, limit, page=page, column=column)
        click.echo(catching_up_if_needed(library, request))


@click.command(epilog=examples("index ~/notes ~/contracts"))
@click.option("--full", is_flag=True, help="Read every file again. Stored vectors are reused.")
@with_folders
def index(full: bool, **options: Any) -> None:
    """Index the folders, and return when every vector is stored."""
    with sealed_library(options) as library, progress_bar() as progress:
        result = library.reindex(full, progress=progress)
    click.echo(result)
    if result.text_fault:
        raise PartError("not every file could be read; run this again once that is mended")
    if result.vector_fault and result.embedded < result.chunks:
        raise PartError("not every vector could be stored; keyword search works meanwhile")


@click.command(epilog=examples("status ~/notes --json"))
@as_json
@with_folders
def status(as_json: bool, **options: Any) -> None:
    """Show what is indexed, and what was skipped and why."""
    from stackroom.models.model_cache import embedder_name
    from stackroom.seal.policy import current_level

    with sealed_library(options) as library:
        state, settings = library.status(), library.settings
    folders = list(map(str, settings.folders))
    seal = current_level()
    facts = {
        "folders": folders,
        "index": state.location or "in memory",
        "embedder": embedder_name(settings),
        "backend": settings.backend,
        "seal": seal.name,
        "seal_detail": seal.detail,
        "files": state.files,
        "chunks": state.chunks,
        "embedded": state.embedded,
    }
    if as_json:
        skipped = [{"source": source, "reason": reason} for source, reason in state.skipped.items()]
        print_json(facts | {"skipped": skipped, "notes": state.notes})
        return
    facts |= {"folders": ", ".join(folders), "skipped": len(state.skipped)}
    print_rows([(name, visible(str(value))) for name, value in facts.items()])
    _print_skipped(state.skipped)
    for note in state.notes:
        click.echo(f"Note: {note}")


def _print_skipped(skipped: dict[str, str]) -> None:
    """By reason, the rarest first. A parser's own words, which are in brackets, are left out."""
    by_reason: dict[str, list[str]] = {}
    for source, reason in skipped.items():
        by_reason.setdefault(reason.partition(" (")[0], []).append(source)
    for reason, sources in sorted(by_reason.items(), key=lambda group: len(group[1])):
        click.echo(f"\n{reason} ({len(sources):,})")
        for source in sources[:_SHOWN_PER_REASON]:
            click.echo(f"  {source}")
        if len(sources) > _SHOWN_PER_REASON:
            others = counted(len(sources) - _SHOWN_PER_REASON, "other")
            click.echo(f"  and {others}; --json lists them all")
