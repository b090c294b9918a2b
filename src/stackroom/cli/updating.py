"""What `config` keeps of an entry that is already there, and what it says that it has dropped."""

import os
import shlex
from typing import Any

from stackroom.cli import set_ups
from stackroom.cli.launch import as_arguments
from stackroom.cli.options import given, load_settings
from stackroom.cli.serve import settings_among
from stackroom.cli.set_ups import SetUp
from stackroom.errors import SettingsError


def added_to(earlier: SetUp, options: dict[str, Any]) -> dict[str, Any]:
    """The earlier entry's options with these added. A list grows; any other value is replaced."""
    if earlier.has_placeholders:
        raise SettingsError(
            f"the entry in {earlier.file} has a ${{...}} that only its client can fill in; "
            "add the folder there by hand"
        )
    joined = earlier.options() | {"folders": _folders_of(earlier)}
    for name, value in given(options).items():
        if isinstance(value, tuple):
            value = tuple(dict.fromkeys((*joined.get(name, ()), *value)))
        joined[name] = value
    return joined


def dropped(earlier: SetUp, new: SetUp | None) -> list[str]:
    """One line for each folder and each option that the earlier entry has and the new one lacks."""
    try:
        old_options = earlier.options()
        old_folders = _folders_of(earlier)
    except SettingsError:
        return [f"Dropped: {shlex.join(earlier.arguments)}"]
    new_options = new.options() if new else {}
    kept_folders = set(map(_real, _folders_of(new))) if new else set()

    lines = [
        f"No longer searched: {folder}"
        for folder in old_folders
        if _real(folder) not in kept_folders
    ]
    for name, value in old_options.items():
        if isinstance(value, tuple):
            lost = tuple(item for item in value if item not in new_options.get(name, ()))
        else:
            lost = () if value == new_options.get(name) else value
        if name != "folders" and lost != ():
            lines.append(f"Dropped: {shlex.join(as_arguments(name, lost))}")
    return lines


def _folders_of(set_up: SetUp) -> tuple[str, ...]:
    """Those in its arguments or, if it has none there, those of its variables or settings file."""
    options = settings_among(set_up.options())
    if "folders" in options:
        return tuple(options["folders"])
    with set_ups.environment(dict(os.environ) | set_up.variables):
        return tuple(map(str, load_settings(options).folders))


def _real(folder: str) -> str:
    return os.path.realpath(os.path.expanduser(folder))
