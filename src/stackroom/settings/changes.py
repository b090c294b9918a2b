"""Follows the settings that hide files, so that a new rule in their file needs no restart."""

from typing import Any

from stackroom.settings.file import values_in
from stackroom.settings.schema import Settings

_DEFINITIONS = ("scopes", "teams")


def with_rules_in(settings: Settings, content: bytes) -> Settings:
    """The settings with the excludes, scopes and teams that their file has now.

    Scopes and teams that did not come from the file stay. Raises `SettingsError`.
    """
    origin = settings.origin()
    assert origin.file
    at_first, now = _rules_among(origin.values), _rules_among(values_in(origin.file, content))
    followed = [name for name in _DEFINITIONS if getattr(settings, name) == getattr(at_first, name)]
    return settings.model_copy(update={name: getattr(now, name) for name in ("exclude", *followed)})


def _rules_among(values: dict[str, Any]) -> Settings:
    """An unknown name is passed on to be refused, since it may be a misspelt `exclude`."""
    others = Settings.model_fields.keys() - {"exclude", *_DEFINITIONS}
    return Settings(**{name: value for name, value in values.items() if name not in others})
