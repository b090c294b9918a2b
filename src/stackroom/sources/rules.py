"""Which files and folders are left out on purpose, and why."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from stackroom.errors import SettingsError

IGNORE_FILES = (".gitignore", ".stackroomignore")
_DEPENDENCY_FOLDERS = {
    "node_modules",
    "bower_components",
    "__pycache__",
    "site-packages",
    "venv",
    "Pods",
    "__MACOSX",
}
_key_file = re.compile(
    r"id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|.*\.(pem|key|p12|pfx|ppk|jks|keystore|kdbx|gpg|env)|\.env(\..*)?|\.netrc"
    r"|credentials(\.json)?|client_secret.*\.json|secrets\.(json|ya?ml|toml)",
    re.I | re.S,
)
_generated = re.compile(r"package-lock\.json|pnpm-lock\.yaml|.*\.min\.(js|css)", re.S)
_temporary = re.compile(r"~\$.*|.*~|#.*#|.*\.(swp|tmp|crdownload|part)", re.I | re.S)


class IgnoreFile(NamedTuple):
    name: str
    depth: int  # of the folder that holds it
    spec: GitIgnoreSpec

    @classmethod
    def parse(cls, name: str, depth: int, text: str) -> "IgnoreFile":
        return cls(name, depth, GitIgnoreSpec.from_lines(filter(_is_pattern, text.splitlines())))


def _is_pattern(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False  # git passes over such a line too
    return True


class IgnoreRules:
    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        if faulty := [pattern for pattern in (*include, *exclude) if not _is_pattern(pattern)]:
            raise SettingsError(
                f"{faulty[0]!r} is not a pattern; write `include` and `exclude` as in a .gitignore"
            )
        self._include = GitIgnoreSpec.from_lines(include) if include else None
        self._exclude = GitIgnoreSpec.from_lines(exclude) if exclude else None
        self._included = [pattern.rstrip("/").split("/") for pattern in include]

    def reason(
        self, names: Sequence[str], is_folder: bool, ignore_files: Sequence[IgnoreFile]
    ) -> str | None:
        """Why to leave this out, given that the folder above it was entered. `names` lead to it from the root."""
        name, slash = names[-1], "/" if is_folder else ""
        if self._exclude and self._exclude.match_file("/".join(names) + slash):
            return "excluded by the settings"
        if not is_folder and _key_file.fullmatch(name):
            return "key file"
        if not is_folder and _temporary.fullmatch(name):
            return "temporary file"
        if name.startswith(".") and not self._is_named(name):
            return "hidden"
        if is_folder and name in _DEPENDENCY_FOLDERS and not self._is_named(name):
            return "dependency folder"
        if self._include and (
            self._leads_to_included(names)
            if is_folder
            else self._include.match_file("/".join(names))
        ):
            return None
        if not is_folder and _generated.fullmatch(name):
            return "generated file"
        for file in reversed(ignore_files):  # the nearest one that has an opinion decides
            if (
                ignored := file.spec.check_file("/".join(names[file.depth :]) + slash).include
            ) is not None:
                return f"ignored by {file.name}" if ignored else None
        return None

    def _is_named(self, name: str) -> bool:
        """A wildcard alone does not bring in `.git` or `node_modules`: the pattern has to spell out their start."""
        return any(
            part[:1] == name[0] and fnmatchcase(name, part)
            for parts in self._included
            for part in parts
        )

    def _leads_to_included(self, names: Sequence[str]) -> bool:
        for parts in self._included:
            fixed = [part for part in parts[: parts.index("**") if "**" in parts else None] if part]
            if len(parts) == 1 or all(map(fnmatchcase, names, fixed)):
                return True
        return False
