"""Finds other programs, such as `docker`, without ever looking in the working directory.

On Windows `shutil.which` looks there first, and so would run a `docker.bat` that some project has.
"""

import os
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path


def beside_python(name: str) -> str | None:
    """A command that a package has installed in this Python's environment."""
    return _find(name, [sysconfig.get_path("scripts")])


def on_path(name: str) -> str | None:
    return _find(name, os.environ.get("PATH", os.defpath).split(os.pathsep))


def _find(name: str, folders: Iterable[str]) -> str | None:
    endings = (".exe", ".cmd", ".bat") if sys.platform == "win32" else ("",)
    for folder in filter(os.path.isabs, folders):
        for ending in endings:
            program = Path(folder, name + ending)
            if os.path.isfile(program) and os.access(program, os.X_OK):
                return str(program)
    return None
