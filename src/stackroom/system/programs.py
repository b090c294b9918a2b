"""Finds other programs, such as `docker`, and starts Stackroom's own helper processes.

No program is looked for in the working directory. On Windows `shutil.which` looks there first, and
so would run a `docker.bat` that some project has. Every helper ends with its parent, except the one
that keeps a Chroma server running.
"""

import os
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

_WINDOWS_ENDINGS = (".exe", ".cmd", ".bat")


def start(module: str, *arguments: object, **options: Any) -> subprocess.Popen[bytes]:
    """Runs one of our modules as a program. The `options` are those of `subprocess.Popen`."""
    # -P keeps the working directory, which may be a searched folder, off the import path.
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": _import_path(), "OPENBLAS_NUM_THREADS": "1"}
    defaults: dict[str, Any] = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.DEVNULL,
        "env": environment,
        # These two spare the child a Ctrl-C that is meant for its parent, on POSIX and on Windows.
        "start_new_session": True,
        "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    }
    return subprocess.Popen(command, **(defaults | options))


def _import_path() -> str:
    """The child's PYTHONPATH: ours, and the folder of this package if it is not installed."""
    folders = []
    inherited = os.environ.get("PYTHONPATH")
    if inherited:
        folders.append(inherited)
    package_home = Path(__file__).parents[2]
    if package_home.name not in ("site-packages", "dist-packages"):
        folders.append(str(package_home))
    return os.pathsep.join(folders)


def end_with_parent() -> None:
    """Makes this child process exit as soon as its parent ends or closes the pipe to its stdin."""
    pipe = take_stdin()

    def exit_at_end_of_pipe() -> None:
        pipe.read()
        os._exit(0)

    threading.Thread(target=exit_at_end_of_pipe, daemon=True).start()


def take_stdin() -> BinaryIO:
    """The pipe from the parent, moved off stdin.

    On Windows, a native library that loads while stdin is being read can hang.
    """
    pipe = os.dup(sys.stdin.fileno())
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return os.fdopen(pipe, "rb")


def take_stdout() -> BinaryIO:
    """The pipe to the parent, moved off stdout, so that nothing printed passes for an answer."""
    pipe = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return os.fdopen(pipe, "wb")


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
