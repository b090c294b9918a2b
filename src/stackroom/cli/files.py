"""The commands that search, read and index."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from stackroom.cli.display import print_json, print_results, print_rows, print_tree, progress_bar
from stackroom.cli.options import (
    as_json,
    catching_up_if_needed,
    examples,
    load_settings,
    sealed_library,
    with_folders,
)
from stackroom.errors import PartError, RequestError
from stackroom.printable import counted, visible
from stackroom.request import FILTER_OPTIONS, Filters, SearchRequest

_SHOWN_PER_REASON = 5


def _with_filters(command: Callable[..., None]) -> Callable[..., None]:
    for name, option in reversed(FILTER_OPTIONS.items()):
        flag = f"--{name.replace('_', '-')}"
        command = click.option(flag, metavar=option.metavar, help=option.for_people)(command)
    return command


@click.command(epilog=examples('search "late fee" ~/notes', 'search "" ~/notes --tag recipe'))
@click.argument("query")
@click.option("--also", multiple=True, metavar="WORDING", help="Another wording; up to three.")
@click.option("--exact", is_flag=True, help="Show every line that holds this very text.")
@click.option("--limit", default=5, metavar="N", help="How many hits: 20 at most, or 200 unranked.")
@click.option("--offset", default=0, metavar="N", help="How many hits to skip.")
@_with_filters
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
    exact: bool,
    limit: int,
    offset: int,
    wait: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Bring the index up to date, and search it."""
    filters = {name: options.pop(name) for name in FILTER_OPTIONS}
    with sealed_library(options) as library:
        # A bad request fails before any indexing.
        request = SearchRequest.checked(
            query, limit, Filters.checked(**filters), also, offset, exact
        )
        with progress_bar() as progress:
            status = library.catch_up(wait if request.is_ranked else 0, progress=progress)
        if request.is_ranked:
            library.warm_up()
        results = library.search(query, limit, also=also, exact=exact, offset=offset, **filters)
        if request.is_ranked and status.embedded < status.chunks and not status.vector_fault:
            results.notes.append("Run `stackroom index` on these folders to finish the vectors.")
        if as_json:
            paging = {"total": results.total, "next_offset": results.next_offset}
            hits = {"hits": [asdict(hit) for hit in results], "notes": results.notes}
            print_json(hits if request.is_ranked else hits | paging)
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
@click.option("--image", is_flag=True, help="Write a PDF's page or a picture out as a JPEG.")
@click.option("--outline", is_flag=True, help="List its headings, definitions and tables.")
@click.option("--sql", default="", metavar="SELECT", help="Query its tables: t, t2, and so on.")
@click.option("--compare", default="", metavar="SOURCE", help="Show how it differs from that one.")
@click.option("--thread", is_flag=True, help="Show a mail's whole conversation.")
@with_folders
def read(
    source: str,
    offset: int,
    limit: int | None,
    page: int | None,
    column: int,
    image: bool,
    outline: bool,
    sql: str,
    compare: str,
    thread: bool,
    **options: Any,
) -> None:
    """Print a file's text, as an assistant would get it. SOURCE#HEADING gives one section."""
    if image and sys.stdout.isatty():
        raise RequestError("an image cannot be printed; send it to a file, as with > page.jpg")
    with sealed_library(options) as library:
        if image:
            seen = catching_up_if_needed(
                library, lambda: library.read(source, page=page, image=True)
            )
            click.echo(seen.caption, err=True)
            click.echo(seen.data, nl=False)
            return
        # An overview, a folder's tables and a thread need the whole index.
        if not Path(source).suffix or sql or thread:
            library.catch_up(wait=0)
        request = partial(
            library.read,
            source,
            offset,
            limit,
            page=page,
            column=column,
            outline=outline,
            sql=sql,
            compare=compare,
            thread=thread,
        )
        click.echo(catching_up_if_needed(library, request))


@click.command("list", epilog=examples("list ~/notes", "list daily ~/notes --depth 1"))
@click.option("--depth", default=2, type=click.IntRange(1), metavar="N", help="Levels to show (2).")
@click.option(
    "--limit", default=20, type=click.IntRange(1), metavar="N", help="For each folder (20)."
)
@as_json
@with_folders
def list_folder(depth: int, limit: int, as_json: bool, **options: Any) -> None:
    """Show what the folders hold, as a tree. A PATH within them may come first."""
    path, options["folders"] = _path_and_folders(options["folders"])
    with sealed_library(options) as library:
        with progress_bar() as progress:
            library.catch_up(wait=0, progress=progress)
        overview = library.overview(path)
        if as_json:
            print_json(asdict(overview))
        else:
            print_tree(overview, library, depth, limit)


def _path_and_folders(given: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """The first is a path within the others if they hold it, or if it is no folder on the disk."""
    if not given:
        return "/", ()
    first, others = given[0], given[1:]
    real = Path(first).expanduser().resolve()
    is_within = any(
        real.is_relative_to(Path(folder).resolve())
        or (not Path(first).is_absolute() and ".." not in first and Path(folder, first).exists())
        for folder in others
    )
    if first == "/" or is_within or not real.is_dir():
        return first, others
    return "/", given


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


@click.command(epilog=examples("status", "status ~/notes --json"))
@as_json
@with_folders
def status(as_json: bool, **options: Any) -> int:
    """Show what is indexed, and what was skipped and why.

    With no folder, show this for each client that is set up.
    """
    if not load_settings(options).folders:
        from stackroom.cli.clients.status import print_status_of_clients

        return print_status_of_clients(options, as_json)
    _print_status(options, as_json)
    return 0


def _print_status(options: dict[str, Any], as_json: bool) -> None:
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
        print_json(facts | {"disk": state.disk, "skipped": skipped, "notes": state.notes})
        return
    parts = (f"{part.replace('_', ' ')} {size / 1e6:,.1f} MB" for part, size in state.disk.items())
    facts |= {"folders": ", ".join(folders), "skipped": len(state.skipped)}
    facts["disk"] = ", ".join(parts) or "none"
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
