"""Each client's settings file, and how an entry goes into it without loss."""

import json
import os
import re
import shutil
import time
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any

import platformdirs

from stackroom import locations

_OURS = ("type", "command", "args", "url", "headers", "http_headers")


def usual_file(client: str) -> Path:
    home, apps = Path.home(), platformdirs.user_config_path(roaming=True)
    return {
        "claude-desktop": apps / "Claude/claude_desktop_config.json",
        "claude-code": Path(os.environ.get("CLAUDE_CONFIG_DIR") or home, ".claude.json"),
        "cursor": home / ".cursor/mcp.json",
        "vscode": apps / "Code/User/mcp.json",
        "codex": Path(os.environ.get("CODEX_HOME") or home / ".codex", "config.toml"),
    }[client]


def _section(client: str) -> str:
    return {"vscode": "servers", "codex": "mcp_servers"}.get(client, "mcpServers")


def render(client: str, name: str, entry: dict[str, Any]) -> str:
    if client != "codex":
        return json.dumps({_section(client): {name: entry}}, indent=2) + "\n"
    return "".join(
        [f"[mcp_servers.{name}]\n", *(f"{key} = {_toml(value)}\n" for key, value in entry.items())]
    )


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
        )
    return json.dumps(value, ensure_ascii=False)


def merge(client: str, name: str, entry: dict[str, Any], file: Path) -> Path | None:
    """Returns the backup, if one was needed. Raises `ValueError`, and changes nothing, if anything would be lost."""
    file = file.resolve()
    old = file.read_bytes().decode("utf-8-sig") if file.exists() else ""
    content = (
        tomllib.loads(old)
        if client == "codex"
        else json.loads(old.strip() or "{}", object_pairs_hook=_unique)
    )
    servers = content.setdefault(_section(client), {}) if isinstance(content, dict) else None
    if not isinstance(servers, dict) or not isinstance(earlier := servers.get(name, {}), dict):
        raise ValueError("it is not laid out as expected")
    # What the user added to our entry, such as a key among its variables, stays.
    servers[name] = entry | {
        key: value for key, value in earlier.items() if key not in (*_OURS, "env")
    }
    if "command" in entry and (variables := dict(earlier.get("env") or {}) | entry.get("env", {})):
        servers[name]["env"] = variables
    if servers[name] == earlier:
        return None
    new = _with_table(old, name, content) if client == "codex" else _rewritten(old, content)
    backup = file.with_name(f"{file.name}.{time.time_ns() // 1000}.bak") if file.exists() else None
    if backup:
        shutil.copy2(file, backup)
    locations.write_atomically(file, new.encode(errors="backslashreplace"))
    if backup and "url" not in entry:  # with a token in it, the file stays private
        shutil.copymode(backup, file)
    return backup


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key stands twice")
    return dict(pairs)


def _rewritten(old: str, content: object) -> str:
    def check(number: str) -> None:
        if Decimal(repr(float(number))) != Decimal(number):
            raise ValueError(f"the number {number} would be rounded")

    json.loads(old.strip() or "{}", parse_float=check)
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def _with_table(old: str, name: str, content: dict[str, Any]) -> str:
    """Only our table's lines are replaced, and comments stay. Parsing the result proves that nothing else changed."""
    table = re.compile(rf"^\[mcp_servers\.{name}(?:\.\w+)?\].*\n?(?:(?!\[).*\n|(?!\[).+)*", re.M)
    rest = table.sub(lambda found: "".join(re.findall(r"(?:^|(?<=\s))#.*\n?", found[0], re.M)), old)
    try:
        new = f"{rest.rstrip()}\n\n".lstrip() + render("codex", name, content["mcp_servers"][name])
        if tomllib.loads(new) == content:
            return new
    except (ValueError, TypeError):
        pass
    raise ValueError("its entry is written in a form that cannot be replaced safely")
