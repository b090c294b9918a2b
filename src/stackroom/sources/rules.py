"""Which files and folders are left out on purpose, and why."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from pathspec import GitIgnoreSpec

from stackroom.errors import SettingsError
from stackroom.sources.ignore_files import IgnoreFile

IGNORE_FILES = (".gitignore", ".stackroomignore")
VIRTUAL_ENVIRONMENT_FILE = "pyvenv.cfg"
_DEPENDENCY_FOLDERS = set(
    "node_modules bower_components __pycache__ site-packages venv Pods __MACOSX".split()
)
_HIDDEN_BY_WINDOWS = ("$RECYCLE.BIN", "SYSTEM VOLUME INFORMATION")
_key_file = re.compile(
    r"""id_(rsa|dsa|ecdsa|ed25519)(_\w+)?
    | .*\.(pem|key|p12|pfx|ppk|jks|keystore|kdbx|gpg|env)
    | \.env(\..*)? | \.netrc
    | credentials(\.json)? | client_secret.*\.json | secrets\.(json|ya?ml|toml)""",
    re.I | re.S | re.X,
)
_generated_file = re.compile(r"package-lock\.json|pnpm-lock\.yaml|.*\.min\.(js|css)", re.S)
_temporary_file = re.compile(r"~\$.*|.*~|#.*#|.*\.(swp|tmp|crdownload|part)", re.I | re.S)


def is_key_file(name: str) -> bool:
    """Whether it is likely to hold a password or a key. Such a file is neither read nor named."""
    return _key_file.fullmatch(name) is not None


def has_hidden_name(name: str) -> bool:
    """The folders of Windows go by name too, since other systems may not see their attributes."""
    return name.startswith(".") or name.upper() in _HIDDEN_BY_WINDOWS


def _is_pattern(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


class IgnoreRules:
    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        for pattern in (*include, *exclude):
            if not _is_pattern(pattern):
                raise SettingsError(
                    f"{pattern!r} is not a pattern; "
                    "write `include` and `exclude` as in a .gitignore"
                )
        self._include = GitIgnoreSpec.from_lines(include) if include else None
        self._exclude = GitIgnoreSpec.from_lines(exclude) if exclude else None
        self._include_parts = [pattern.rstrip("/").split("/") for pattern in include]

    def reason(
        self,
        names: Sequence[str],
        is_folder: bool,
        ignore_files: Sequence[IgnoreFile],
        is_hidden: bool,
    ) -> str | None:
        """Why to leave this out, given that the folder above it was entered.

        `names` lead to it from the root.
        """
        name = names[-1]
        if self._exclude and self._exclude.match_file(_as_path(names, is_folder)):
            return "excluded by the settings"
        if not is_folder and is_key_file(name):
            return "key file"
        if not is_folder and _temporary_file.fullmatch(name):
            return "temporary file"
        if is_hidden and not self._is_spelt_out(name):
            return "hidden"
        if is_folder and name in _DEPENDENCY_FOLDERS and not self._is_spelt_out(name):
            return "dependency folder"
        if self._is_included(names, is_folder):
            return None
        if not is_folder and _generated_file.fullmatch(name):
            return "generated file"
        # `include` may have led into a folder that is ignored. The rest of that stays ignored.
        for depth in range(1, len(names)) if self._include else ():
            reason = _ignored_by(ignore_files, names[:depth], is_folder=True)
            if reason:
                return reason
        return _ignored_by(ignore_files, names, is_folder)

    def _is_spelt_out(self, name: str) -> bool:
        """No wildcard brings in `.git` or `node_modules`: a pattern must start as they do."""
        parts = (part for pattern in self._include_parts for part in pattern)
        return any(part[:1] == name[0] and fnmatchcase(name, part) for part in parts)

    def _is_included(self, names: Sequence[str], is_folder: bool) -> bool:
        """A folder counts as included if an included file could lie below it."""
        if not self._include:
            return False
        if not is_folder:
            return self._include.match_file("/".join(names))
        for parts in self._include_parts:
            leading = parts[: parts.index("**")] if "**" in parts else parts
            matches_at_any_depth = len(parts) == 1
            if matches_at_any_depth or all(map(fnmatchcase, names, filter(None, leading))):
                return True
        return False


def _ignored_by(files: Sequence[IgnoreFile], names: Sequence[str], is_folder: bool) -> str | None:
    """The nearest ignore file that has an opinion decides."""
    for file in reversed(files):
        is_ignored = file.ignores(names, is_folder) if file.depth < len(names) else None
        if is_ignored is not None:
            return f"ignored by {file.name}" if is_ignored else None
    return None


def _as_path(names: Sequence[str], is_folder: bool) -> str:
    path = "/".join(names)
    return f"{path}/" if is_folder else path
