"""The corrections file. It is the user's data: what cannot be understood is never written over."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from stackroom import locations
from stackroom.errors import StorageError
from stackroom.index.terms import fold

FORMAT = 1


class Correction(NamedTuple):
    question: str
    path: str  # absolute, so that it holds however the folder is served
    digest: str = ""  # of the file's content, by which it is known again under another name
    added: str = ""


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
        try:
            status = os.stat(self.file)
            if (version := (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)) != self._seen[0]:
                self._seen = version, _parse(self.file.read_bytes())
            return self._seen[1]
        except FileNotFoundError:
            return ()
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise StorageError(f"cannot read {self.file} ({error}). It is left as it is; mend or move it") from error

    def change(self, edit: Callable[[tuple[Correction, ...]], list[Correction]]) -> None:
        try:
            with FileLock(locations.private_folder(self.file.parent) / "lock"):
                self._seen = None, ()
                content = {"format": FORMAT, "corrections": [entry._asdict() for entry in edit(self.read())]}
                text = json.dumps(content, indent=2, ensure_ascii=False)
                # A name that is no valid text is written as JSON escapes, and so read back as it was.
                locations.write_atomically(self.file, f"{text}\n".encode(errors="backslashreplace"))
        except OSError as error:
            raise StorageError(
                f"cannot write {self.file}: {error.strerror}. Check its space and permissions"
            ) from error


def _parse(data: bytes) -> tuple[Correction, ...]:
    content = json.loads(data)
    if content["format"] != FORMAT:
        raise ValueError("another version of Stackroom wrote it")
    corrections = tuple(Correction(**entry) for entry in content["corrections"])
    if not all(isinstance(field, str) for correction in corrections for field in correction):
        raise ValueError("a field is not text")
    return corrections
