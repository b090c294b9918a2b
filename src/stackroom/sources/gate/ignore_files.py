"""Reads the ignore files that bear on each folder, and notices when one of them changes."""

import codecs
import os
import re
import time
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from stackroom.errors import UnreadableError
from stackroom.seal import rule_files
from stackroom.seal.rule_files import GIT, IGNORE_FILES, OWN_IGNORE, GitRules, RuleFile
from stackroom.sources.contents import stamp
from stackroom.sources.folders import Root
from stackroom.sources.gate.patterns import PatternList
from stackroom.sources.gate.readings import as_git_reads, as_meant
from stackroom.sources.skips import Skip, SkipKind
from stackroom.text.decoding import decode

_SETTLING_SECONDS = 3  # within these, a second write may leave a file's stamp as it is
_MOST_FOLDERS_LOOKED_AT = 500
_BLANK_OR_COMMENT = re.compile(r"\s*|#(?!\w[^{]*$).*")  # `#inbox/` may be a folder
_ANY_NAME = "\x01.\x01"  # only a pattern that takes everything takes this
_PLACEHOLDERS = (".", "readme")  # how the files start that only keep a folder in a repository
# Those of Windows, of its console, and of older Macs and Unix systems.
_CODE_PAGES = """cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 cp874 cp932 gb18030
    cp949 cp950 cp437 cp850 cp852 cp866 mac_roman iso8859_2 iso8859_15 koi8_r euc_jp""".split()


class IgnoreFile(NamedTuple):
    skip: Skip  # for what it ignores
    patterns: PatternList
    base: str  # the folder that they start from


class FolderRules(NamedTuple):
    """What the ignore files in and above a folder say."""

    files: tuple[IgnoreFile, ...] = ()  # the one that counts most comes last
    ignores_case: bool = True  # in git's patterns; outside a repository, nothing says otherwise
    fault: str | None = None  # why one of its own cannot be read
    is_on_disk: bool = True  # and not within a container

    def skip_for(self, path: str, is_folder: bool) -> Skip | None:
        """For something in the folder. No `!` of git's brings back what one of our files hides."""
        if not self.files:
            return None
        own = [file for file in self.files if file.skip.kind is SkipKind.PRIVATE]
        return _nearest_verdict(own, path, is_folder) or _nearest_verdict(
            self.files, path, is_folder
        )


def _nearest_verdict(files: Sequence[IgnoreFile], path: str, is_folder: bool) -> Skip | None:
    for file in reversed(files):
        is_ignored = file.patterns.verdict(path, is_folder)
        if is_ignored is not None:
            return file.skip if is_ignored else None
    return None


class _Look(NamedTuple):
    """What one look at a folder found on the disk."""

    files: tuple[RuleFile, ...]
    ignores_case: bool | None  # None unless a repository starts here
    states: dict[str, object]  # of each path that it depends on


