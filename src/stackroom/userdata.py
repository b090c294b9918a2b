"""The JSON files that are the user's own. Each carries a format number, and one of another format is never misread."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from stackroom import locations
from stackroom.errors import StorageError

FORMAT = 1
_Content = TypeVar("_Content")


def load(file: Path, field: str, parse: Callable[[Any], _Content]) -> _Content | None:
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
    try:
        # A name that is no valid text is written as JSON escapes, and so read back as it was.
        locations.write_atomically(file, f"{text}\n".encode(errors="backslashreplace"))
    except OSError as error:
        raise StorageError(
            f"cannot write {file}: {error.strerror}. Check its space and permissions"
        ) from error


def lists(content: Any) -> dict[str, list[str]]:
    return {name: list(values) for name, values in content.items()}
