"""Reads a `.gitignore`, and decides as git does.

pathspec lets a pattern for a folder also decide for all that is below it. Git asks about each
file and folder by itself, which is what lets `!` bring a part of a folder back.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from wcmatch import glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.NODOTDIR | glob.FORCEUNIX | glob.CASE
# A line without the spaces at its end, unless they are escaped. Git never matches one that ends
# within a bracket or an escape.
_WELL_FORMED = re.compile(r"((?:\\.|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]\\])*+\]|[^\\\[])*?) *")


class _Pattern(NamedTuple):
    expression: re.Pattern[str]
    is_anchored: bool  # it is compared with the path from the ignore file's folder, not the name
    is_for_folders: bool
    ignores: bool


class IgnoreFile(NamedTuple):
    name: str
    depth: int  # of the folder that holds it
    text: str

    def ignores(self, names: Sequence[str], is_folder: bool) -> bool | None:
        """The last pattern that matches decides; None if none does. `names` start at the root."""
        path = _by_bytes("/".join(names[self.depth :]))
        name = path.rpartition("/")[2]
        for pattern in _patterns_from_last(self.text):
            if (is_folder or not pattern.is_for_folders) and pattern.expression.match(
                path if pattern.is_anchored else name
            ):
                return pattern.ignores
        return None


def _by_bytes(text: str) -> str:
    """A character for each byte, since git's `?` stands for one byte."""
    return text.encode(errors="surrogateescape").decode("latin-1")


@lru_cache(maxsize=256)
def _patterns_from_last(text: str) -> list[_Pattern]:
    return list(filter(None, map(_pattern, reversed(re.split(r"\r?\n", _by_bytes(text))))))


def _pattern(line: str) -> _Pattern | None:
    well_formed = None if line.startswith("#") else _WELL_FORMED.fullmatch(line)
    written = well_formed[1].removeprefix("!") if well_formed else ""
    path = written.removesuffix("/")
    names = ["**" if re.fullmatch(r"\*{2,}", name) else name for name in path.split("/")]
    is_anchored = len(names) > 1
    if is_anchored and not names[0]:
        del names[0]
    if not all(names):
        return None
    if names[-1] == "**":  # all that is within the folder, but not the folder itself
        names.append("*")
    (expression,), _ = glob.translate("/".join(names), flags=_FLAGS)
    return _Pattern(re.compile(expression), is_anchored, written.endswith("/"), line[0] != "!")