class IgnoreFiles:
    """Those of one searched folder. Each folder is looked at when it is first asked about."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self._rules: dict[tuple[str, ...], FolderRules] = {}
        self._looks: dict[tuple[str, ...], _Look] = {}

    def rules_in(self, folder: tuple[str, ...]) -> FolderRules:
        """`folder` has the names that lead to it from the root."""
        if folder not in self._rules:
            self._rules[folder] = self._make_rules(folder)
        return self._rules[folder]

    def have_changed(self) -> bool:
        """Whether a folder that has been asked about has other rules by now."""
        for folder, earlier in list(self._looks.items()):
            if any(_state_of(path) != state for path, state in earlier.states.items()):
                now = self._look_at(folder)
                if (now.files, now.ignores_case) != (earlier.files, earlier.ignores_case):
                    return True
                self._looks[folder] = now
        return False

    def _make_rules(self, folder: tuple[str, ...]) -> FolderRules:
        above = self.rules_in(folder[:-1]) if folder else FolderRules()
        if not above.is_on_disk or os.path.isfile(self._root.absolute(folder)):
            return above._replace(is_on_disk=False, fault=None)
        look = self._looks[folder] = self._look_at(folder)
        ignores_case = above.ignores_case if look.ignores_case is None else look.ignores_case
        printed = self._root.source((*folder, ""))
        files = list(above.files)
        for file in look.files:
            try:
                files.append(_parsed(file, ignores_case, printed))
            except (UnreadableError, ValueError) as error:
                name, hidden = _short_name(file), printed or "the whole folder"
                return FolderRules(fault=f"{name} cannot be read ({error}), so {hidden} is hidden")
        rules = FolderRules(tuple(files), ignores_case)
        return rules if folder else _never_emptying(rules, self._root.absolute(()))

    def _look_at(self, folder: tuple[str, ...]) -> _Look:
        path = self._root.absolute(folder)
        own = [f"{path}/{name}" for name in IGNORE_FILES]
        markers = [f"{path}/{GIT}"]
        if not folder:
            markers += [(above / GIT).as_posix() for above in self._root.path.parents]
        states = {each: _state_of(each) for each in (*own, *markers)}

        git = GitRules()
        if any(states[marker] for marker in markers):
            git = rule_files.git_rules(self._root.path, folder)
            states |= {each: _state_of(each) for each in git.looked_at}
        files = (
            rule_files.read_in_folder(self._root.path, folder, name)
            for name in IGNORE_FILES
            if os.path.lexists(f"{path}/{name}")
        )
        return _Look((*git.files, *files), git.ignores_case, states)


def _state_of(path: str) -> object:
    """A value that differs whenever the file may have changed. None if there is no file."""
    if not os.path.lexists(path):
        return None
    try:
        status = os.stat(path)
    except OSError:
        return "broken link"
    if os.path.isdir(path):
        return "folder"
    is_settled = abs(time.time() - status.st_mtime) > _SETTLING_SECONDS
    return stamp(status) if is_settled else object()


@lru_cache(maxsize=1024)
def _parsed_for_git(file: RuleFile, ignores_case: bool) -> PatternList:
    lines = _lines_of(file)
    return PatternList(
        each for line in lines for each in as_git_reads(line, file.base, ignores_case)
    )


def _parsed(file: RuleFile, ignores_case: bool, printed_base: str) -> IgnoreFile:
    """Raises `UnreadableError` or `ValueError`."""
    reason = f"ignored by {_short_name(file)}"
    if not file.path.endswith(OWN_IGNORE):
        for_git = _parsed_for_git(file, ignores_case)
        return IgnoreFile(Skip(SkipKind.IGNORED, reason), for_git, file.base)
    lines = (line for line in _lines_of(file) if not _BLANK_OR_COMMENT.fullmatch(line))
    patterns = (each for line in lines for each in as_meant(line, file.base, printed_base))
    return IgnoreFile(Skip(SkipKind.PRIVATE, reason), PatternList(patterns), file.base)


def _lines_of(file: RuleFile) -> list[str]:
    if file.fault:
        raise UnreadableError(file.fault)
    if file.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return decode(file.content).split("\n")
    if b"\0" in file.content:
        raise UnreadableError("it may be UTF-16 with no byte order mark; save it as UTF-8")
    lines = file.content.removeprefix(codecs.BOM_UTF8).splitlines()
    return [reading for line in lines for reading in _readings_of(line)]


def _readings_of(line: bytes) -> list[str]:
    """A line that is not UTF-8 counts in every code page, since a wrong guess would be a leak."""
    try:
        return [line.decode()]
    except UnicodeDecodeError:
        return list(dict.fromkeys(line.decode(each, "replace") for each in _CODE_PAGES))


def _short_name(file: RuleFile) -> str:
    name = Path(file.path).name
    return name if name in IGNORE_FILES else f"git's file {name}"


def _never_emptying(rules: FolderRules, root: str) -> FolderRules:
    """The rules of a searched folder, without git's catch-alls if they would leave it empty.

    Whoever serves a folder that git ignores whole, as with `*` or `data/*`, wants it searched.
    """

    def without_catch_alls(file: IgnoreFile) -> IgnoreFile:
        if file.skip.kind is SkipKind.PRIVATE:
            return file
        patterns = file.patterns.patterns
        kept = (each for each in patterns if not PatternList([each]).verdict(anything, True))
        return file._replace(patterns=PatternList(kept))

    anything = f"{root}/{_ANY_NAME}"
    gits = [file for file in rules.files if file.skip.kind is not SkipKind.PRIVATE]
    if not _nearest_verdict(gits, anything, is_folder=False):
        return rules
    from_above = [file for file in gits if file.base != root]
    if not _nearest_verdict(from_above, root, is_folder=True) and _spare_any_file(gits, root):
        return rules
    return rules._replace(files=tuple(map(without_catch_alls, rules.files)))


def _spare_any_file(files: Sequence[IgnoreFile], root: str) -> bool:
    """Whether a `!` brings some file back, as in a repository that lists what it wants."""

    def spared(folder: str, names: list[str], is_folder: bool) -> list[str]:
        wanted = (name for name in names if not name.lower().startswith(_PLACEHOLDERS))
        paths = {name: Path(folder, name).as_posix() for name in wanted}
        return [name for name in paths if not _nearest_verdict(files, paths[name], is_folder)]

    for folder, subfolders, names in islice(os.walk(root), _MOST_FOLDERS_LOOKED_AT):
        if spared(folder, names, is_folder=False):
            return True
        subfolders[:] = spared(folder, subfolders, is_folder=True)
    return False
