"""Where Stackroom keeps its own files, and how it makes them private."""

import hashlib
import json
import os
import tempfile
from pathlib import Path

import platformdirs

from stackroom.system import busy_files


def cache() -> Path:
    """The folder for indexes, vectors and locks. All of it is derived, and so safe to delete."""
    return _chosen_home() or platformdirs.user_cache_path("stackroom", appauthor=False)


def data() -> Path:
    """The folder for corrections and logs."""
    return _chosen_home() or platformdirs.user_data_path("stackroom", appauthor=False)


def config() -> Path:
    """The folder for the settings, the HTTP token and the approvals of plugins."""
    return platformdirs.user_config_path("stackroom", appauthor=False, roaming=True)


def models() -> Path:
    """The model cache: the folder for downloaded and prepared models."""
    return platformdirs.user_cache_path("stackroom-models", appauthor=False)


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


def size_of(folder: Path) -> str:
    """As people read it: "12 MB"."""
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    return f"{size / 1e6:,.0f} MB"
