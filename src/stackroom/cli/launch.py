"""The command by which a client starts this server. It must work with no PATH and from any folder."""

import os
import shutil
import sys
import sysconfig
from typing import Any

from stackroom.cli.options import given

_LOCATIONS = ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME")


def server_entry(options: dict[str, Any], *flags: str) -> dict[str, Any]:
    """It carries over the options and the variables in force, but no key or token."""
    from stackroom.library import Library
    from stackroom.settings import Settings, settings_file

    settings = Library(Settings.load(**given(options))).settings
    script = shutil.which("stackroom", path=sysconfig.get_path("scripts"))
    command, *arguments = [script] if script else [sys.executable, "-P", "-m", "stackroom"]
    arguments += ["serve", *map(str, settings.folders), *flags]
    if options.get("config") or os.environ.get("STACKROOM_CONFIG"):
        arguments += ["--config", str(settings_file(options.get("config")))]
    for name in (name for name in given(options) if name not in ("folders", "config")):
        value, flag = getattr(settings, name), f"--{name.replace('_', '-')}"
        if isinstance(value, bool):
            arguments.append(flag)
        else:
            arguments += [
                word
                for item in (value if isinstance(value, tuple) else [value])
                for word in (flag, str(item))
            ]
    variables = {
        name: os.path.abspath(os.environ[name]) for name in _LOCATIONS if os.environ.get(name)
    }
    if home := os.environ.get("STACKROOM_HOME"):
        variables["STACKROOM_HOME"] = os.path.abspath(os.path.expanduser(home))
    for name in Settings.model_fields.keys() - {"folders"}:
        if (text := os.environ.get(variable := f"STACKROOM_{name.upper()}")) and not name.endswith(
            "_key"
        ):
            variables[variable] = (
                value if isinstance(value := getattr(settings, name), str) else text
            )
    return {"command": command, "args": arguments} | (
        {"env": dict(sorted(variables.items()))} if variables else {}
    )
