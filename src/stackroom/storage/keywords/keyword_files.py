"""The files of one tantivy index: opening them whatever the disk's state, and checking them."""

import json
import os
import shutil
import tempfile
import time
import zlib
from contextlib import suppress
from pathlib import Path

import tantivy
from filelock import lock_descriptor, unlock_descriptor

from stackroom.system import busy_files

META = "meta.json"
_META_LOCK = ".tantivy-meta.lock"
_META_LOCK_SECONDS = 2.0
_LONGEST_PAUSE_IN_A_MERGE_SECONDS = 5.0
_PART_ENDINGS = ("idx", "pos", "term", "store", "fast", "fieldnorm")
_BLOCK_BYTES = 1 << 20


def open_index(folder: Path) -> tantivy.Index:
    """Tantivy locks a file even to read, so on a read-only disk it is given links elsewhere."""
    try:
        free_meta_lock(folder)
    except OSError:
        with tempfile.TemporaryDirectory() as mirror:
            for file in folder.iterdir():
                if file.suffix != ".lock":
                    Path(mirror, file.name).symlink_to(file)
            return _open(Path(mirror))  # every file is mapped by now, so the links can go
    return _open(folder)


def _open(folder: Path) -> tantivy.Index:
    index = busy_files.retrying(lambda: tantivy.Index.open(str(folder)))
    index.config_reader("manual")
    return index


def free_meta_lock(folder: Path) -> None:
    """Call this before tantivy opens or commits, since it would wait for its lock without limit.

    That lock is only ever held for a moment, so a holder that keeps it is suspended. Deleting the
    file takes the lock away; at worst, that process has to open the index a second time.
    """
    handle = os.open(folder / _META_LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + _META_LOCK_SECONDS
        while time.monotonic() < deadline:
            if lock_descriptor(handle, blocking=False):
                unlock_descriptor(handle)
                return
            time.sleep(0.002)
    finally:
        os.close(handle)
    (folder / _META_LOCK).unlink(missing_ok=True)


def copy_index(source: Path, target: Path) -> None:
    """Copies the last commit. Its list comes first, since a writer may be at work."""
    target.mkdir()
    for name in (META, ".managed.json"):
        shutil.copyfile(source / name, target / name)
    for name in _committed_files(target):
        with suppress(FileNotFoundError):  # then the copy fails verification, and is built again
            shutil.copyfile(source / name, target / name)


def is_merging(folder: Path, since: float) -> bool:
    """Whether tantivy has been writing, since that time, files that no commit lists yet.

    Tantivy discards a merge if one of its inputs is deleted meanwhile, and leaves the files until
    the next commit. So files that have stopped changing do not count either.
    """
    committed = {name.partition(".")[0] for name in _committed_files(folder)}
    earliest = max(since, time.time() - _LONGEST_PAUSE_IN_A_MERGE_SECONDS)
    for file in folder.iterdir():
        is_uncommitted_part = file.suffix[1:] in _PART_ENDINGS and file.stem not in committed
        with suppress(FileNotFoundError):
            if is_uncommitted_part and file.stat().st_mtime >= earliest:
                return True
    return False


def find_damage(folder: Path) -> str | None:
    """Says what is wrong with the files, if anything is."""
    try:
        for name in _committed_files(folder):
            try:
                if not _checksum_holds(folder / name):
                    return f"{name} fails its checksum"
            except FileNotFoundError:
                if name in _committed_files(folder):  # else it has just been merged away
                    return f"{name} is missing"
    except (FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError) as error:
        return f"{folder.name} cannot be read ({type(error).__name__})"
    return None


def _committed_files(folder: Path) -> list[str]:
    names = []
    for part in json.loads((folder / META).read_bytes())["segments"]:
        stem = part["segment_id"].replace("-", "")
        names += [f"{stem}.{ending}" for ending in _PART_ENDINGS]
        if part["deletes"]:
            names.append(f"{stem}.{part['deletes']['opstamp']}.del")
    return names


def _checksum_holds(file: Path) -> bool:
    """Tantivy ends each file with a checksum in JSON, that JSON's length and a magic number.

    It never checks the sum itself, and would give wrong results from a damaged file.
    """
    with file.open("rb") as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.seek(max(size - 8, 0))
        footer_length = int.from_bytes(stream.read(4), "little")
        body_length = size - 8 - footer_length
        if body_length < 0:
            return False
        stream.seek(0)
        checksum = 0
        for start in range(0, body_length, _BLOCK_BYTES):
            checksum = zlib.crc32(stream.read(min(_BLOCK_BYTES, body_length - start)), checksum)
        return bool(json.loads(stream.read(footer_length))["crc"] == checksum)
