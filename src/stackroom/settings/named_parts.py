"""Which models and plugins the settings call for."""

import os

from stackroom.settings.model_names import MODEL_SETTINGS, TORCH
from stackroom.settings.schema import Settings

_BUILT_IN = {
    "chunker": ("structure", "window"),
    "embedder": ("hashing",),
    "reranker": ("none",),
    "backend": ("embedded", "memory", "chroma", "qdrant"),
}


def local_model(settings: Settings, kind: str) -> str | None:
    """The "embedder" or "reranker" model, if it runs in this process and so must be fetched."""
    if _is_served(settings, kind):
        return None
    name: str = getattr(settings, kind)
    is_model = "/" in name or os.path.isabs(name) or name.startswith(TORCH)
    return name if is_model else None


def named_plugins(settings: Settings) -> list[tuple[str, str]]:
    """The kind and name of each part that is neither built in nor a model."""
    named = []
    for kind, built_in_names in _BUILT_IN.items():
        name = getattr(settings, kind)
        if name not in built_in_names and not _names_a_model(settings, kind):
            named.append((kind, name))
    named += [("reader", name) for name in settings.readers]
    return named


def _names_a_model(settings: Settings, kind: str) -> bool:
    if kind not in MODEL_SETTINGS:
        return False
    return _is_served(settings, kind) or local_model(settings, kind) is not None


def _is_served(settings: Settings, kind: str) -> bool:
    return getattr(settings, f"{kind}_url") is not None
