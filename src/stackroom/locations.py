"""Where Stackroom keeps its own files."""

import hashlib
import json
import os
import tempfile
from pathlib import Path

import platformdirs


def _home() -> Path | None:
    return Path(home).expanduser().resolve() if (home := os.environ.get("STACKROOM_HOME")) else None


def cache() -> Path:
    """Indexes, vectors and locks: all derived, so all safe to delete."""
    return _home() or platformdirs.user_cache_path("stackroom", appauthor=False)


def data() -> Path:
    """Corrections and logs."""
    return _home() or platformdirs.user_data_path("stackroom", appauthor=False)


def config() -> Path:
    return platformdirs.user_config_path("stackroom", appauthor=False, roaming=True)


def models() -> Path:
    return platformdirs.user_cache_path("stackroom-models", appauthor=False)


def key(*what: object) -> str:
    """A short, stable folder name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(what, sort_keys=True, default=str).encode()).hexdigest()[:16]


def private_folder(folder: Path) -> Path:
    """Makes the folder, and any missing above it, readable by its owner alone."""
    if not folder.is_dir():
        private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def write_atomically(file: Path, content: bytes) -> None:
    """Readers see the old content or the new, even after a crash. The file is readable by its owner alone."""
    handle, temporary = tempfile.mkstemp(dir=private_folder(file.parent), prefix=f".{file.name}.")
    try:
        with open(handle, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(handle)
        os.replace(temporary, file)
    finally:
        Path(temporary).unlink(missing_ok=True)


def size_of(folder: Path) -> str:
    """As people read it: "12 MB"."""
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    return f"{size / 1e6:,.0f} MB"
