"""The options that every command on an index shares, and the library that they open."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from stackroom.errors import NotIndexedError

_Reply = TypeVar("_Reply")
if TYPE_CHECKING:
    from stackroom.library import Library
    from stackroom.seal.errands import Errand
    from stackroom.settings import Settings

_Command = TypeVar("_Command", bound=Callable[..., Any])


def _value(flag: str, metavar: str, help: str, **more: Any) -> Callable[[Any], Any]:
    return click.option(flag, metavar=metavar, help=help, **more)


def _switch(flag: str, help: str) -> Callable[[Any], Any]:
    return click.option(flag, is_flag=True, help=help)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_SHARED = (
    _value("--config", "FILE", "A settings file, in place of the usual one.", type=click.Path()),
    _value("--include", "PATTERN", "Index this whatever the ignore files say.", multiple=True),
    _value("--exclude", "PATTERN", "Never index this.", multiple=True),
    _value("--embedder", "NAME", "A hub id, a folder, `hashing`, or a server's model."),
    _value("--embedder-url", "URL", "An OpenAI-compatible server to embed with."),
    _value("--reranker", "NAME", "A cross-encoder's hub id or folder; by default `none`."),
    _value("--reranker-url", "URL", "A server with /v1/rerank."),
    _value("--backend", "NAME", "embedded (the default), memory, chroma or qdrant."),
    _value("--backend-url", "URL", "Without it, a server is started for chroma or qdrant."),
    _value("--collection", "NAME", "On that server."),
    _value("--chunker", "NAME", "structure (the default) or window."),
    _value("--tokenizer", "NAME", "For window: model (the default), characters or server."),
    _value("--fusion", "NAME", "sum (the default) or rrf."),
    _value("--min-similarity", "COSINE", "Drop hits below this.", type=float),
    _value(
        "--search-embed-seconds",
        "SECONDS",
        "How long a search may embed passages that lack a vector (1).",
        type=float,
    ),
    _value("--dimensions", "N", "Of the hashing embedder's vectors.", type=int),
    _value("--threads", "N", "For the model; by default, every core.", type=int),
    _value("--description", "TEXT", "Tells the assistant what the folders hold."),
    _value("--scope", "NAME", "See only this scope of the settings."),
    _value("--team", "NAME", "Also see this team's files.", multiple=True),
    _switch("--allow-remote", "Allow an endpoint that is not on this machine."),
    _switch("--require-seal", "Refuse to run unless the kernel enforces the seal."),
    _switch("--no-seal", "Run unsealed."),
    _switch("--log-queries", "Write query text to the audit log."),
    _switch("--offline", "Never download a model."),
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


def catching_up_if_needed(library: Library, request: Callable[[], _Reply]) -> _Reply:
    """For a request about one source. If that is not in the index, it may be new."""
    try:
        return request()
    except NotIndexedError:
        library.catch_up(wait=0)
        return request()
