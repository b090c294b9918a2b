"""The options that every command on an index shares, and the library that they open."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from stackroom.errors import NotIndexedError

if TYPE_CHECKING:
    from stackroom.library import Library
    from stackroom.seal.porter import Errand
    from stackroom.settings import Settings

_Command = TypeVar("_Command", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_SHARED = (
    click.option(
        "--config",
        type=click.Path(),
        metavar="FILE",
        help="A settings file, in place of the usual one.",
    ),
    click.option(
        "--include",
        multiple=True,
        metavar="PATTERN",
        help="Index this whatever the ignore files say.",
    ),
    click.option("--exclude", multiple=True, metavar="PATTERN", help="Never index this."),
    click.option(
        "--embedder", metavar="NAME", help="A hub id, a folder, `hashing`, or a server's model."
    ),
    click.option(
        "--embedder-url", metavar="URL", help="An OpenAI-compatible server to embed with."
    ),
    click.option(
        "--reranker", metavar="NAME", help="A cross-encoder's hub id or folder; by default `none`."
    ),
    click.option("--reranker-url", metavar="URL", help="A server with /v1/rerank."),
    click.option(
        "--backend", metavar="NAME", help="embedded (the default), memory, chroma or qdrant."
    ),
    click.option(
        "--backend-url", metavar="URL", help="Without it, a server is started for chroma or qdrant."
    ),
    click.option("--collection", metavar="NAME", help="On that server."),
    click.option("--chunker", metavar="NAME", help="structure (the default) or window."),
    click.option(
        "--tokenizer", metavar="NAME", help="For window: model (the default), characters or server."
    ),
    click.option("--fusion", metavar="NAME", help="sum (the default) or rrf."),
    click.option("--min-similarity", type=float, metavar="COSINE", help="Drop hits below this."),
    click.option(
        "--search-embed-seconds",
        type=float,
        metavar="SECONDS",
        help="How long a search may embed passages that lack a vector (1).",
    ),
    click.option("--dimensions", type=int, metavar="N", help="Of the hashing embedder's vectors."),
    click.option("--threads", type=int, metavar="N", help="For the model; by default, every core."),
    click.option(
        "--description", metavar="TEXT", help="Tells the assistant what the folders hold."
    ),
    click.option("--scope", metavar="NAME", help="See only this scope of the settings."),
    click.option("--team", multiple=True, metavar="NAME", help="Also see this team's files."),
    click.option(
        "--allow-remote", is_flag=True, help="Allow an endpoint that is not on this machine."
    ),
    click.option(
        "--require-seal", is_flag=True, help="Refuse to run unless the kernel enforces the seal."
    ),
    click.option("--no-seal", is_flag=True, help="Run unsealed."),
    click.option("--log-queries", is_flag=True, help="Write query text to the audit log."),
    click.option("--offline", is_flag=True, help="Never download a model."),
)


def examples(*commands: str) -> str:
    """The end of a command's help. Its first line tells click not to wrap the others."""
    title = "Example:" if len(commands) == 1 else "Examples:"
    return "\n".join(["\b", title, *(f"  stackroom {command}" for command in commands)])


def with_settings(command: _Command) -> _Command:
    for option in reversed(_SHARED):
        command = option(command)
    return command


def with_folders(command: _Command) -> _Command:
    path = click.Path(readable=False)
    folders = click.argument("folders", nargs=-1, type=path, metavar="FOLDER...")
    return folders(with_settings(command))


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that were typed. One that was left out must not override the variable or the file."""
    return {name: value for name, value in options.items() if not _is_left_out(value)}


def _is_left_out(value: object) -> bool:
    return value is None or value is False or value == ()


def load_settings(options: dict[str, Any]) -> Settings:
    from stackroom.settings import Settings

    return Settings.load(**given(options))


@contextmanager
def sealed_library(
    options: dict[str, Any], *errands: Errand, inputs: Sequence[str | None] = ()
) -> Iterator[Library]:
    """Seals the process, and opens the library. `inputs` are other files that the command reads."""
    from stackroom.library import Library
    from stackroom.seal import policy
    from stackroom.settings import settings_file

    settings = load_settings(options)
    if not settings.no_seal:
        files = [settings_file(options["config"]), *map(Path, filter(None, inputs))]
        policy.seal([settings], errands, files)
    try:
        with Library(settings) as library:
            yield library
    finally:
        policy.remove_temporary_folder()


def catching_up_if_needed(library: Library, request: Callable[[], str]) -> str:
    """For a request about one source. If that is not in the index, it may be new."""
    try:
        return request()
    except NotIndexedError:
        library.catch_up(wait=0)
        return request()
