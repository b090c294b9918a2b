"""Starts Stackroom's own helper processes. All but the keeper of a backend server end with their parent."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any


def start(module: str, *arguments: object, **options: Any) -> subprocess.Popen[bytes]:
    # -P keeps the working directory, which may be a searched folder, off the import path.
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    paths = [*filter(None, [os.environ.get("PYTHONPATH")])]
    if (home := Path(__file__).parents[1]).name not in ("site-packages", "dist-packages"):
        paths.append(str(home))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "OPENBLAS_NUM_THREADS": "1"}
    # In a session of its own, it is spared the Ctrl-C that is meant for its parent.
    defaults: dict[str, Any] = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.DEVNULL,
        "start_new_session": True,
        "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        "env": environment,
    }
    return subprocess.Popen(command, **(defaults | options))
