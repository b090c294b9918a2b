"""The command by which a client starts this server. It must work with no PATH, from any folder."""

from __future__ import annotations

import os
import shutil
import sys
import sysconfig
from typing import TYPE_CHECKING, Any

from stackroom.cli.options import given

if TYPE_CHECKING:  # loaded on first use, so that `--help` is quick
    from stackroom.settings import Settings

_XDG_VARIABLES = ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME")


def server_entry(options: dict[str, Any], *flags: str) -> dict[str, Any]:
    """The `command`, `args` and `env` of a server with these options, and with `flags` added.

    The variables in force are carried over, except keys and the token.
    """
    from stackroom.library import Library
    from stackroom.settings import Settings, settings_file

    given_options = given(options)
    settings = Settings.load(**given_options)
    Library(settings)  # which refuses a missing folder, and a plugin that is not approved

    command, *arguments = _stackroom_command()
    arguments += ["serve", *map(str, settings.folders), *flags]
    if options.get("config") or os.environ.get("STACKROOM_CONFIG"):
        arguments += ["--config", str(settings_file(options.get("config")))]
    for name in given_options:
        if name not in ("folders", "config"):
            arguments += _as_arguments(name, getattr(settings, name))

    entry: dict[str, Any] = {"command": command, "args": arguments}
    variables = _location_variables() | _setting_variables(settings)
    if variables:
        entry["env"] = dict(sorted(variables.items()))
    return entry


def _stackroom_command() -> list[str]:
    script = shutil.which("stackroom", path=sysconfig.get_path("scripts"))
    if script:
        return [script]
    return [sys.executable, "-P", "-m", "stackroom"]


def _as_arguments(setting: str, value: object) -> list[str]:
    """The words that give a setting this value on the command line."""
    flag = "--" + setting.replace("_", "-")
    if isinstance(value, bool):
        return [flag]
    items = value if isinstance(value, tuple) else (value,)
    words = []
    for item in items:
        words += [flag, str(item)]
    return words


def _location_variables() -> dict[str, str]:
    """The variables that move Stackroom's own folders, made absolute."""
    variables = {}
    for name in _XDG_VARIABLES:
        if os.environ.get(name):
            variables[name] = os.path.abspath(os.environ[name])
    home = os.environ.get("STACKROOM_HOME")
    if home:
        variables["STACKROOM_HOME"] = os.path.abspath(os.path.expanduser(home))
    return variables


def _setting_variables(settings: Settings) -> dict[str, str]:
    """The variables that give settings. Folders go as arguments, and keys do not go at all."""
    from stackroom.settings.variables import variable_name

    variables = {}
    for setting, value in settings:
        variable = variable_name(setting)
        text = os.environ.get(variable)
        if not text or setting == "folders" or setting.endswith("_key"):
            continue
        # A string is taken as it was resolved, since a model's folder may have been relative.
        variables[variable] = value if isinstance(value, str) else text
    return variables
