"""Checks the scope and the models of an entry before it is made, so that a slip is seen at once."""

import click

from stackroom.errors import SettingsError
from stackroom.library import Library
from stackroom.settings import DEFAULT_EMBEDDER, Settings, local_model, settings_file
from stackroom.sources.visibility import unknown_choice


def vet(settings: Settings, config: str | None) -> None:
    """Raises if the entry could never work. A server that does not answer only gets a warning."""
    Library(settings)  # which refuses a missing folder, and a plugin that is not approved
    fault = unknown_choice(settings)
    if fault:
        raise SettingsError(
            f"{fault} Add it to {settings_file(config)}, or correct --scope or --team"
        )
    for model in (local_model(settings, "embedder"), local_model(settings, "reranker")):
        if model and model != DEFAULT_EMBEDDER:
            from stackroom.models.prepare import prepare

            prepare(model, settings.offline)
    if settings.embedder_url or settings.reranker_url:
        _warn_of_failing_servers(settings)


def _warn_of_failing_servers(settings: Settings) -> None:
    """The trial keeps its index in memory, and loads no model of its own."""
    changes: dict[str, object] = {"backend": "memory", "backend_url": None}
    if not settings.embedder_url:
        changes["embedder"] = "hashing"
    if not settings.reranker_url:
        changes["reranker"] = "none"
    with Library(settings.model_copy(update=changes)) as library:
        for check in library.check():
            if check.name in ("embedder", "reranker") and check.verdict == "FAIL":
                click.echo(f"Warning: {check.finding}.", err=True)
