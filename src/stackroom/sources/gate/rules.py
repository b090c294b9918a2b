"""Puts the rules that keep files out of the index in their order, and gives the reason for each."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from stackroom.errors import SettingsError
from stackroom.sources.folders import Root
from stackroom.sources.gate import built_in
from stackroom.sources.gate.ignore_files import FolderRules, IgnoreFiles
from stackroom.sources.gate.patterns import Pattern, PatternList, comparable
from stackroom.sources.gate.readings import as_meant
from stackroom.sources.globs import escaped
from stackroom.sources.skips import DELETED_MAIL, KEY_FILE, Skip, SkipKind

PathNames = tuple[str, ...]  # those that lead from a root to a file or folder
EXCLUDED = Skip(SkipKind.PRIVATE, "excluded by the settings")
_NO_RULES = FolderRules()


@lru_cache(maxsize=64)
def patterns_of_setting(texts: tuple[str, ...], root: Root, shows: bool = False) -> PatternList:
    """`include` or `exclude`, for one searched folder. Raises `SettingsError`."""
    patterns = []
    for text in texts:
        try:
            patterns += as_meant(text, root.absolute(()), root.prefix, shows)
        except ValueError as error:
            raise SettingsError(f"the pattern {text!r} has {error}; split it up") from None
    return PatternList(patterns)


class Rules:
    """Those for one searched folder. A container or a mail counts as a folder in its place.

    Each ignore file is read once, so make new rules to see a change.
    """

    def __init__(
        self,
        root: Root,
        include: tuple[str, ...],
        excludes: Sequence[tuple[str, ...]],
        ignore_files: IgnoreFiles | None,
    ) -> None:
        """Each of the `excludes` is a list of its own, so a `!` in one does not undo another."""
        self._root = root
        self._include = patterns_of_setting(include, root, shows=True)
        self._excludes = [patterns_of_setting(each, root) for each in set(excludes) if each]
        self._ignore_files = ignore_files
        self._included = [each for each in self._include.patterns if not each.is_negated]
        self._ways_to_included = PatternList(_folders_on_the_way(self._included))
        self._folder_skips: dict[PathNames, Skip | None] = {}

    def skip_for(self, names: PathNames, is_marked_hidden: bool = False) -> Skip | None:
        """Why to leave out a file, or else a folder above it. Windows and macOS can mark one."""
        return self.skip_for_folder(names[:-1]) or self._own_skip(names, False, is_marked_hidden)

    def skip_for_folder(self, names: PathNames, is_marked_hidden: bool = False) -> Skip | None:
        if names not in self._folder_skips:
            if names:
                skip = self.skip_for_folder(names[:-1])
                skip = skip or self._own_skip(names, True, is_marked_hidden)
            else:
                skip = EXCLUDED if self._is_root_excluded() else None
            self._folder_skips[names] = skip or self._skip_for_fault(names)
        return self._folder_skips[names]

    def brings_in(self, names: PathNames) -> bool:
        """Whether `include` has this very file, by a pattern whose last name has no wildcard."""
        name = comparable(escaped(names[-1]), ignores_case=True)
        naming = [
            each for each in self._included if comparable(each.glob, True).split("/")[-1] == name
        ]
        return bool(
            naming and PatternList(naming).verdict(self._root.absolute(names), is_folder=False)
        )

    def ignore_rules_in(self, folder: PathNames) -> FolderRules:
        return self._ignore_files.rules_in(folder) if self._ignore_files else _NO_RULES

    def _is_root_excluded(self) -> bool:
        """A bare name is about what lies in the root, so only the patterns for a path count."""
        for_paths = ([p for p in exclude.patterns if "/" in p.glob] for exclude in self._excludes)
        return any(PatternList(each).covers(self._root.absolute(()), True) for each in for_paths)

    def _own_skip(self, names: PathNames, is_folder: bool, is_marked_hidden: bool) -> Skip | None:
        """What its owner has hidden goes before any other reason, so that no reply names it."""
        path = self._root.absolute(names)
        for exclude in self._excludes:
            if exclude.verdict(path, is_folder):
                return EXCLUDED
        is_included = self._is_included(path, is_folder)
        ignored = self._skip_by_ignore_files(names, is_folder, is_included)
        by_name = built_in.skip_for_folder(path) if is_folder else built_in.skip_for_file(names[-1])
        # Samba marks every name with a dot, the folders of a Maildir too.
        if is_marked_hidden and names[-1][0] != "." and by_name in (None, built_in.GENERATED):
            by_name = built_in.HIDDEN
        if by_name and self._is_overruled(by_name, names, is_included):
            by_name = None
        return ignored if ignored and ignored.kind is SkipKind.PRIVATE else by_name or ignored

    def _is_overruled(self, skip: Skip, names: PathNames, is_included: bool) -> bool:
        """The more a built-in rule protects, the more exactly `include` must name the file."""
        if skip is built_in.GENERATED:
            return is_included
        if skip is KEY_FILE:
            return self.brings_in(names)
        if skip in (built_in.TEMPORARY, DELETED_MAIL):
            return False
        return self._include_has(names[-1])

    def _include_has(self, name: str) -> bool:
        """No bare wildcard brings in `.git` or a hidden diary: a pattern must start as they do."""
        base = f"{escaped(self._root.absolute(()))}/"
        parts = (
            part for each in self._included for part in each.glob.removeprefix(base).split("/")
        )
        return any(part[:1] == name[0] and fnmatchcase(name, part) for part in parts)

    def _is_included(self, path: str, is_folder: bool) -> bool:
        """A folder counts as included if an included file could lie below it."""
        if not self._included:
            return False
        if is_folder and self._ways_to_included.verdict(path, is_folder):
            return True
        return self._include.covers(path, is_folder, top=self._root.absolute(()))

    def _skip_by_ignore_files(
        self, names: PathNames, is_folder: bool, is_included: bool
    ) -> Skip | None:
        # `include` may have led into a folder that is ignored. The rest of that stays ignored.
        for depth in range(1 if self._included else len(names), len(names) + 1):
            *folder, name = names[:depth]
            path = self._root.absolute(names[:depth])
            rules = self.ignore_rules_in(tuple(folder))
            skip = rules.skip_for(path, is_folder or depth < len(names))
            if skip and not is_included:
                return skip
            if skip and skip.kind is SkipKind.PRIVATE and not self._include_has(name):
                return skip
        return None

    def _skip_for_fault(self, folder: PathNames) -> Skip | None:
        fault = self.ignore_rules_in(folder).fault
        return Skip(SkipKind.UNREADABLE, fault) if fault else None


def _folders_on_the_way(patterns: Sequence[Pattern]) -> list[Pattern]:
    """Patterns for the folders in which something that matches could lie."""
    folders = []
    for pattern in patterns:
        names = pattern.glob.split("/") if "/" in pattern.glob else ["*", ""]
        for depth in range(1, len(names)):
            folders.append(pattern._replace(glob="/".join(names[:depth])))
    return [pattern for pattern in folders if pattern.glob]
