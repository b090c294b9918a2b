"""Decides which files this process's users may know of, from its scope and its teams.

A file is shown if it is in the scope, and either no team claims it or one of our teams does.
"""

import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from stackroom.settings import Scope, Settings
from stackroom.sources.folders import Folders
from stackroom.sources.globs import fixed_part, matcher

_REMEMBERED_SOURCES = 500_000


class Visibility:
    """The one rule for what is shown.

    `fault` says why nothing is shown, if the settings choose a scope or team that they lack.
    `hides_any` is false when every file is sure to be shown.
    """

    def __init__(self, settings: Settings, folders: Folders) -> None:
        self._folders = folders
        chosen_scope = None if settings.scope is None else settings.scopes.get(settings.scope)
        self.fault = unknown_choice(settings)
        self.hides_any = bool(chosen_scope or settings.teams or self.fault)

        scope = chosen_scope or Scope()  # by default, it holds everything
        claimed = _patterns_of(settings.teams, settings)
        self._patterns = [*(scope.include or ()), *scope.exclude, *claimed]
        self._is_included = None if scope.include is None else _any_of(scope.include)
        self._is_excluded = _any_of(scope.exclude)
        self._is_claimed = _any_of(claimed)
        self._is_claimed_by_us = _any_of(_patterns_of(settings.team, settings))
        self._decide_once = lru_cache(maxsize=_REMEMBERED_SOURCES)(self._decide)

    def shows(self, source: str) -> bool:
        return not self.hides_any or self._decide_once(source)

    def _decide(self, source: str) -> bool:
        if self.fault:
            return False
        path = _comparable(self._folders.path(source))
        if self._is_included is not None and not self._is_included(path):
            return False
        if self._is_excluded(path):
            return False
        return self._is_claimed_by_us(path) or not self._is_claimed(path)

    def idle_patterns(self, sources: Sequence[str]) -> list[str]:
        """The patterns that match none of these sources, and so are likely to be misspelt."""
        paths = [_comparable(self._folders.path(source)) for source in sources]
        idle = []
        for pattern in self._patterns:
            resolved = _resolved(pattern)
            if not self._is_for_another_folder(resolved) and not any(map(matcher(resolved), paths)):
                idle.append(pattern)
        return idle

    def _is_for_another_folder(self, pattern: str) -> bool:
        """Whether the pattern is about a folder that exists, but is not searched here."""
        folder = fixed_part(pattern)
        return os.path.exists(folder) and self._folders.source(os.path.realpath(folder)) is None


def unknown_choice(settings: Settings) -> str | None:
    """A sentence about the first chosen scope or team that the settings do not define, if any."""
    if settings.scope is not None and settings.scope not in settings.scopes:
        return f"The scope {settings.scope!r} is not in the settings, so nothing is shown."
    for team in settings.team:
        if team not in settings.teams:
            return f"The team {team!r} is not in the settings, so nothing is shown."
    return None


def _patterns_of(teams: Iterable[str], settings: Settings) -> list[str]:
    return [pattern for team in teams for pattern in settings.teams.get(team, ())]


def _any_of(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether a comparable path matches any of the patterns."""
    matchers = [matcher(_resolved(pattern)) for pattern in patterns]
    return lambda path: any(matches(path) for matches in matchers)


def _resolved(pattern: str) -> str:
    """The pattern with the links in its fixed part followed, since files go by their real paths."""
    written = Path(os.path.expanduser(pattern)).as_posix()
    fixed = fixed_part(written)
    wildcards = written.removeprefix(fixed)
    real_folder = Path(os.path.realpath(f"{fixed}/")).as_posix().rstrip("/")
    return _comparable(real_folder + wildcards)


def _comparable(path: str) -> str:
    """A path or a pattern in the one spelling in which they are compared.

    macOS and Windows ignore case, so there a pattern in another case must still hide its files.
    """
    composed = unicodedata.normalize("NFC", path)
    return composed if sys.platform == "linux" else composed.casefold()
