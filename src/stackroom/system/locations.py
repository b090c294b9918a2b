"""Where Stackroom keeps its own files, and how it makes them private."""

import hashlib
import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from stackroom.system import busy_files


def cache() -> Path:
    """The folder for indexes, vectors and locks. All of it is derived, and so safe to delete."""
    return _chosen_home() or _found(platformdirs.user_cache_path("stackroom", appauthor=False))


def data() -> Path:
    """The folder for corrections and logs."""
    return _chosen_home() or _found(platformdirs.user_data_path("stackroom", appauthor=False))


def config() -> Path:
    """The folder for the settings, the HTTP token and the approvals of plugins."""
    return platformdirs.user_config_path("stackroom", appauthor=False, roaming=True)


def models() -> Path:
    """The model cache: the folder for downloaded and prepared models."""
    return _found(platformdirs.user_cache_path("stackroom-models", appauthor=False))


def _found(folder: Path) -> Path:
    """The folder or, if only that exists, its twin in the package of Claude Desktop on Windows.

    What a program that the app has started creates in AppData is put there, unknown to it.
    """
    local = os.environ.get("LOCALAPPDATA")
    if not local or not folder.is_relative_to(local):
        return folder
    top, *below = folder.relative_to(local).parts
    if Path(local, top).exists():
        return folder
    twins = sorted(Path(local).glob(f"Packages/Claude_*/LocalCache/Local/{top}"))
    return twins[0].joinpath(*below) if twins else folder


def make_all() -> None:
    """Makes the folders now, so that a server in such a package finds them and makes no twins."""
    for folder in (cache(), data(), config(), models()):
        with suppress(OSError):
            private_folder(folder)


def _chosen_home() -> Path | None:
    """The folder that STACKROOM_HOME names, which replaces both the cache and the data folder."""
    home = os.environ.get("STACKROOM_HOME")
    if not home:
        return None
    return Path(home).expanduser().resolve()


def key(*what: object) -> str:
    """A short folder name for anything that JSON can hold.

    Stored indexes, vectors and models are found by these names, so the recipe must never change.
    """
    text = json.dumps(what, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def private_folder(folder: Path) -> Path:
    """Makes the folder, and any missing above it, readable by its owner alone."""
    if not folder.is_dir():
        private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def subfolders(folder: Path) -> list[Path]:
    """In order of their names. Stray files, such as the .DS_Store of macOS, are left out."""
    return sorted(entry for entry in folder.glob("*") if entry.is_dir())


def write_atomically(file: Path, content: bytes) -> None:
    """Writes a file that only its owner can read.

    Readers see the old content or the new, never a part, even after a crash.
    """
    folder = private_folder(file.parent)
    handle, temporary = tempfile.mkstemp(dir=folder, prefix=f".{file.name}.")
    try:
        with open(handle, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(handle)
        busy_files.retrying(lambda: os.replace(temporary, file))
    finally:
        Path(temporary).unlink(missing_ok=True)


def bytes_in(*paths: Path) -> int:
    """In these files, and in all files below these folders. One may go meanwhile."""
    size = 0
    for file in (file for path in paths for file in (path, *path.rglob("*"))):
        with suppress(OSError):
            size += file.stat().st_size if file.is_file() else 0
    return size


def size_of(folder: Path) -> str:
    """As people read it: "12 MB"."""
    return f"{bytes_in(folder) / 1e6:,.0f} MB"
