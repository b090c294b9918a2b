"""Decides which files this process's users may know of, from its scope and its teams.

A file is shown if it is in the scope, and either no team claims it or one of our teams does.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from stackroom.errors import SettingsError
from stackroom.seal.opening import list_folder
from stackroom.settings import Scope, Settings
from stackroom.sources.folders import Folders
from stackroom.sources.gate.patterns import PatternList, comparable
from stackroom.sources.gate.readings import as_meant, fixed_paths, fixed_start, named_paths


class Audience:
    """Making one raises `SettingsError` if a pattern has too many alternatives."""

    def __init__(self, settings: Settings, folders: Folders) -> None:
        self.settings = settings
        self._folders = folders
        scope = settings.scopes.get(settings.scope, Scope()) if settings.scope else Scope()
        claimed = [pattern for patterns in settings.teams.values() for pattern in patterns]
        ours = [pattern for team in settings.team for pattern in settings.teams.get(team, ())]
        self._included = None if scope.include is None else _inclusion(scope.include)
        self._excluded = _list_of(scope.exclude)
        # The claims of all teams and of ours: first in their own case, and then in any.
        self._claims = [
            (_list_of(claimed, exact), _list_of(ours, exact)) for exact in (True, False)
        ]
        self._patterns_by_owner = {
            f"scope {settings.scope!r}": (*(scope.include or ()), *scope.exclude),
            **{f"team {team!r}": patterns for team, patterns in settings.teams.items()},
        }

    def has_patterns(self) -> bool:
        return self._included is not None or any(self._patterns_by_owner.values())

    def may_see(self, path: str) -> bool:
        if self._included is not None and not self._included.covers(path, is_folder=True):
            return False
        if self._excluded.covers(path, is_folder=True):
            return False
        for by_any_team, by_ours in self._claims:
            if by_any_team.covers(path, is_folder=True):
                return by_ours.covers(path, is_folder=True)
        return True

    def fault(self) -> str | None:
        """Why nothing may be shown, as of now. It names no pattern, which would tell too much."""
        unknown = unknown_choice(self.settings)
        if unknown:
            return unknown
        for owner, patterns in self._patterns_by_owner.items():
            if any(all(map(self._may_be_renamed, named_paths(each))) for each in patterns):
                return (
                    f"A folder or file of the {owner} is gone, and may have been renamed, so "
                    "nothing is shown. Correct its pattern in the settings."
                )
        return None

    def idle_patterns(self, sources: Sequence[str]) -> Iterator[str]:
        """The patterns that match none of these sources, and so are likely to be misspelt."""
        for patterns in self._patterns_by_owner.values():
            for pattern in patterns:
                matches = _list_of([pattern]).covers
                is_used = any(matches(self._folders.path(each), True) for each in sources)
                if not is_used and any(map(self._bears_on_the_folders, fixed_paths(pattern))):
                    yield pattern

    def _may_be_renamed(self, path: str) -> bool:
        """Whether it is gone from a place where, under a new name, it would be searched."""
        start = Path(os.path.realpath(fixed_start(path) or "/"))
        if not any(start.is_relative_to(root.path) for root in self._folders.roots):
            path = fixed_start(path)  # its wildcards stand for folders that cannot be listed
        return not self._exists(path) and self._bears_on_the_folders(path)

    def _bears_on_the_folders(self, path: str) -> bool:
        """Whether the part of the path that exists is in or above a searched folder."""
        existing = next(filter(os.path.lexists, [Path(path), *Path(path).parents]), None)
        real = Path(os.path.realpath(existing)) if existing else None
        roots = (root.path for root in self._folders.roots)
        return bool(real and any(real.is_relative_to(r) or r.is_relative_to(real) for r in roots))

    def _exists(self, path: str) -> bool:
        """In any case or Unicode form. A member counts as there if its container is."""
        if not path or os.path.lexists(path):
            return True
        wanted = [comparable(name, True) for name in Path(os.path.realpath(path)).parts]
        for root in self._folders.roots:
            top = root.path.parts
            if all(map(_fits, top, wanted)) and _holds(root.path, [], wanted[len(top) :]):
                return True
        return False


def _list_of(texts: Iterable[str], keeps_case: bool = False) -> PatternList:
    """A pattern for all within a folder also takes the folder, whose name may tell much."""
    patterns = []
    for text in texts:
        whole = re.sub(r"(?<=.)[/\\]\*\*[/\\]?$", "", text)
        try:
            patterns += as_meant(whole, base="", shows=keeps_case)
        except ValueError as error:
            raise SettingsError(f"the pattern {text!r} has {error}; split it up") from None
    return PatternList(patterns)


def _inclusion(texts: Sequence[str]) -> PatternList:
    """Each pattern keeps its case, so that it shows no more than is meant, unless that is wrong."""
    _list_of(texts)  # which refuses a bad one
    lists = (_list_of([text], any(map(os.path.lexists, fixed_paths(text)))) for text in texts)
    return PatternList(pattern for each in lists for pattern in each.patterns)


def _holds(root: Path, folder: list[str], wanted: Sequence[str]) -> bool:
    """Whether these comparable names lead to something from the folder."""
    if not wanted or root.joinpath(*folder).is_file():
        return True
    try:
        with list_folder(root, folder) as entries:
            names = [each.name for each in entries if _fits(each.name, wanted[0])]
    except OSError:
        return False
    return any(_holds(root, [*folder, name], wanted[1:]) for name in names)


def _fits(name: str, wanted: str) -> bool:
    """The wanted name may have wildcards. Brackets may also be themselves."""
    name = comparable(name, ignores_case=True)
    return name == wanted or fnmatchcase(name, wanted)


def unknown_choice(settings: Settings) -> str | None:
    """A sentence about the first chosen scope or team that the settings do not define, if any."""
    if settings.scope is not None and settings.scope not in settings.scopes:
        return f"The scope {settings.scope!r} is not in the settings, so nothing is shown."
    for team in settings.team:
        if team not in settings.teams:
            return f"The team {team!r} is not in the settings, so nothing is shown."
    return None
