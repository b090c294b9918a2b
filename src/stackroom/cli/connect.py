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


@click.command(
    epilog="\b\nExamples:\n  stackroom config cursor ~/notes --write\n  stackroom config vscode --transport http"
)
@click.argument(
    "client", type=click.Choice(["claude-desktop", "claude-code", "cursor", "vscode", "codex"])
)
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
    if transport == "stdio":
        entry = ({"type": "stdio"} if client in ("vscode", "claude-code") else {}) | server_entry(
            options
        )
    else:
        entry = _http_entry(client, transport, host, port)
    if client == "codex":  # its defaults vary by release
        entry |= {"startup_timeout_sec": 30, "tool_timeout_sec": 60}
    if not write:
        click.echo(clients.render(client, name, entry), nl=False)
        return
    file = file or clients.usual_file(client)
    try:
        backup = clients.merge(client, name, entry, file)
    except (ValueError, OSError) as error:
        click.echo(clients.render(client, name, entry), nl=False)
        raise StackroomError(
            f"{file} cannot be changed without loss ({error}), so it is as it was. Paste in the entry above"
        ) from error
    click.echo(
        f"The entry is in {file}. Restart the client.{f' The file as it was: {backup}' if backup else ''}"
    )


def _http_entry(client: str, transport: str, host: str, port: int) -> dict[str, Any]:
    from stackroom.server import listening

    if client == "claude-desktop" or (client, transport) == ("codex", "sse"):
        raise SettingsError(f"{client} cannot be set up for {transport}; leave out --transport")
    address = listening.address({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)
    kind = {"type": transport} if client in ("vscode", "claude-code") else {}
    headers = {
        "http_headers" if client == "codex" else "headers": {
            "Authorization": f"Bearer {listening.token()}"
        }
    }
    return {**kind, "url": f"{address}/{'sse' if transport == 'sse' else 'mcp'}", **headers}


@click.command(epilog="\b\nExample:\n  stackroom doctor ~/notes")
@with_folders
def doctor(**options: Any) -> int:
    """Check every part, and a real server; say how to mend each fault."""
    from stackroom.cli.checks import checks

    rows = list(checks(options))
    print_rows(rows)
    return int(any(verdict == "FAIL" for verdict, *_ in rows))
