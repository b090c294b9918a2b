"""Finds and reads the settings file."""

import os
import tomllib
from pathlib import Path
from typing import Any

from stackroom.errors import SettingsError
from stackroom.settings.model_names import MODEL_SETTINGS, resolve_model
from stackroom.system import locations


def settings_file(config: str | Path | None = None) -> Path:
    """The file that `config` or STACKROOM_CONFIG names, or else the usual one."""
    return _named_file(config) or locations.config() / "settings.toml"


def _named_file(config: str | Path | None) -> Path | None:
    name = config or os.environ.get("STACKROOM_CONFIG")
    if not name:
        return None
    return Path(os.path.expanduser(name)).resolve()


def read_file(config: str | Path | None) -> dict[str, Any]:
    """The values in the settings file. The usual file may be missing, but a named one may not."""
    file = settings_file(config)
    if _named_file(config) is None and not file.exists():
        return {}
    try:
        return values_in(file, file.read_bytes())
    except OSError as error:
        raise SettingsError(
            f"cannot read the settings file {file}: {error.strerror}. Check --config"
        ) from None


def values_in(file: Path, content: bytes) -> dict[str, Any]:
    try:
        # The TOML source of pydantic-settings would pass over a missing file in silence, and
        # refuse one that starts with a byte order mark, as some Windows editors write.
        values = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise SettingsError(
            f"the settings file {file} is not valid TOML in UTF-8: {error}"
        ) from None
    _anchor_paths(values, file.parent)
    return values


def _anchor_paths(values: dict[str, Any], base: Path) -> None:
    """Makes relative paths start from `base`, since a desktop app starts its servers anywhere.

    A value of the wrong type is left for `Settings` to refuse.
    """
    folders = values.get("folders")
    if isinstance(folders, list):
        values["folders"] = [base / os.path.expanduser(str(folder)) for folder in folders]
    for name in MODEL_SETTINGS:
        if isinstance(values.get(name), str):
            values[name] = resolve_model(values[name], base)
