"""Reads the block of YAML or TOML fields at the top of a Markdown file.

People type these fields by hand and often break the rules of YAML, so each is parsed alone, and a
fault in one costs no other. Every value stays text: `no` is not false, and `007` is not seven.
"""

import re
import tomllib
from collections import deque
from dataclasses import dataclass
from typing import Any

import yaml

# A block that is not closed within this many characters is ordinary text.
_MAX_BLOCK_LENGTH = 50_000
# No more of a value than this is parsed, since PyYAML is slow.
_MAX_VALUE_LENGTH = 5000
_MOST_NESTED = 1000

# The fields that say what a note is called, under each of their spellings.
_NAMING_FIELDS = {
    "title": "title",
    "tag": "tags",
    "tags": "tags",
    "alias": "aliases",
    "aliases": "aliases",
}

# Three dashes, then a field, or a comment and a field. Dashes before prose are a horizontal rule.
_OPENING = re.compile(r"---[ \t]*\n(?=\s*[#\"'\w][^\n]*:|\s*#[^\n]*\n\w+:)")
_TOML = re.compile(r"\+\+\+[ \t]*\n(?P<source>.*?)^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)
_CLOSING = re.compile(r"^(---|\.\.\.)[ \t]*$", re.MULTILINE)
# `name: value` at the start of a line, with the indented lines and list items that follow.
_FIELD = re.compile(r"^(?P<name>[^\s#:-][^:\n]*):(?P<value>.*(?:\n++[ \t-].*)*)", re.MULTILINE)
# Text in quotation marks, within which `#` starts no comment.
_QUOTED = re.compile("\".*\"|'.*'")
# The `#` with which YAML starts a comment.
_COMMENT_SIGN = re.compile(r"(?:^|\s)#")
# The dash before an item of a list.
_ITEM_DASH = re.compile(r"^[^\S\n]*- ", re.MULTILINE)
# Tags on one line are parted by commas or spaces.
_TAG_SEPARATOR = re.compile(r"[,\s]+")


@dataclass(frozen=True)
class FrontMatter:
    """A file's front matter, as `find_front_matter` gives it."""

    source: str  # the lines between the opening and the closing line
    end: int  # the offset in the file's text of the end of the closing line
    is_toml: bool = False

    def fields(self) -> dict[str, list[str]]:
        """Every field's values, by its name in lower case. Of two with one name the last counts.

        `tag` and `alias` are given as `tags` and `aliases`.
        """
        if self.is_toml:
            return _toml_fields(self.source)
        fields = {}
        for field in _FIELD.finditer(self.source):
            name = _name_of(field)
            if name in _NAMING_FIELDS:
                fields[_NAMING_FIELDS[name]] = _names(_NAMING_FIELDS[name], field["value"])
            else:
                fields[name] = _values(field["value"])
                structure = _load(field["value"]) if ": " in field["value"] else None
                for nested_name, value in _nested(name, structure):
                    if nested_name != name:
                        fields.setdefault(nested_name, []).append(value)
        return fields

    def without_naming_fields(self) -> str:
        """The source, with the lines of the title, tags and aliases left blank."""
        return _FIELD.sub(_blank_if_naming, self.source)


def find_front_matter(text: str) -> FrontMatter | None:
    """The front matter that the text starts with, if it has any."""
    in_toml = _TOML.match(text, 0, _MAX_BLOCK_LENGTH)
    if in_toml:
        return FrontMatter(in_toml["source"], in_toml.end(), is_toml=True)
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end(), opening.end() + _MAX_BLOCK_LENGTH)
    if not opening or not closing:
        return None
    return FrontMatter(text[opening.end() : closing.start()], closing.end())


def _toml_fields(source: str) -> dict[str, list[str]]:
    """If the whole is faulty, each line is parsed alone. Zola keeps tags among its `taxonomies`."""
    parsed = _toml(source)
    if not parsed:
        parsed = {name: value for line in source.split("\n") for name, value in _toml(line).items()}
    fields: dict[str, list[str]] = {}
    for full_name, value in _nested("", parsed):
        name = full_name.removeprefix(".").removeprefix("taxonomies.")
        fields.setdefault(_NAMING_FIELDS.get(name, name), []).append(value)
    return fields


def _nested(name: str, value: object) -> list[tuple[str, str]]:
    """Each text within a value, under a name such as `author.name`.

    Only so many are looked at, since a few lines of YAML can stand for billions.
    """
    found, waiting = [], deque([(name, value)])
    for _ in range(_MOST_NESTED):
        if not waiting:
            break
        name, value = waiting.popleft()
        if isinstance(value, dict):
            waiting += ((f"{name}.{key}".lower(), each) for key, each in value.items())
        elif isinstance(value, list):
            waiting += ((name, each) for each in value)
        elif value not in (None, ""):
            found.append((name, _toml_text(value)))
    return found


def _toml(source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(source, parse_float=str)
    except (ValueError, RecursionError):
        return {}


def _toml_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _name_of(field: re.Match[str]) -> str:
    return field["name"].strip(" \t\"'").lower()


def _blank_if_naming(field: re.Match[str]) -> str:
    if _name_of(field) in _NAMING_FIELDS:
        return "\n" * field[0].count("\n")
    return field[0]


def _parse(written: str) -> str | list[object] | None:
    """A field's value as text or a list, or None if YAML makes neither or would drop words.

    It would drop them after a `#`, as in `tags: #money #late` and `title: Invoice #4711 dispute`.
    """
    if _COMMENT_SIGN.search(_QUOTED.sub("", written)):
        return None
    value = _load(written)
    return value if isinstance(value, str | list) else None


def _load(written: str) -> object:
    try:
        # BaseLoader builds nothing but strings, lists and dictionaries.
        return yaml.load(f"field:{written[:_MAX_VALUE_LENGTH]}", yaml.BaseLoader)["field"]
    except (yaml.YAMLError, TypeError, KeyError, ValueError, OverflowError, RecursionError):
        return None


def _values(written: str) -> list[str]:
    """The values of an ordinary field.

    What is not text or a list of texts, such as `[[A note]]`, is kept as written, a value a line.
    """
    parsed = _parse(written)
    if isinstance(parsed, str):
        values = [parsed]
    elif parsed is not None and all(isinstance(item, str) for item in parsed):
        values = [str(item) for item in parsed]
    else:
        values = _ITEM_DASH.sub("", written).split("\n")
    return [value.strip() for value in values if value.strip()]


def _names(field_name: str, written: str) -> list[str]:
    """The values of `title`, `tags` or `aliases`, each without a leading `#`."""
    parsed = _parse(written)
    if parsed is None:
        parsed = _ITEM_DASH.sub(",", written).strip(" []\"'")

    if isinstance(parsed, list):
        items = [item for item in parsed if isinstance(item, str)]
    elif field_name == "tags":
        items = _TAG_SEPARATOR.split(parsed)
    elif field_name == "aliases":
        items = parsed.split(",")
    else:
        items = [parsed]
    names = [item.strip().lstrip("#") for item in items]
    return [name for name in names if name]
