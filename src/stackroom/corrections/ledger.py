"""The corrections file. It is the user's data: what cannot be understood is never written over."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from stackroom.corrections.spots import Spot
from stackroom.errors import StorageError
from stackroom.system import locations, userdata
from stackroom.text.terms import fold

_PUNCTUATION = "\"'“”‘’()¿¡?!.,;:。？！，"
_LOCK_SECONDS = 10


class Correction(NamedTuple):
    question: str
    path: str  # absolute, so that it holds however the folder is served
    digest: str = ""  # of the file's content, by which it is known again under another name
    added: str = ""
    copies: tuple[str, ...] = ()  # other files of that content, none of which is this one renamed
    spot: Spot | None = None  # the passage, if it names one


def gist(question: str) -> str:
    """Equal for questions that differ only in case, accents, spacing and punctuation."""
    words = (word.strip(_PUNCTUATION) for word in fold(question).split())
    return " ".join(filter(None, words)) or question.strip()


class Ledger:
    def __init__(self) -> None:
        self.file: Path = locations.data() / "corrections" / "corrections.json"
        self._corrections: tuple[Correction, ...] = ()
        self._version: object = None  # of the file that they were read from
        self._lock = threading.Lock()

    def read(self) -> tuple[Correction, ...]:
        """As of the last write by any process, or by hand."""
        with self._lock:
            version = None
            with suppress(OSError):
                status = os.stat(self.file)
                version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            if version != self._version:
                self._corrections = self._load()
                self._version = version
            return self._corrections

    def change(self, edit: Callable[[tuple[Correction, ...]], list[Correction]]) -> None:
        try:
            with FileLock(locations.private_folder(self.file.parent) / "lock", _LOCK_SECONDS):
                entries = list(map(_as_entry, edit(self._load())))
                userdata.save(self.file, "corrections", entries)
        except Timeout:
            raise StorageError(
                f"another process has been writing {self.file} for {_LOCK_SECONDS} s; "
                "if it is suspended, resume or end it, and try again"
            ) from None
        except OSError as error:
            raise StorageError(
                f"cannot write {self.file}: {error.strerror}. Check its space and permissions"
            ) from error

    def _load(self) -> tuple[Correction, ...]:
        return userdata.load(self.file, "corrections", _parse_all) or ()


def _as_entry(correction: Correction) -> dict[str, Any]:
    """One that names no passage is written as earlier releases write and read it."""
    entry = correction._asdict()
    spot = entry.pop("spot")
    return entry | {"spot": spot._asdict()} if spot else entry


def _parse_all(entries: list[dict[str, Any]]) -> tuple[Correction, ...]:
    return tuple(map(_parse, entries))


def _parse(entry: dict[str, Any]) -> Correction:
    correction = Correction(**entry)._replace(copies=tuple(entry.get("copies", ())))
    texts = correction.question, correction.path, correction.digest, correction.added
    if not all(isinstance(text, str) for text in (*texts, *correction.copies)):
        raise ValueError("a field is not text")
    return correction._replace(spot=_parse_spot(entry["spot"])) if "spot" in entry else correction


def _parse_spot(entry: dict[str, Any]) -> Spot:
    spot = Spot(**entry)
    numbers = spot.page, spot.first_line, spot.last_line
    if not isinstance(spot.words, str) or not all(isinstance(n, int | None) for n in numbers):
        raise ValueError("a passage is not given as numbers and words")
    return spot
