"""Takes a tool's arguments as clients and models send them, which is seldom as the schema says."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from stackroom.errors import RequestError
from stackroom.printable import one_line, some_of

_NOT_GIVEN: tuple[object, ...] = (None, "", 0, [], {})
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_whole_number = re.compile(r"\s*(-?\d{1,15})(\.0*)?\s*")
_EXAMPLES = {
    "string": "text",
    "integer": "a whole number, such as 5",
    "boolean": "true or false",
    "array": 'a list of texts, such as ["late fee"]',
}


def tidied(given: Mapping[str, Any], schema: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The arguments in the schema's types, and a note on unknown ones. Raises `RequestError`."""
    known = schema["properties"]
    filled = {name: value for name, value in given.items() if value not in _NOT_GIVEN}
    arguments = {}
    for name in filled.keys() & known.keys():
        kind = known[name]["type"]
        value = _as(kind, filled[name])
        if value is None:
            shown = one_line(json.dumps(filled[name], ensure_ascii=False), 40)
            raise RequestError(f"{name} is {shown}; give {_EXAMPLES[kind]}")
        if value:
            arguments[name] = value

    missing = [name for name in schema.get("required", ()) if name not in arguments]
    if missing:
        raise RequestError(f"{missing[0]} is missing; the arguments are {', '.join(known)}")
    unknown = [one_line(name, 40) for name in filled if name not in known]
    if not unknown:
        return arguments, []
    note = f"Ignored, as no such argument exists: {some_of(unknown, 5)}."
    return arguments, [f"Note: {note} The arguments are {', '.join(known)}."]


def _as(kind: str, value: Any) -> Any:
    """None if it cannot be of that kind."""
    if kind == "array":
        return _as_texts(value)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, str | int | float):
        return None
    text = value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
    if kind == "integer":
        number = _whole_number.fullmatch(text)
        return int(number[1]) if number else None
    return _TRUTHS.get(text.strip().lower()) if kind == "boolean" else text


def _as_texts(value: Any) -> list[str] | None:
    if isinstance(value, str) and value.lstrip().startswith("["):  # a list, sent as its JSON
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    items = value if isinstance(value, list) else [value]
    texts = [_as("string", item) for item in items if item not in _NOT_GIVEN]
    return None if None in texts else texts
