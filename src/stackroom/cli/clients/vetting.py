"""Checks the scope and the models of an entry before it is made, so that a slip is seen at once."""

import os
from typing import Any

import click

from stackroom.errors import SettingsError
from stackroom.library import Library
from stackroom.settings import DEFAULT_EMBEDDER, TORCH, Settings, local_model, settings_file
from stackroom.sources.gate.audience import unknown_choice

_WAY_TO_THE_HUB = "HF_ENDPOINT HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE".split()


def vet(settings: Settings, config: str | None) -> None:
    """Raises if a folder, scope, team or model cannot be used. A silent server gets a warning."""
    Library(settings)  # which refuses a missing folder, and a plugin that is not approved
    fault = unknown_choice(settings)
    if fault:
        raise SettingsError(
            f"{fault} Add it to {settings_file(config)}, or correct --scope or --team"
        )
    for kind in ("embedder", "reranker"):
        model = local_model(settings, kind)
        if model and (kind, model) != ("embedder", DEFAULT_EMBEDDER):
            _check_model(model, kind, settings.offline)
    if settings.embedder_url or settings.reranker_url:
        _warn_of_failing_servers(settings)


def carry_way_to_the_hub(entry: dict[str, Any], settings: Settings) -> None:
    """For a client that passes few variables on, whose server has yet to fetch its model.

    An address with a password is not written into the client's file. The model is fetched now.
    """
    from stackroom.models import model_cache

    model = local_model(settings, "embedder")
    if not model or settings.offline or model_cache.is_prepared(model):
        return
    way = {name: value for name, value in os.environ.items() if name.upper() in _WAY_TO_THE_HUB}
    if any("@" in value for value in way.values()):
        _check_model(model, "embedder", offline=False)
    elif way:
        entry["env"] = dict(sorted((entry.get("env", {}) | way).items()))


def _check_model(model: str, kind: str, offline: bool) -> None:
    from stackroom.models import model_cache
    from stackroom.models.preparing.prepare import prepare

    if not model_cache.is_prepared(model) and not offline:
        click.echo(f"Fetching {model} to check it.", err=True)
    prepare(model, offline)
    is_a_reranker = not model.startswith(TORCH) and model_cache.find(model).spec.is_cross_encoder
    if is_a_reranker != (kind == "reranker"):
        flag = "--reranker" if is_a_reranker else "--embedder"
        raise SettingsError(f"{model} is no {kind}; pass it as {flag}")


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
