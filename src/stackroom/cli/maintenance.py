"""The commands that look after models, indexes, backend servers and plugins."""

import shutil
from typing import Any

import click

from stackroom.cli.options import examples, given, load_settings, with_settings
from stackroom.errors import SettingsError


@click.command(epilog=examples("models", "models fetch intfloat/e5-small-v2"))
@click.argument("action", type=click.Choice(["list", "fetch", "remove"]), default="list")
@click.argument("names", nargs=-1, metavar="[MODEL]...")
@with_settings
def models(action: str, names: tuple[str, ...], **options: Any) -> None:
    """List, fetch (or repair) and remove models. With no name, fetch gets those in the settings."""
    from stackroom.models import model_cache
    from stackroom.settings import resolve_model
    from stackroom.system import locations

    settings = load_settings(options)
    in_use = model_cache.all_in_use(settings)
    named = [resolve_model(name) for name in names]
    if action == "fetch":
        from stackroom.models.preparing.prepare import prepare

        for model in named or in_use:
            prepare(model, settings.offline, again=True)
    elif action == "remove":
        _remove_models(named)

    ready = model_cache.prepared_models()
    click.echo(f"Models are kept in {locations.models()}")
    for model in dict.fromkeys([*in_use, *ready]):
        state = "not fetched; run `stackroom models fetch`"
        if model in ready:
            state = f"ready, {locations.size_of(ready[model])}"
        elif model_cache.is_prepared(model):
            state = "ready, in its own folder"
        click.echo(f"{model}: {state}{' (in use)' if model in in_use else ''}")


def _remove_models(models: list[str]) -> None:
    from stackroom.models import model_cache
    from stackroom.models.preparing import download

    if not models:
        raise SettingsError("name the model to remove; `stackroom models` lists them")
    for model in models:
        folder = model_cache.prepared_models().get(model)
        if not folder:
            raise SettingsError(
                f"the model {model} is not on this machine; `stackroom models` lists those that are"
            )
        model_cache.remove(folder)
        shutil.rmtree(download.download_folder(model), ignore_errors=True)


@click.command(epilog=examples("clean --dry-run"))
@click.option("--dry-run", is_flag=True, help="Only list.")
@click.option(
    "--vectors",
    is_flag=True,
    help="Drop the vectors and parsed text that no index needs now, not after a week.",
)
def clean(dry_run: bool, vectors: bool) -> None:
    """List the indexes, and remove those no longer in use. Corrections and models are kept."""
    from stackroom.library import Library

    click.echo(Library.clean(dry_run=dry_run, vectors=vectors) or "There is no index.")


@click.command(epilog=examples("forget ~/notes/diary"))
@click.argument("path")
@click.option("--config", type=click.Path(), metavar="FILE", help="It may have a server's key.")
@click.option("--backend-url", metavar="URL", help="A server on another machine that has vectors.")
@click.option("--allow-remote", is_flag=True, help="Allow reaching that server.")
def forget(path: str, **options: Any) -> None:
    """Remove a file's or folder's text from every index and cache. The file is not touched."""
    from stackroom.library import Library

    click.echo(Library.forget(path, load_settings(options) if given(options) else None))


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
