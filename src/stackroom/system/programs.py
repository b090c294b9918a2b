"""Finds other programs, such as `docker`, without ever looking in the working directory.

On Windows `shutil.which` looks there first, and so would run a `docker.bat` that some project has.
"""

import os
import sys
import sysconfig
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

_WINDOWS_ENDINGS = (".exe", ".cmd", ".bat")


def beside_python(name: str) -> str | None:
    """A command that a package has installed in this Python's environment."""
    return _find(name, [sysconfig.get_path("scripts")])


def on_path(name: str) -> str | None:
    return _find(name, os.environ.get("PATH", os.defpath).split(os.pathsep))


def as_command(command: str, working_folder: str, search_path: str) -> str | None:
    """The program that a command names: a path from that folder, or a name on that PATH."""
    folder, name = os.path.split(command)
    return _find(
        name, [os.path.join(working_folder, folder)] if folder else search_path.split(os.pathsep)
    )


def install_command(extra: str) -> str:
    """The command that adds one of Stackroom's extras to this Python's environment."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    installer = f"{python} -m pip install" if find_spec("pip") else f"uv pip install -p {python}"
    return f'{installer} "stackroom[{extra}]"'


def _find(name: str, folders: Iterable[str]) -> str | None:
    endings = [""]
    if sys.platform == "win32" and not name.lower().endswith(_WINDOWS_ENDINGS):
        endings = list(_WINDOWS_ENDINGS)
    for folder in filter(os.path.isabs, folders):
        for ending in endings:
            program = Path(folder, name + ending)
            if os.path.isfile(program) and os.access(program, os.X_OK):
                return str(program)
    return None
