"""The commands that look after parts from outside: backend servers and plugins."""

import click

from stackroom.cli.options import examples


@click.command(epilog=examples("backend up chroma", "backend down qdrant"))
@click.argument("action", type=click.Choice(["up", "down", "status"]))
@click.argument("kind", type=click.Choice(["chroma", "qdrant"]))
@click.option(
    "--docker", is_flag=True, help="Run Chroma in Docker even where the extra is installed."
)
def backend(action: str, kind: str, docker: bool) -> None:
    """Start, stop or look at a supervised vector server. Its data outlives it."""
    from stackroom.backends.supervisor import BackendServer

    server = BackendServer(kind)
    if action == "down":
        server.down()
    url = server.up(docker) if action == "up" else server.status()
    state = f"up at {url}" if url else "down"
    place = f"the Docker volume {server.volume}" if server.volume else server.data
    click.echo(f"{kind} is {state}; its data is in {place}")


@click.command(epilog=examples("plugins", "plugins approve NAME"))
@click.argument("action", type=click.Choice(["list", "approve", "revoke"]), default="list")
@click.argument("name", required=False)
def plugins(action: str, name: str | None) -> None:
    """List the installed plugins, without importing any; approve or revoke one as it is now."""
    from stackroom.plugins import offered, set_approved
    from stackroom.printable import one_line

    if action != "list":
        if not name:
            raise click.UsageError(f"name the plugin to {action}; `stackroom plugins` lists them")
        set_approved(name, is_approved=action == "approve")

    lines = []
    for plugin in offered():
        state = "approved" if plugin.is_approved() else "not approved"
        line = f"{plugin.entry.name} ({plugin.kind}, from {plugin.origin}): {state}"
        lines.append(one_line(line))
    click.echo("\n".join(lines) or "No plugin is installed.")
