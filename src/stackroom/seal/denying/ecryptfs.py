"""Finds the encrypted files that lie beneath those of an eCryptfs folder, such as a home.

The kernel opens them in the name of the process, so Landlock must allow them too. Their names are
encrypted, but each has the inode number of the file above it.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_MOUNTS = Path("/proc/self/mounts")
_KNOWN = "SEALED_ECRYPTFS_PATHS"  # for a sealed process's children, which cannot look for them


def with_those_beneath(paths: Iterable[Path]) -> list[Path]:
    paths = list(paths)
    known: dict[str, str] = json.loads(os.environ.get(_KNOWN, "{}"))
    for top, beneath in _mounts():
        for path in (each for each in paths if each.resolve().is_relative_to(top)):
            with suppress(OSError, StopIteration):
                known[str(path)] = str(_beneath(path.resolve(), top, beneath))
    if known:
        os.environ[_KNOWN] = json.dumps(known)
    return paths + [Path(known[str(path)]) for path in paths if str(path) in known]


def _mounts() -> list[tuple[Path, Path]]:
    """Each folder, with the one that holds its encrypted files."""
    with suppress(OSError):
        rows = (line.split(" ") for line in os.fsdecode(_MOUNTS.read_bytes()).split("\n"))
        found = (row[:2] for row in rows if row[2:3] == ["ecryptfs"])
        return [(_path(top), _path(beneath)) for beneath, top in found]
    return []


def _path(written: str) -> Path:
    return Path(written.replace("\\040", " "))


def _beneath(path: Path, above: Path, beneath: Path) -> Path:
    for name in path.relative_to(above).parts:
        above /= name
        inode = above.stat().st_ino
        beneath = next(each for each in beneath.iterdir() if each.lstat().st_ino == inode)
    return beneath
