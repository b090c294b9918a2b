"""Converts between a file's path and its source, which is the name under which it is cited.

A source is the path below a searched folder, with forward slashes and with unprintable characters
escaped. Where several folders are searched, it starts with a prefix that names the folder.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stackroom.errors import SettingsError
from stackroom.printable import escape_name, unescape_name

_BACKSLASH_THAT_IS_NO_ESCAPE = re.compile(r"\\(?!x[0-9a-f]{2})")
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")  # how Python holds a byte that is not UTF-8


class Root(NamedTuple):
    """One searched folder."""

    path: Path
    prefix: str  # what its files' sources start with: nothing, or a name and a slash

    def source(self, names: Sequence[str]) -> str:
        """The source of the file that these names lead to from this folder."""
        return self.prefix + "/".join(map(escape_name, names))

    def absolute(self, names: Sequence[str]) -> str:
        """The absolute path that these names lead to, with forward slashes and none at its end."""
        return "/".join([str(self.path).replace(os.sep, "/").rstrip("/"), *names])


class Folders:
    """All the searched folders."""

    def __init__(self, paths: Sequence[Path]) -> None:
        if not paths:
            raise SettingsError(
                "no folder to search: name one, or set `folders` in the settings file"
            )
        prefixes = _prefixes(sorted(paths))
        self.roots = [Root(path, prefix) for path, prefix in prefixes.items()]

    def require_present(self) -> None:
        """Raises `SettingsError` unless every one of them is a folder."""
        for root in self.roots:
            if os.path.isdir(root.path):
                continue
            if os.path.exists(root.path):
                fault = "is a file; name the folder that holds it"
            else:
                fault = "does not exist"
            raise SettingsError(f"the folder {escape_name(str(root.path))} {fault}. Check the path")

    def locate(self, source: str) -> tuple[Root, tuple[str, ...]]:
        """The root of a source from the catalog, and the names that lead from it to the file."""
        root = next(root for root in self.roots if source.startswith(root.prefix))
        names = filter(None, source.removeprefix(root.prefix).split("/"))
        return root, tuple(map(unescape_name, names) if "\\" in source else names)

    def path(self, source: str) -> str:
        """The absolute path of a source, with forward slashes."""
        root, names = self.locate(source)
        return root.absolute(names)

    def printed_path(self, source: str) -> str:
        """The same, with whatever cannot be shown safely escaped."""
        return escape_name(self.path(source))

    def source(self, path: str | Path) -> str | None:
        """The source of an absolute path, or None if that lies in no searched folder."""
        path = Path(path)
        # The roots are sorted, so where one holds another, this finds the inner one first.
        for root in reversed(self.roots):
            if path.is_relative_to(root.path):
                return root.source(path.relative_to(root.path).parts)
        return None

    def as_source(self, given: str) -> str:
        """The source that a person or a model means, who may write an absolute path or `./`."""
        source = self._source_of_absolute(given)
        if source is not None:
            return source
        if os.sep == "\\":
            given = _BACKSLASH_THAT_IS_NO_ESCAPE.sub("/", given)
        escaped = _UNDECODED_BYTE.sub(lambda byte: escape_name(byte[0]), given)
        valid_text = escaped.encode(errors="replace").decode()
        return valid_text.removeprefix("./")

    def _source_of_absolute(self, given: str) -> str | None:
        """The source of an absolute path as it is written, or else with its links followed."""
        if "\0" in given:  # no path has one, and the functions below would raise
            return None
        path = os.path.expanduser(given)
        if not os.path.isabs(path):
            return None
        for spelling in (os.path.normpath(path), os.path.realpath(path)):
            source = self.source(spelling)
            if source is not None:
                return source
        return None


def _prefixes(paths: list[Path]) -> dict[Path, str]:
    """A prefix for each folder. Each is one name and a slash, so none starts with another."""
    if len(paths) == 1:
        return {paths[0]: ""}
    prefixes: dict[Path, str] = {}
    for path in paths:
        names = _distinctive_ending(path, paths)
        label = "-".join(map(_label_of, names))
        while f"{label}/" in prefixes.values():
            label += "+"
        prefixes[path] = f"{label}/"
    return prefixes


def _distinctive_ending(path: Path, all_paths: list[Path]) -> tuple[str, ...]:
    """The fewest last names of the path that tell it from the other paths."""
    others = [other for other in all_paths if other != path]
    for depth in range(1, len(path.parts)):
        ending = path.parts[-depth:]
        if all(other.parts[-depth:] != ending for other in others):
            return ending
    return path.parts


def _label_of(name: str) -> str:
    """A folder's name as part of a prefix. The top of a path, such as `/` or `C:\\`, is tidied."""
    return escape_name(name.strip("/\\:")) or "root"
