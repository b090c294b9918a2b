"""The command that runs the MCP server."""

import sys
from typing import Any

import click

from stackroom.cli.options import open_library, with_folders


@click.command(epilog="\b\nExample:\n  stackroom serve ~/notes --description 'my work notes'")
@click.option(
    "--index",
    "mode",
    type=click.Choice(["watch", "boot", "manual"]),
    default="watch",
    help="Follow every change (the default), catch up once, or index only on vectordb_reindex.",
)
@click.option("--poll", is_flag=True, help="Look for changes by polling, as a network drive needs.")
@with_folders
def serve(mode: str, **options: Any) -> None:
    """Serve the folders to an MCP client."""
    with open_library(options) as library:
        from stackroom.server.tools import create_server

        sys.setswitchinterval(0.001)  # a request gets the interpreter from background work this soon
        server = create_server(library)
        library._start_soon(mode)
        server.run()
