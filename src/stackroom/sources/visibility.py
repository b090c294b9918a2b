"""The one rule for which files this process's users may know of: its scope, and the teams that it is in."""

import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from stackroom.settings import Settings
from stackroom.sources.folders import Folders
from stackroom.sources.globs import fixed_part, matcher


def _comparable(path: str) -> str:
    """The file systems of macOS and Windows ignore case, so a pattern in another case must still hide its files."""
    path = unicodedata.normalize("NFC", path)
    return path if sys.platform == "linux" else path.casefold()


def _resolved(pattern: str) -> str:
    """Files are known by their real paths, so links in a pattern's fixed part are followed too."""
    written = Path(os.path.expanduser(pattern)).as_posix()
    fixed = fixed_part(written)
    return _comparable(
        Path(os.path.realpath(f"{fixed}/")).as_posix().rstrip("/") + written[len(fixed) :]
    )


def _any_of(patterns: Iterable[str]) -> Callable[[str], bool]:
    matchers = [matcher(_resolved(pattern)) for pattern in patterns]
    return lambda path: any(matches(path) for matches in matchers)


class Visibility:
    def __init__(self, settings: Settings, folders: Folders) -> None:
        self._folders, scope = folders, settings.scopes.get(settings.scope or "")
        unknown = [f"scope {settings.scope!r}"] if settings.scope is not None and not scope else []
        unknown += [f"team {team!r}" for team in settings.team if team not in settings.teams]
        self.fault = (
            f"The {unknown[0]} is not in the settings, so nothing is shown." if unknown else None
        )
        self.hides_any = bool(scope or settings.teams or unknown)
        included, excluded = (scope.include, scope.exclude) if scope else (None, ())
        claimed = [pattern for patterns in settings.teams.values() for pattern in patterns]
        self._patterns = [*(included or ()), *excluded, *claimed]
        self._included = None if included is None else _any_of(included)
        self._excluded, self._claimed = _any_of(excluded), _any_of(claimed)
        self._ours = _any_of(
            pattern for team in settings.team for pattern in settings.teams.get(team, ())
        )
        self.shows = (
            lru_cache(maxsize=500_000)(self._shows) if self.hides_any else lambda source: True
        )

    def _shows(self, source: str) -> bool:
        path = _comparable(self._folders.path(source))
        in_scope = (not self._included or self._included(path)) and not self._excluded(path)
        return not self.fault and in_scope and (self._ours(path) or not self._claimed(path))

    def idle_patterns(self, sources: Sequence[str]) -> list[str]:
        """Those that match no file: likely misspelt. One for a folder that exists but is not served is let be."""
        paths, idle = [_comparable(self._folders.path(source)) for source in sources], []
        for pattern in self._patterns:
            fixed = fixed_part(resolved := _resolved(pattern))
            is_elsewhere = (
                os.path.exists(fixed) and self._folders.source(os.path.realpath(fixed)) is None
            )
            if not is_elsewhere and not any(map(matcher(resolved), paths)):
                idle.append(pattern)
        return idle
