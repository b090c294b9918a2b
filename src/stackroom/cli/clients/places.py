"""Where each client keeps its settings."""

import os
import sys
from pathlib import Path

CLIENTS = ("claude-desktop", "claude-code", "cursor", "vscode", "codex")
_DESKTOP_FILE = "Claude/claude_desktop_config.json"


def settings_files(client: str) -> list[Path]:
    """The client's settings files for this user. It reads the first that exists."""
    home = Path.home()
    if client == "claude-desktop":
        return [folder / _DESKTOP_FILE for folder in (*_packaged_claude(), _applications())]
    files = {
        "claude-code": _folder_in("CLAUDE_CONFIG_DIR", home) / ".claude.json",
        "cursor": home / ".cursor/mcp.json",
        "vscode": _applications() / "Code/User/mcp.json",
        "codex": _folder_in("CODEX_HOME", home / ".codex") / "config.toml",
    }
    return [files[client]]


def file_in_use(client: str) -> Path:
    """The settings file that the client reads now. It may not exist."""
    files = settings_files(client)
    return next((file for file in files if file.exists()), files[0])


def librarian_file() -> Path:
    """Where Claude Code looks for the user's own sub-agent of this name."""
    return _folder_in("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / "agents/librarian.md"


def _applications() -> Path:
    """The folder in which desktop apps keep their settings.

    platformdirs is not asked, since on macOS it follows XDG_CONFIG_HOME and these apps do not.
    """
    home = Path.home()
    folders = {
        "darwin": home / "Library/Application Support",
        "win32": _folder_in("APPDATA", home / "AppData/Roaming"),
    }
    return folders.get(sys.platform, _folder_in("XDG_CONFIG_HOME", home / ".config"))


def _packaged_claude() -> list[Path]:
    """On Windows, the private AppData that Claude Desktop has if it came as an MSIX package."""
    packages = _folder_in("LOCALAPPDATA", Path.home() / "AppData/Local") / "Packages"
    found = sorted(packages.glob("Claude_*")) if sys.platform == "win32" else []
    return [package / "LocalCache/Roaming" for package in found]


def _folder_in(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
