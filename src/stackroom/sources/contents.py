"""Reads a file's bytes, given its source, and tells by its stamp whether they may have changed."""

import errno
import hashlib
import os
import sys
import time
from contextlib import AbstractContextManager
from typing import BinaryIO, NamedTuple

from stackroom.seal.opening import open_file
from stackroom.sources.folders import Folders

_FINE_TICK_SECONDS = 0.02
_COARSE_TICK_SECONDS = 2.0  # as on FAT


class Content(NamedTuple):
    data: bytes
    digest: bytes
    stamp: str | None  # None if it was written so recently that the stamp cannot be trusted
    modified: float


class Digest:
    """The hash by which content is known. Corrections store it, so it can never change."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, data: bytes) -> None:
        self._hash.update(data)

    def value(self) -> bytes:
        return self._hash.digest()[:16]


def digest_of(data: bytes) -> bytes:
    digest = Digest()
    digest.add(data)
    return digest.value()


def open_source(
    folders: Folders, source: str
) -> AbstractContextManager[tuple[BinaryIO, os.stat_result]]:
    root, names = folders.locate(source)
    return open_file(root.path, names)


def read_content(stream: BinaryIO, status: os.stat_result, largest_mb: float) -> Content:
    if status.st_size > largest_mb * 1e6:
        raise OSError(errno.EFBIG, f"it has grown to over {largest_mb:g} MB")
    settled = settled_stamp(status)
    data = stream.read()
    return Content(data, digest_of(data), settled, status.st_mtime)


def stamp(status: os.stat_result) -> str:
    """The change time catches an edit that puts the modification time back. Windows has none."""
    changed = 0 if sys.platform == "win32" else status.st_ctime_ns
    return f"{status.st_size} {status.st_mtime_ns} {changed}"


def is_stamp_of(stored: str | None, current: str) -> bool:
    """A container's stored stamp ends with a checksum of the ignore files, which is left out."""
    return f"{stored} ".startswith(f"{current} ")


def settled_stamp(status: os.stat_result) -> str | None:
    """None while another write could fall in the same tick of the disk's clock, and go unseen."""
    has_coarse_clock = status.st_mtime_ns % 10_000_000 == 0
    tick = _COARSE_TICK_SECONDS if has_coarse_clock else _FINE_TICK_SECONDS
    return None if abs(time.time() - status.st_mtime) < tick else stamp(status)
