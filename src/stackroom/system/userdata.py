"""Reads and writes the JSON files that cannot be made again, such as corrections and approvals.

Each file is `{"format": NUMBER, FIELD: CONTENT}`. One with another format number is refused, so
that it is never misread.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from stackroom.errors import StorageError
from stackroom.system import locations

FORMAT = 1
_Content = TypeVar("_Content")


def load(file: Path, field: str, parse: Callable[[Any], _Content]) -> _Content | None:
    """What `parse` makes of the file's content, or None if there is no such file."""
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError("another version of Stackroom wrote it")
        return parse(stored[field])
    except FileNotFoundError:
        return None
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise StorageError(
            f"cannot read {file} ({error}). It is left as it is; mend or move it"
        ) from error


def save(file: Path, field: str, content: object) -> None:
    text = json.dumps({"format": FORMAT, field: content}, indent=2, ensure_ascii=False)
    # A file name that is not valid Unicode becomes JSON escapes, and so is read back as it was.
    encoded = f"{text}\n".encode(errors="backslashreplace")
    try:
        locations.write_atomically(file, encoded)
    except OSError as error:
        raise StorageError(
            f"cannot write {file}: {error.strerror}. Check its space and permissions"
        ) from error


def lists(content: Any) -> dict[str, list[str]]:
    """A `parse` function for `load`, for content that maps names to lists."""
    return {name: list(values) for name, values in content.items()}
