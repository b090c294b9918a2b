"""The commands that put an agent in front of the files."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from stackroom.cli.clients.launch import server_entry
from stackroom.cli.display import progress_bar
from stackroom.cli.options import examples, load_settings, sealed_library, with_folders
from stackroom.errors import SettingsError, StackroomError


@click.command(epilog=examples("librarian ~/notes --scope home"))
@click.option("--output", metavar="FILE", help="In place of Claude Code's own folder; - prints it.")
@click.option("--force", is_flag=True, help="Replace a file that is already there.")
@with_folders
def librarian(output: str | None, force: bool, **options: Any) -> None:
    """Write a Claude Code sub-agent that alone holds the search tools."""
    import yaml

    from stackroom.cli.clients import finding, places
    from stackroom.cli.clients.vetting import vet
    from stackroom.server.persona import LIBRARIAN

    settings = load_settings(options)
    vet(settings, options["config"])
    server = {"type": "stdio", **server_entry({"read_only": True} | options)}
    fields = {
        "name": LIBRARIAN.name,
        "description": f"{LIBRARIAN.description} {settings.description}".strip(),
        "tools": ", ".join(f"mcp__stackroom__{tool}" for tool in LIBRARIAN.tools),
        "maxTurns": LIBRARIAN.max_steps,
        "mcpServers": [{"stackroom": server}],
    }
    front_matter = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=1000)
    text = f"---\n{front_matter}---\n\n{LIBRARIAN.prompt}\n"
    if output == "-":
        click.echo(text, nl=False)
        return
    file = Path(output).expanduser() if output else places.librarian_file()
    if file.exists() and not force and file.read_bytes() != text.encode():
        raise StackroomError(
            f"{file} exists and differs; pass --force to replace it, or choose another --output"
        )
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    if output:
        finding.remember(finding.LIBRARIAN_CLIENT, "stackroom", file)
    click.echo(
        f"Wrote {file}. Do not also add the server to Claude Code itself, "
        "or the parent will hold the tools."
    )


@click.command(
    epilog=examples('ask "what does the seal deny?" docs --chat-url http://127.0.0.1:8080')
)
@click.option("--chat-url", metavar="URL", help="An OpenAI-compatible server.")
@click.option("--chat-model", metavar="NAME", help="Its model, where it has several.")
@click.option(
    "--chat-context", type=int, metavar="TOKENS", help="How much that model can take in (4096)."
)
@with_folders
def ask(folders: tuple[str, ...], **options: Any) -> None:
    """Answer a QUESTION, given before the folders, with a chat model.

    With no question, read one from each line of input.
    """
    from stackroom.net.endpoint import Endpoint, bearer, openai_base
    from stackroom.seal.errands import connecting

    question = folders[0] if folders and not os.path.isdir(folders[0]) else None
    options["folders"] = folders if question is None else folders[1:]
    settings = load_settings(options)
    if not settings.chat_url:
        raise SettingsError(
            "no chat model: pass --chat-url, such as http://127.0.0.1:8080 for llama-server"
        )
    errand = connecting(settings.chat_url, settings.allow_remote)
    with sealed_library(options, errand) as library:
        from stackroom.agent.chat import Chat
        from stackroom.agent.recall import Agent
        from stackroom.server.tools import create_server

        with progress_bar() as progress:
            library.catch_up(progress=progress)
        server = Endpoint(openai_base(settings.chat_url), errand, bearer(settings.chat_api_key))
        chat = Chat(server, settings.chat_model, settings.chat_context)
        agent = Agent(create_server(library), chat, lambda step: click.echo(f"> {step}", err=True))
        if question is not None:
            click.echo(agent.ask(question))
            return
        library.watch()
        click.echo("Ask a question on each line; end with Ctrl-D.", err=True)
        for line in filter(str.strip, sys.stdin):
            click.echo(f"{agent.ask(line.strip())}\n")
