"""The commands that look after models and indexes."""

import shutil
from pathlib import Path
from typing import Any

import click

from stackroom.cli.options import load_settings, with_settings
from stackroom.errors import SettingsError
from stackroom.printable import counted, visible


def size(folder: Path) -> str:
    return (
        f"{sum(file.stat().st_size for file in folder.rglob('*') if file.is_file()) / 1e6:,.0f} MB"
    )


@click.command(
    epilog="\b\nExamples:\n  stackroom models\n  stackroom models fetch intfloat/e5-small-v2"
)
@click.argument("action", type=click.Choice(["list", "fetch", "remove"]), default="list")
@click.argument("names", nargs=-1, metavar="[MODEL]...")
@with_settings
def models(action: str, names: tuple[str, ...], **options: Any) -> None:
    """List, fetch (or repair) and remove models. Without a name, fetch gets those in the settings."""
    from stackroom import locations
    from stackroom.models import download, model_cache
    from stackroom.settings import local_models, resolve_model

    settings = load_settings(options)
    if action == "fetch":
        from stackroom.models.prepare import prepare

        for model in map(resolve_model, names) if names else local_models(settings):
            prepare(model, settings.offline, again=True)
    elif action == "remove":
        if not names:
            raise SettingsError("name the model to remove; `stackroom models` lists them")
        for model in map(resolve_model, names):
            if not (folder := model_cache.prepared_models().get(model)):
                raise SettingsError(
                    f"the model {model} is not on this machine; `stackroom models` lists those that are"
                )
            shutil.rmtree(folder)
            shutil.rmtree(download.download_folder(model), ignore_errors=True)
    ready = model_cache.prepared_models()
    click.echo(f"Models are kept in {locations.models()}")
    for model in dict.fromkeys([*local_models(settings), *ready]):
        state = (
            f"ready, {size(ready[model])}"
            if model in ready
            else "not fetched; run `stackroom models fetch`"
        )
        click.echo(f"{model}: {state}{' (in use)' if model in local_models(settings) else ''}")


@click.command(epilog="\b\nExample:\n  stackroom clean --dry-run")
@click.option("--dry-run", is_flag=True, help="Only list.")
@click.option(
    "--vectors", is_flag=True, help="Drop the vectors that no index needs now, not after a week."
)
def clean(dry_run: bool, vectors: bool) -> None:
    """List the indexes, and remove those no longer in use. Corrections and models are never touched."""
    from stackroom.index import housekeeping

    for kept in housekeeping.survey():
        verdict = ("would remove" if dry_run else "removed") if kept.useless else "kept"
        click.echo(
            f"{verdict}: {visible(kept.holds)} ({size(kept.folder)}){f': {kept.useless}' if kept.useless else ''}"
        )
        if kept.useless and not dry_run:
            shutil.rmtree(kept.folder)
    if not dry_run:
        dropped = housekeeping.drop_unused_vectors(0 if vectors else housekeeping.GRACE)
        click.echo(f"Dropped {counted(dropped, 'vector')} that no index needs.")
