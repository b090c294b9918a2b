"""Opens what lies below a root without ever following a link, so nothing outside can be swapped in."""

import errno
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from stackroom.seal.channel import Channel

file_broker: Channel | None = None  # set by the seal; see file_broker.py


def open_below(root: Path, names: Sequence[str]) -> int:
    try:
        return _open_below(root, names)
    except PermissionError:
        if not file_broker:
            raise
    code, handle = file_broker.ask([str(root), list(names)], timeout=30)
    if handle is None:
        raise OSError(code, os.strerror(code))
    return handle


def _open_below(root: Path, names: Sequence[str]) -> int:
    if sys.platform == "win32":
        if Path(os.path.realpath(path := root.joinpath(*names))) != path:
            raise OSError(errno.ELOOP, "it is a link")
        return os.open(path, os.O_RDONLY | os.O_BINARY)
    flags = (
        os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    )  # opening a pipe must not wait for a writer
    handle = os.open(root, flags)
    for name in names:
        try:
            below = os.open(name, flags, dir_fd=handle)
        finally:
            os.close(handle)
        handle = below
    return handle


@contextmanager
def open_file(root: Path, names: Sequence[str]) -> Iterator[tuple[BinaryIO, os.stat_result]]:
    handle = open_below(root, names)
    try:
        if not stat.S_ISREG((status := os.fstat(handle)).st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        with open(handle, "rb", closefd=False) as stream:
            yield stream, status
    finally:
        os.close(handle)


@contextmanager
def list_folder(root: Path, names: Sequence[str]) -> Iterator[Iterator[os.DirEntry[str]]]:
    handle = root.joinpath(*names) if sys.platform == "win32" else open_below(root, names)
    try:
        with os.scandir(handle) as entries:
            yield entries
    finally:
        if isinstance(handle, int):
            os.close(handle)


def status_of(root: Path, folder: Sequence[str], name: str) -> os.stat_result | None:
    """The status of one name in a folder, or None if there is none. The folder is not listed."""
    handle = None if sys.platform == "win32" else open_below(root, folder)
    try:
        return os.lstat(root.joinpath(*folder, name) if handle is None else name, dir_fd=handle)
    except FileNotFoundError:
        return None
    finally:
        if handle is not None:
            os.close(handle)
