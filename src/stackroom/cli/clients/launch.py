"""The command by which a client starts this server. It must work with no PATH, from any folder."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stackroom import __version__
from stackroom.cli.options import given, load_settings
from stackroom.cli.serve import settings_among
from stackroom.system import programs

if TYPE_CHECKING:  # loaded on first use, so that `--help` is quick
    from stackroom.settings import Settings

_THIS_PYTHON = [sys.executable, "-P", "-m", "stackroom"]
_XDG_VARIABLES = ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME")
_EXTRAS_BY_MODULE = {
    "rapidocr": "ocr",
    "chromadb": "chroma",
    "sentence_transformers": "sentence-transformers",
}


def server_entry(options: dict[str, Any]) -> dict[str, Any]:
    """The `command`, `args` and `env` of a server with these options of `serve`.

    The variables in force are carried over, except keys and the token.
    """
    from stackroom.settings import settings_file

    shared = given(settings_among(options))
    settings = load_settings(shared)
    command, *arguments = _stackroom_command()
    has_just_a_project = options.get("project") and not options.get("folders")
    arguments += ["serve", *map(str, () if has_just_a_project else settings.folders)]
    if options.get("config") or os.environ.get("STACKROOM_CONFIG"):
        arguments += ["--config", str(settings_file(options.get("config")))]
    for name, value in given(options).items():
        if name not in ("folders", "config"):
            # A setting is taken as it was resolved, since a model's folder may have been relative.
            arguments += as_arguments(name, getattr(settings, name) if name in shared else value)

    entry: dict[str, Any] = {"command": command, "args": arguments}
    variables = _location_variables() | _setting_variables(settings)
    if variables:
        entry["env"] = dict(sorted(variables.items()))
    return entry


def status_command(options: dict[str, Any]) -> list[str]:
    """The command that gives the status of a server with these options."""
    command = [*_THIS_PYTHON, "status"]
    shared = given(settings_among(options))
    folders = shared.pop("folders", ())
    for name, value in shared.items():
        command += as_arguments(name, value)
    return [*command, *folders]


def as_arguments(option: str, value: object) -> list[str]:
    """The words that give an option this value on the command line."""
    flag = "--" + option.replace("_", "-")
    if isinstance(value, bool):
        return [flag]
    items = value if isinstance(value, tuple) else (value,)
    words = []
    for item in items:
        words += [flag, str(item)]
    return words


def is_our_variable(name: str) -> bool:
    return name.startswith("STACKROOM_") or name in _XDG_VARIABLES


def _stackroom_command() -> list[str]:
    uv = os.environ.get("UV")
    is_in_uvs_cache = Path(sys.prefix).resolve().parent.name.startswith("archive-v")
    if uv and is_in_uvs_cache:
        # That is where uvx installs, and uv may empty it. So the entry lets uv install again, with
        # this Python: left to itself, uv takes the newest, which our dependencies may not support.
        python = f"{sys.version_info.major}.{sys.version_info.minor}"
        return [uv, "tool", "run", "--python", python, "--from", _requirement(), "stackroom"]
    script = programs.beside_python("stackroom")
    return [script] if script else _THIS_PYTHON


def _requirement() -> str:
    """What to install in order to get this copy of Stackroom again, with its extras."""
    extras = [
        name for module, name in _EXTRAS_BY_MODULE.items() if importlib.util.find_spec(module)
    ]
    package = f"stackroom[{','.join(extras)}]" if extras else "stackroom"
    record = importlib.metadata.distribution("stackroom").read_text("direct_url.json")
    if record is None:
        return f"{package}=={__version__}"
    origin = json.loads(record)
    if "vcs_info" in origin:
        return f"{package} @ git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return f"{package} @ {origin['url']}"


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
