"""Reads a file's bytes, given its source."""

import errno
import hashlib
import os
from contextlib import AbstractContextManager
from typing import BinaryIO, NamedTuple

from stackroom.seal.opening import open_file
from stackroom.sources.folders import Folders
from stackroom.sources.stamps import settled_stamp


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
