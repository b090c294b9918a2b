"""From a source to its document: opens the file and picks its reader."""

import hashlib
import os
from collections.abc import Sequence
from typing import NamedTuple

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.parts import Reader
from stackroom.printable import one_line
from stackroom.sources.folders import Folders
from stackroom.sources.opening import open_file, settled_stamp, stamp


class Content(NamedTuple):
    data: bytes
    digest: bytes
    stamp: str
    modified: float


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


class Loader:
    def __init__(self, folders: Folders, readers: Sequence[Reader]) -> None:
        """Of two readers for one suffix, the later wins."""
        self._folders = folders
        self._readers = {suffix: reader for reader in readers for suffix in reader.suffixes}

    def can_read(self, name: str) -> bool:
        return _suffix(name) in self._readers

    def stamp(self, source: str) -> str:
        root, names = self._folders.locate(source)
        with open_file(root.path, names) as (_, status):
            return stamp(status)

    def content(self, source: str) -> Content:
        root, names = self._folders.locate(source)
        with open_file(root.path, names) as (stream, status):
            settled, data = settled_stamp(status), stream.read()
        return Content(data, hashlib.sha256(data).digest()[:16], settled, status.st_mtime)

    def parse(self, source: str, data: bytes) -> Document:
        if not data:
            raise UnreadableError("empty")
        try:
            return self._readers[_suffix(source)].read(data)
        except UnreadableError:
            raise
        except Exception as error:  # parsers raise all sorts on bad input, and one file must not stop the rest
            raise UnreadableError(f"damaged or not what its name says ({one_line(str(error), 80)})") from error
