"""The command that runs the MCP server."""

import gc
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import reload
from importlib.util import find_spec, module_from_spec
from typing import Any

import click

from stackroom import locations
from stackroom.cli.options import sealed_library, with_folders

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


@click.command(
    epilog="\b\nExamples:\n  stackroom serve ~/notes\n  stackroom serve ~/notes --transport http --port 8765"
)
@click.option(
    "--index",
    "mode",
    type=click.Choice(["watch", "boot", "manual"]),
    default="watch",
    help="Follow every change (the default), catch up once, or index only on vectordb_reindex.",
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
    "names",
    multiple=True,
    metavar="NAME",
    help="Another name by which clients reach it.",
)
@with_folders
def serve(
    mode: str,
    read_only: bool,
    allow_corrections: bool,
    transport: str,
    host: str,
    port: int,
    names: tuple[str, ...],
    **options: Any,
) -> None:
    """Serve the folders to an MCP client."""
    if read_only and allow_corrections:
        raise click.UsageError(
            "--read-only and --allow-corrections contradict each other; drop one"
        )
    run = _over_http(host, port, names) if transport != "stdio" else lambda server: server.run()
    gc.disable()  # the start makes many objects and no garbage
    with sealed_library(options) as library:
        if (
            sys.platform == "win32"
        ):  # there, a native library that loads while stdin is being read can hang
            library._engine.warm_up()
        sys.setswitchinterval(
            0.001
        )  # a request gets the interpreter from background work this soon
        with _quick_imports():
            from stackroom.server.tools import create_server

            server = create_server(
                library, read_only=read_only, allow_corrections=allow_corrections
            )
        gc.freeze()
        gc.enable()
        library._start_soon(mode)
        run(server)


@contextmanager
def _quick_imports() -> Iterator[None]:
    """Loading the SDK is most of a handshake. This spares it its client, unused models and a log handler from rich."""
    from pydantic import BaseModel

    if "mcp" not in sys.modules and (spec := find_spec("mcp")):
        package = sys.modules["mcp"] = module_from_spec(spec)

        def load_in_full(name: str) -> object:
            del package.__getattr__
            return getattr(reload(package), name)

        package.__getattr__ = load_in_full  # type: ignore[method-assign]
    BaseModel.model_config["defer_build"] = True
    sys.modules.setdefault("rich.console", None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        del BaseModel.model_config["defer_build"], sys.modules["rich.console"]


def _over_http(host: str, port: int, names: tuple[str, ...]) -> Callable[[Any], None]:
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
