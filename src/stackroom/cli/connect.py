"""The commands that connect a client, and find out why that does not work."""

import os
import re
from pathlib import Path
from typing import Any

import click

from stackroom.cli import serve
from stackroom.cli.clients import places
from stackroom.cli.clients.launch import server_entry
from stackroom.cli.display import print_rows
from stackroom.cli.options import examples, given, load_settings, with_folders
from stackroom.errors import SettingsError, StackroomError
from stackroom.printable import visible
from stackroom.system import locations

_CLIENTS_THAT_NEED_A_TYPE = ("vscode", "claude-code")
_FURTHER_SETTINGS: dict[str, dict[str, Any]] = {
    "codex": {"startup_timeout_sec": 30, "tool_timeout_sec": 60},  # its defaults vary
    "claude-code": {"alwaysLoad": True},  # or it hides the tools until the model looks for them
}
# Two clients fill this in, and the others start a server in the project's folder.
_OPEN_PROJECT = {
    "cursor": "${workspaceFolder}",
    "vscode": "${workspaceFolder}",
    "claude-code": ".",
    "codex": ".",
}
_LOOPBACK_FOR_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@click.command(
    epilog=examples(
        "config cursor ~/notes --write",
        "config cursor ~/contracts --add",
        "config vscode --project --write",
        "config vscode --transport http",
    )
)
@click.argument("client", type=click.Choice(places.CLIENTS))
@click.option("--write", is_flag=True, help="Put it into the client's file, keeping a backup.")
@click.option("--add", is_flag=True, help="Add these folders and options to the client's entry.")
@click.option("--project", is_flag=True, help="Serve whichever project the client has open.")
@click.option(
    "--file", type=click.Path(path_type=Path), help="The file to write, in place of the usual one."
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
    add: bool,
    project: bool,
    file: Path | None,
    name: str,
    transport: str,
    host: str,
    port: int,
    **options: Any,
) -> None:
    """Print or write the entry that connects a client."""
    from stackroom.cli.clients import files, updating

    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise SettingsError("--name may have only letters, digits, - and _")
    if file and not (write or add):
        raise SettingsError("--file is where --write writes; add that")
    if project and client not in _OPEN_PROJECT:
        raise SettingsError(f"{client} has no open project; name the folders")
    if (add or project) and transport != "stdio":
        raise SettingsError("an HTTP server has its own folders; give them to `stackroom serve`")
    if given(options) and transport != "stdio":
        click.echo(
            "Warning: an HTTP entry holds no folder, scope or other setting; "
            "give those to `stackroom serve`.",
            err=True,
        )

    file_in_use = file or places.file_in_use(client)
    earlier = updating.stored_entry(client, name, file_in_use) if write or add else None
    if add and earlier:
        options = earlier.with_added(options)
    if project:
        options["project"] = _OPEN_PROJECT[client]

    entry: dict[str, Any] = {}
    if client in _CLIENTS_THAT_NEED_A_TYPE:
        entry["type"] = transport
    if transport == "stdio":
        entry |= _stdio_entry(client, options, earlier.kept_variables() if earlier else {})
    else:
        entry |= _http_entry(client, transport, host, port)
    entry |= _FURTHER_SETTINGS.get(client, {})

    if not (write or add):
        click.echo(files.render(client, name, entry), nl=False)
        return
    _write_entry(client, name, entry, file)
    if client == "claude-desktop":
        locations.make_all()
    if earlier:
        written = updating.stored_entry(client, name, file or places.file_in_use(client))
        dropped = earlier.dropped(written.set_up if written else None)
        for line in dropped:
            click.echo(visible(line))
        if dropped and not add:
            click.echo("--write replaces an entry. To keep what it has and add to it, use --add.")


def _stdio_entry(
    client: str, options: dict[str, Any], kept_variables: dict[str, str]
) -> dict[str, Any]:
    """An earlier entry's variables are kept, so the new one is checked with them in force."""
    from stackroom.cli.clients.set_ups import CLIENTS_THAT_DROP_VARIABLES, with_variables
    from stackroom.cli.clients.vetting import carry_way_to_the_hub, vet

    with with_variables(kept_variables | dict(os.environ)):
        shared = serve.settings_among(options)
        if options.get("project") and not shared["folders"]:
            shared["folders"] = (os.curdir,)  # which only stands in for the project
        settings = load_settings(shared)
        vet(settings, options.get("config"))
        entry = server_entry(options)
        if client in CLIENTS_THAT_DROP_VARIABLES:
            carry_way_to_the_hub(entry, settings)
        return entry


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


def _write_entry(client: str, name: str, entry: dict[str, Any], chosen: Path | None) -> None:
    """Merges the entry into the client's file or, if that is unsafe, prints it to be pasted."""
    from stackroom.cli.clients import files, finding

    file = chosen or places.settings_files(client)[0]
    try:
        backup = files.merge(client, name, entry, file, chosen or places.file_in_use(client))
    except (ValueError, OSError) as error:
        click.echo(files.render(client, name, entry), nl=False)
        raise StackroomError(
            f"{file} cannot be changed without loss ({error}), so it is as it was. "
            "Paste in the entry above"
        ) from error
    message = f"The entry is in {file}. Restart the client."
    if backup:
        message += f" The file as it was: {backup}"
    click.echo(message)
    if chosen:
        finding.remember(client, name, chosen)


@click.command(epilog=examples("doctor", "doctor ~/notes"))
@with_folders
def doctor(**options: Any) -> int:
    """Check the clients that are set up, or these folders; say how to mend each fault."""
    from stackroom.cli.doctor import checks

    results = list(checks(options))
    print_rows([(check.verdict, check.name, visible(check.finding)) for check in results])
    has_failed = any(check.verdict == "FAIL" for check in results)
    return 1 if has_failed else 0
