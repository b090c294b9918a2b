"""The commands that connect a client, and find out why that does not work."""

import re
from pathlib import Path
from typing import Any

import click

from stackroom.cli import serve
from stackroom.cli.display import print_rows
from stackroom.cli.launch import server_entry
from stackroom.cli.options import with_folders
from stackroom.errors import SettingsError, StackroomError

_CLIENTS = ("claude-desktop", "claude-code", "cursor", "vscode", "codex")
_CLIENTS_THAT_NEED_A_TYPE = ("vscode", "claude-code")
_CODEX_TIMEOUTS = {"startup_timeout_sec": 30, "tool_timeout_sec": 60}  # its defaults vary
_LOOPBACK_FOR_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@click.command(
    epilog="\b\nExamples:\n"
    "  stackroom config cursor ~/notes --write\n"
    "  stackroom config vscode --transport http"
)
@click.argument("client", type=click.Choice(_CLIENTS))
@click.option("--write", is_flag=True, help="Merge it into the client's file, keeping a backup.")
@click.option(
    "--file", type=click.Path(path_type=Path), help="With --write: in place of the user's own file."
)
@click.option(
    "--name", default="stackroom", show_default=True, help="What the client calls the server."
)
@serve.transport
@serve.host
@serve.port
@with_folders
def config(
    client: str,
    write: bool,
    file: Path | None,
    name: str,
    transport: str,
    host: str,
    port: int,
    **options: Any,
) -> None:
    """Print the entry that connects a client."""
    from stackroom.cli import clients

    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise SettingsError("--name may have only letters, digits, - and _")
    if file and not write:
        raise SettingsError("--file is where --write writes; add that")

    entry: dict[str, Any] = {}
    if client in _CLIENTS_THAT_NEED_A_TYPE:
        entry["type"] = transport
    if transport == "stdio":
        entry |= server_entry(options)
    else:
        entry |= _http_entry(client, transport, host, port)
    if client == "codex":
        entry |= _CODEX_TIMEOUTS

    if write:
        _write_entry(client, name, entry, file or clients.usual_file(client))
    else:
        click.echo(clients.render(client, name, entry), nl=False)


def _http_entry(client: str, transport: str, host: str, port: int) -> dict[str, Any]:
    """The URL and the token by which a client reaches a server that is already running."""
    from stackroom.server import listening

    if client == "claude-desktop" or (client == "codex" and transport == "sse"):
        raise SettingsError(f"{client} cannot be set up for {transport}; leave out --transport")
    address = listening.address(_LOOPBACK_FOR_ANY_ADDRESS.get(host, host), port)
    route = "sse" if transport == "sse" else "mcp"
    headers_key = "http_headers" if client == "codex" else "headers"
    headers = {"Authorization": f"Bearer {listening.token()}"}
    return {"url": f"{address}/{route}", headers_key: headers}


def _write_entry(client: str, name: str, entry: dict[str, Any], file: Path) -> None:
    """Merges the entry into the client's file or, if that is unsafe, prints it to be pasted."""
    from stackroom.cli import clients

    try:
        backup = clients.merge(client, name, entry, file)
    except (ValueError, OSError) as error:
        click.echo(clients.render(client, name, entry), nl=False)
        raise StackroomError(
            f"{file} cannot be changed without loss ({error}), so it is as it was. "
            "Paste in the entry above"
        ) from error
    message = f"The entry is in {file}. Restart the client."
    if backup:
        message += f" The file as it was: {backup}"
    click.echo(message)


@click.command(epilog="\b\nExample:\n  stackroom doctor ~/notes")
@with_folders
def doctor(**options: Any) -> int:
    """Check every part, and a real server; say how to mend each fault."""
    from stackroom.cli.checks import checks

    results = list(checks(options))
    print_rows([(check.verdict, check.name, check.finding) for check in results])
    has_failed = any(check.verdict == "FAIL" for check in results)
    return 1 if has_failed else 0
