"""The corrections file. It is the user's data: what cannot be understood is never written over."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from stackroom import locations, userdata
from stackroom.text.terms import fold


class Correction(NamedTuple):
    question: str
    path: str  # absolute, so that it holds however the folder is served
    digest: str = ""  # of the file's content, by which it is known again under another name
    added: str = ""
    copies: tuple[str, ...] = ()  # other files of that content, none of which is this one renamed


def gist(question: str) -> str:
    """Equal for two questions that differ only in case, accents, spacing and the punctuation around words."""
    words = (word.strip("\"'“”‘’()¿¡?!.,;:。？！，") for word in re.split(r"\s+", fold(question)))
    return " ".join(filter(None, words)) or question.strip()


class Ledger:
    def __init__(self) -> None:
        self.file: Path = locations.data() / "corrections" / "corrections.json"
        self._seen: tuple[object, tuple[Correction, ...]] = None, ()

    def read(self) -> tuple[Correction, ...]:
        """As of the last write by any process, or by hand."""
        version = None
        with suppress(OSError):
            status = os.stat(self.file)
            version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if version != self._seen[0]:
            self._seen = version, self._load()
        return self._seen[1]

    def change(self, edit: Callable[[tuple[Correction, ...]], list[Correction]]) -> None:
        with FileLock(locations.private_folder(self.file.parent) / "lock"):
            userdata.save(
                self.file, "corrections", [entry._asdict() for entry in edit(self._load())]
            )

    def _load(self) -> tuple[Correction, ...]:
        return (
            userdata.load(self.file, "corrections", lambda entries: tuple(map(_parse, entries)))
            or ()
        )


def _parse(entry: dict[str, Any]) -> Correction:
    correction = Correction(**entry)._replace(copies=tuple(entry.get("copies", ())))
    if not all(isinstance(field, str) for field in (*correction[:-1], *correction.copies)):
        raise ValueError("a field is not text")
    return correction
