"""Says whether a list of patterns hides a path. As in git, the last one that matches decides.

Like git, it is asked about each file and folder by itself, which is what lets `!` bring a part of
a folder back. Every path here is absolute, and has forward slashes.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from stackroom.sources.globs import expression_for


class Pattern(NamedTuple):
    glob: str  # for a whole path if it has a slash, and otherwise for a name at any depth
    is_for_folders: bool = False
    ignores_case: bool = False
    is_negated: bool = False


def comparable(path: str, ignores_case: bool) -> str:
    """macOS stores an accent apart from its letter, and keyboards type the two as one."""
    return unicodedata.normalize("NFC", path.casefold() if ignores_case else path)


class _Group:
    """Patterns that differ only in their globs, so that two expressions can stand for all."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self.first, *others = patterns
        globs = [comparable(each.glob, each.ignores_case) for each in (self.first, *others)]
        self._match_name = expression_for(each for each in globs if "/" not in each).match
        self._match_path = expression_for(each for each in globs if "/" in each).match

    def matches(self, path: str, is_folder: bool) -> bool:
        if self.first.is_for_folders and not is_folder:
            return False
        path = comparable(path, self.first.ignores_case)
        return bool(self._match_name(path.rpartition("/")[2]) or self._match_path(path))


class PatternList:
    def __init__(self, patterns: Iterable[Pattern] = ()) -> None:
        self.patterns = tuple(patterns)
        self._covered_folders: dict[tuple[str, str], bool] = {}

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """True if a pattern takes the path, False if a `!` spares it, None if none matches."""
        for group in self._groups_from_last:
            if group.matches(path, is_folder):
                return not group.first.is_negated
        return None

    def covers(self, path: str, is_folder: bool, top: str = "") -> bool:
        """Whether it takes the path, or else a folder between that and `top`."""
        if path in (top, "") or not self.patterns:
            return False
        verdict = self.verdict(path, is_folder)
        if verdict is not None:
            return verdict
        folder = path.rpartition("/")[0]
        if (folder, top) not in self._covered_folders:
            self._covered_folders[folder, top] = self.covers(folder, True, top)
        return self._covered_folders[folder, top]

    @cached_property
    def _groups_from_last(self) -> Sequence[_Group]:
        """Between one `!` and the next, the order of the patterns makes no difference."""

        def kind(pattern: Pattern) -> tuple[bool, bool]:
            return pattern.is_for_folders, pattern.ignores_case

        runs = groupby(reversed(self.patterns), key=lambda pattern: pattern.is_negated)
        return [_Group(same) for _, run in runs for _, same in groupby(sorted(run, key=kind), kind)]
