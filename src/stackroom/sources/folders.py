"""The way between a file's path and its source, the name under which it is cited."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stackroom.errors import SettingsError
from stackroom.printable import escape_name, unescape_name


class Root(NamedTuple):
    path: Path
    prefix: str  # of its files' sources: empty, or ending in a slash

    def source(self, names: Sequence[str]) -> str:
        return self.prefix + "/".join(map(escape_name, names))


class Folders:
    def __init__(self, paths: Sequence[Path]) -> None:
        if not paths:
            raise SettingsError(
                "no folder to search: name one, or set `folders` in the settings file"
            )
        self.roots = [Root(path, prefix) for path, prefix in _prefixes(sorted(paths)).items()]

    def require_present(self) -> None:
        for path, _ in self.roots:
            if not os.path.isdir(path):
                fault = (
                    "is a file; name the folder that holds it"
                    if os.path.exists(path)
                    else "does not exist"
                )
                raise SettingsError(f"the folder {escape_name(str(path))} {fault}. Check the path")

    def locate(self, source: str) -> tuple[Root, list[str]]:
        """The root of a source from the catalog, and the names that lead from it to the file."""
        root = next(root for root in self.roots if source.startswith(root.prefix))
        return root, [unescape_name(name) for name in source[len(root.prefix) :].split("/") if name]

    def path(self, source: str) -> str:
        """The absolute path, with forward slashes."""
        root, names = self.locate(source)
        return "/".join([root.path.as_posix().rstrip("/"), *names])

    def source(self, path: str | Path) -> str | None:
        path = Path(path)
        holding = [root for root in self.roots if path.is_relative_to(root.path)]
        return holding[-1].source(path.relative_to(holding[-1].path).parts) if holding else None

    def as_source(self, given: str) -> str:
        """People and models also write an absolute path, or a leading `./`, where a source is meant."""
        if "\0" not in given and os.path.isabs(path := os.path.expanduser(given)):
            for spelling in (os.path.normpath(path), os.path.realpath(path)):
                if (found := self.source(spelling)) is not None:
                    return found
        if os.sep == "\\":
            given = re.sub(r"\\(?!x[0-9a-f]{2})", "/", given)
        given = re.sub(
            "[\udc80-\udcff]", lambda byte: escape_name(byte[0]), given
        )  # a name typed as its raw bytes
        return given.encode(errors="replace").decode().removeprefix("./")


def _prefixes(paths: list[Path]) -> dict[Path, str]:
    """Folders of one name are told apart by the folders above them, and no prefix starts with another."""
    if len(paths) == 1:
        return {paths[0]: ""}
    prefixes: dict[Path, str] = {}
    for path in paths:
        depth = 1
        while depth < len(path.parts) and any(
            o != path and o.parts[-depth:] == path.parts[-depth:] for o in paths
        ):
            depth += 1
        prefix = "-".join(escape_name(name.strip("/\\:")) or "root" for name in path.parts[-depth:])
        while f"{prefix}/" in prefixes.values():
            prefix += "+"
        prefixes[path] = f"{prefix}/"
    return prefixes
