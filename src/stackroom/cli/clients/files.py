"""Reads a client's settings file, and puts our entry into it without losing anything."""

import json
import re
import shutil
import time
import tomllib
from collections.abc import Iterator, MutableMapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import tomlkit
import yaml

from stackroom.system import locations

Entry = dict[str, Any]
# A server's name, its entry, and the folder of the project that it belongs to, if any.
_Listed = tuple[str, Any, str | None]

# The keys that say how the server is reached. Those of an earlier entry are dropped.
_CONNECTION_KEYS = ("type", "command", "args", "url", "headers", "http_headers")
_TOML_COMMENT = re.compile(r"(?:^|(?<=\s))#[^\r\n]*")


def render(client: str, name: str, entry: Entry) -> str:
    """A settings file for the client that holds just this entry."""
    content = {_section(client): {name: entry}}
    if _uses_toml(client):
        return tomlkit.dumps(content)
    return json.dumps(content, indent=2) + "\n"


def entries(client: str, file: Path) -> Iterator[_Listed]:
    """Every server in the client's file. Claude Code keeps those of single projects there too."""
    content = _parse(client, _text_of(file))
    for name, entry in _table_in(content, _section(client)).items():
        yield name, entry, None
    if client == "claude-code":
        for project, settings in _table_in(content, "projects").items():
            for name, entry in _table_in(settings, "mcpServers").items():
                yield name, entry, project


def agent_entries(file: Path) -> Iterator[_Listed]:
    """The servers that a Claude Code sub-agent's file defines in its front matter."""
    try:
        front_matter = next(yaml.safe_load_all(_text_of(file)), None)
    except yaml.YAMLError as error:
        raise ValueError("its front matter is not valid YAML") from error
    servers = front_matter.get("mcpServers") if isinstance(front_matter, dict) else None
    for server in servers or ():
        if isinstance(server, dict):  # otherwise it only names a server that is defined elsewhere
            for name, entry in server.items():
                yield name, entry, None


def merge(
    client: str, name: str, entry: Entry, file: Path, starting_from: Path | None = None
) -> Path | None:
    """Puts the entry into the client's file, and returns the backup if one was needed.

    `starting_from` is the file that the client has read so far, if that is another.
    Raises `ValueError`, and changes nothing, if anything in the file would be lost.
    """
    file = file.resolve()
    old_text = _text_of(starting_from or file)
    content = _parse(client, old_text)
    servers = _table_in(content, _section(client))
    earlier_entry = _table_in(servers, name)

    servers[name] = _with_users_additions(entry, earlier_entry)
    if servers[name] == earlier_entry and file.exists():
        return None
    if _uses_toml(client):
        new_text = _edited_toml(old_text, content)
    else:
        new_text = _rewritten_json(old_text, content)
    return _replace(file, new_text, holds_token="url" in entry)


def _text_of(file: Path) -> str:
    return file.read_bytes().decode("utf-8-sig") if file.exists() else ""


def _parse(client: str, text: str) -> Any:
    if _uses_toml(client):
        return tomllib.loads(text)
    return json.loads(text.strip() or "{}", object_pairs_hook=_refuse_repeated_keys)


def _uses_toml(client: str) -> bool:
    return client == "codex"


def _section(client: str) -> str:
    """The key under which the client lists its servers."""
    return {"vscode": "servers", "codex": "mcp_servers"}.get(client, "mcpServers")


def _table_in(parent: object, key: str) -> dict[str, Any]:
    """The table under this key, which is added if it is missing."""
    table = parent.setdefault(key, {}) if isinstance(parent, dict) else None
    if not isinstance(table, dict):
        raise ValueError("it is not laid out as expected")
    return table


def _with_users_additions(entry: Entry, earlier: Entry) -> Entry:
    """The new entry, with what the user added to the earlier one, such as a key in a variable."""
    merged = dict(entry)
    for key, value in earlier.items():
        if key not in _CONNECTION_KEYS and key != "env":
            merged[key] = value
    if "command" in entry:  # an entry with a URL starts no process, and so has no variables
        variables = dict(earlier.get("env") or {}) | entry.get("env", {})
        if variables:
            merged["env"] = variables
    return merged


def _replace(file: Path, text: str, holds_token: bool) -> Path | None:
    """Writes the file, and returns the backup of the old one if there was one."""
    content = text.encode(errors="backslashreplace")
    if not file.exists():
        locations.write_atomically(file, content)
        return None
    microseconds = time.time_ns() // 1000
    backup = file.with_name(f"{file.name}.{microseconds}.bak")
    shutil.copy2(file, backup)
    locations.write_atomically(file, content)
    if not holds_token:  # a file with a token stays private, as it was just written
        shutil.copymode(backup, file)
    return backup


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        raise ValueError("a key stands twice")
    return table


def _rewritten_json(old_text: str, content: object) -> str:
    json.loads(old_text.strip() or "{}", parse_float=_refuse_rounding)
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def _refuse_rounding(number: str) -> None:
    as_rewritten = repr(float(number))
    if Decimal(as_rewritten) != Decimal(number):
        raise ValueError(f"the number {number} would be rounded")


def _edited_toml(old_text: str, content: dict[str, Any]) -> str:
    """The text, changed to hold `content`, with its layout and comments kept."""
    document = tomlkit.parse(old_text)
    _update(document, content)
    new_text = tomlkit.dumps(document)
    # tomlkit drops a comment along with the value that it stood beside, and none may be lost.
    dropped = [comment for comment in _TOML_COMMENT.findall(old_text) if comment not in new_text]
    if dropped:
        new_text = "\n".join([new_text, *dropped, ""])
    if tomllib.loads(new_text) != content:
        raise ValueError("its entry is written in a form that cannot be replaced safely")
    return new_text


def _update(table: MutableMapping[str, Any], wanted: dict[str, Any]) -> None:
    """Makes a TOML table equal to `wanted`, touching only the values that differ."""
    for key in table.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        present = table.get(key)
        if isinstance(present, dict) and isinstance(value, dict):
            _update(present, value)
        elif present != value:
            table[key] = value
