"""From a source to its document: opens the file and picks its reader."""

import errno
import hashlib
import math
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from stackroom.document import Document
from stackroom.errors import PartError, UnreadableError
from stackroom.parts import Reader
from stackroom.readers import formats
from stackroom.readers.limits import Limits
from stackroom.readers.worker import Workers
from stackroom.seal.opening import open_file
from stackroom.sources.folders import Folders
from stackroom.sources.stamps import settled_stamp, stamp


class Content(NamedTuple):
    data: bytes
    digest: bytes
    stamp: str
    modified: float


def _suffix(name: str) -> str:
    """Empty where what follows the dot is no file type, as in `Mr. Smith`, `notes.2024` or `README.v2`."""
    suffix = os.path.splitext(name)[1].lower()
    return "" if re.fullmatch(r"\.(v?\d*|.* .*)", suffix) else suffix


class Loader:
    def __init__(
        self, folders: Folders, readers: Sequence[Reader], limits: Limits, pdf_engine: str
    ) -> None:
        """`readers` go before the built-in ones, and a later one before an earlier."""
        self._folders, self._limits, self._pdf_engine = folders, limits, pdf_engine
        self._readers = {suffix: reader for reader in readers for suffix in reader.suffixes}
        self.workers = Workers()

    def objection(self, name: str, size: int) -> tuple[str, bool] | None:
        """Why a file is not even opened, and whether it is a document that the user might miss."""
        if (suffix := _suffix(name)) not in self._readers and suffix not in formats.READERS:
            is_document = suffix in formats.CONVERTIBLE
            return (
                "unsupported file type" + "; save it as DOCX, XLSX, PPTX, EML or PDF" * is_document,
                is_document,
            )
        return (
            (str(self._limits.refusal("max_file_mb")), True)
            if size > self._limits.max_file_mb * 1e6
            else None
        )

    def is_costly(self, source: str) -> bool:
        """Whether its text is worth keeping, so that a read need not parse it again."""
        return (suffix := _suffix(source)) in self._readers or formats.is_isolated(suffix)

    def stamp(self, source: str) -> str:
        root, names = self._folders.locate(source)
        with open_file(root.path, names) as (_, status):
            return stamp(status)

    def content(self, source: str) -> Content:
        root, names = self._folders.locate(source)
        with open_file(root.path, names) as (stream, status):
            if objection := self.objection(source, status.st_size):  # it has grown since the walk
                raise OSError(errno.EFBIG, objection[0])
            settled, data = settled_stamp(status), stream.read()
        return Content(data, hashlib.sha256(data).digest()[:16], settled, status.st_mtime)

    def parse(self, source: str, data: bytes, seconds: float | None = None) -> Document:
        """`seconds` shortens the time limit."""
        if not data:
            raise UnreadableError("empty")
        suffix, limits = _suffix(source), self._limits
        limits = limits._replace(max_file_seconds=min(seconds or math.inf, limits.max_file_seconds))
        try:
            if suffix in self._readers:
                return self._readers[suffix].read(data)
            read = self.workers.read if formats.is_isolated(suffix) else formats.read
            return read(suffix, data, limits, self._pdf_engine)
        except (UnreadableError, PartError):
            raise
        except Exception as error:
            raise formats.refusal(error, limits) from error
