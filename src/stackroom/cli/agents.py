"""The commands that put an agent in front of the files."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from stackroom.cli.display import progress_bar
from stackroom.cli.launch import server_entry
from stackroom.cli.options import examples, load_settings, sealed_library, with_folders
from stackroom.errors import SettingsError, StackroomError


@click.command(epilog=examples("librarian ~/notes --scope home"))
@click.option(
    "--output", metavar="FILE", help="Instead of ~/.claude/agents/librarian.md; - prints it."
)
@click.option("--force", is_flag=True, help="Replace a file that is already there.")
@with_folders
def librarian(output: str | None, force: bool, **options: Any) -> None:
    """Write a Claude Code sub-agent that alone holds the search tools."""
    import yaml

    from stackroom.server.persona import LIBRARIAN

    holds = load_settings(options).description
    server = {"type": "stdio", **server_entry(options, "--read-only")}
    fields = {
        "name": LIBRARIAN.name,
        "description": f"{LIBRARIAN.description} {holds}".strip(),
        "tools": ", ".join(f"mcp__stackroom__{tool}" for tool in LIBRARIAN.tools),
        "maxTurns": LIBRARIAN.max_steps,
        "mcpServers": [{"stackroom": server}],
    }
    front_matter = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=1000)
    text = f"---\n{front_matter}---\n\n{LIBRARIAN.prompt}\n"
    if output == "-":
        click.echo(text, nl=False)
        return
    file = Path(output or "~/.claude/agents/librarian.md").expanduser()
    if file.exists() and not force and file.read_bytes() != text.encode():
        raise StackroomError(
            f"{file} exists and differs; pass --force to replace it, or choose another --output"
        )
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    click.echo(
        f"Wrote {file}. Do not also add the server to Claude Code itself, "
        "or the parent will hold the tools."
    )


@click.command(
    epilog=examples('ask "what does the seal deny?" docs --chat-url http://127.0.0.1:8080')
)
@click.option("--chat-url", metavar="URL", help="An OpenAI-compatible server.")
@click.option("--chat-model", metavar="NAME", help="Its model, where it has several.")
@with_folders
def ask(folders: tuple[str, ...], **options: Any) -> None:
    """Answer a QUESTION, given before the folders, with a chat model. Without one, ask for them."""
    from stackroom.net.endpoint import Endpoint, bearer, openai_base
    from stackroom.seal.connections import connecting

    question = folders[0] if folders and not os.path.isdir(folders[0]) else None
    options["folders"] = folders if question is None else folders[1:]
    settings = load_settings(options)
    if not settings.chat_url:
        raise SettingsError(
            "no chat model: pass --chat-url, such as http://127.0.0.1:8080 for llama-server"
        )
    errand = connecting(settings.chat_url, settings.allow_remote)
    with sealed_library(options, errand) as library:
        from stackroom.agent.recall import Agent
        from stackroom.server.tools import create_server

        with progress_bar() as progress:
            library.catch_up(progress=progress)
        chat = Endpoint(openai_base(settings.chat_url), errand, bearer(settings.chat_api_key))
        agent = Agent(
            create_server(library),
            chat,
            settings.chat_model,
            lambda step: click.echo(f"> {step}", err=True),
        )
        if question is not None:
            click.echo(agent.ask(question))
            return
        library.watch()
        click.echo("Ask a question on each line; end with Ctrl-D.", err=True)
        for line in filter(str.strip, sys.stdin):
            click.echo(f"{agent.ask(line.strip())}\n")
