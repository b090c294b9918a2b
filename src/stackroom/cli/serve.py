"""The command that runs the MCP server."""

import gc
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import click

from stackroom.cli.options import examples, sealed_library, with_folders
from stackroom.errors import SettingsError
from stackroom.system import locations

_OWN_OPTIONS = (
    "index",
    "project",
    "poll",
    "read_only",
    "allow_corrections",
    "transport",
    "host",
    "port",
    "allow_host",
)

transport = click.option(
    "--transport",
    type=click.Choice(["stdio", "http", "sse"]),
    default="stdio",
    help="http and sse both serve /mcp and /sse.",
)
host = click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address for http and sse."
)
port = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="The port for http and sse (8000).",
)


@click.command(epilog=examples("serve ~/notes", "serve ~/notes --transport http --port 8765"))
@click.option(
    "--index",
    type=click.Choice(["watch", "boot", "manual"]),
    default="watch",
    help="Follow every change (the default), catch up once, or index only on vectordb_reindex.",
)
@click.option(
    "--project",
    metavar="FOLDER",
    help="Also serve this folder, unless it is your home or above it.",
)
@click.option("--poll", is_flag=True, help="Look for changes by polling, as a network drive needs.")
@click.option("--read-only", is_flag=True, help="Leave out vectordb_reindex.")
@click.option(
    "--allow-corrections", is_flag=True, help="Add vectordb_correct, which a document could abuse."
)
@transport
@host
@port
@click.option(
    "--allow-host",
    multiple=True,
    metavar="NAME",
    help="Another name by which clients reach it.",
)
@with_folders
def serve(
    index: Literal["watch", "boot", "manual"],
    project: str | None,
    read_only: bool,
    allow_corrections: bool,
    transport: str,
    host: str,
    port: int,
    allow_host: tuple[str, ...],
    **options: Any,
) -> None:
    """Serve the folders to an MCP client."""
    if read_only and allow_corrections:
        raise click.UsageError(
            "--read-only and --allow-corrections contradict each other; drop one"
        )
    if project is not None:
        options["folders"] = _with_project(options["folders"], project)
    run_over_http = None if transport == "stdio" else _over_http(host, port, allow_host)
    # Importing makes many objects that all stay, so looking for garbage among them wastes time.
    gc.disable()
    with sealed_library(options) as library:
        from stackroom.server.tools import create_server

        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()

        # On Windows, a native library that loads while stdin is being read can hang.
        if sys.platform == "win32":
            library.warm_up()
        # A request gets the interpreter from background work this soon.
        sys.setswitchinterval(0.001)
        server = create_server(library, read_only=read_only, allow_corrections=allow_corrections)
        library.start(index)
        if run_over_http:
            run_over_http(server)
        else:
            server.run()


def settings_among(options: dict[str, Any]) -> dict[str, Any]:
    """Those of `serve`'s options that every other command takes too."""
    return {name: value for name, value in options.items() if name not in _OWN_OPTIONS}


def _with_project(folders: tuple[str, ...], project: str) -> tuple[str, ...]:
    """With no project open, a client gives the home folder, the root or its bare placeholder."""
    path = Path(project).expanduser().resolve()
    is_too_wide = Path.home().resolve().is_relative_to(path) or path == path.parent
    if project and path.is_dir() and not is_too_wide:
        return (*folders, str(path))
    if not folders:
        raise SettingsError(f"{project!r} is no project's folder; open one, and start this again")
    return folders


def _over_http(host: str, port: int, names: tuple[str, ...]) -> Callable[[Any], None]:
    """Opens the port and gets the token now, before the seal. Returns the function that serves."""
    from stackroom.server import listening

    token, listener = listening.token(), listening.listen(host, port)
    hosts = [*names, socket.gethostname() if host in ("0.0.0.0", "::") else host]
    address = listening.address(host, listener.getsockname()[1])

    def run(server: Any) -> None:
        from stackroom.server.http import serve_http

        where = f"STACKROOM_TOKEN, or else in {locations.config() / 'token'}"
        click.echo(
            f"Serving {address}/mcp and {address}/sse. The bearer token is in {where}.", err=True
        )
        serve_http(server, listener, token, hosts)

    return run
