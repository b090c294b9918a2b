"""Starts Stackroom's own helper processes.

All of them end with their parent, except the one that keeps a Chroma server running.
"""

import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any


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
    # The pipe is moved off stdin, because on Windows a native library that loads while stdin is
    # being read can hang.
    pipe = os.dup(sys.stdin.fileno())
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())

    def exit_at_end_of_pipe() -> None:
        while os.read(pipe, 1):
            pass
        os._exit(0)

    threading.Thread(target=exit_at_end_of_pipe, daemon=True).start()
