"""Reads the files that say what to hide: ignore files, git's rules, and the settings file.

Some lie outside the searched folders, and saving one often replaces it, so no rule of Landlock's
can allow them. The file broker reads those. It works out git's rules by itself, so that git's
configuration, which may hold passwords, never reaches the sealed process.
"""

import errno
import io
import json
import os
import re
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from stackroom.seal import opening

GIT = ".git"
GIT_IGNORE = ".gitignore"
OWN_IGNORE = ".stackroomignore"
IGNORE_FILES = (GIT_IGNORE, OWN_IGNORE)
_LARGEST_FILE = 1_000_000


class RuleFile(NamedTuple):
    path: str
    base: str  # the folder that its patterns start from
    content: bytes = b""
    fault: str | None = None  # why it cannot be read


class GitRules(NamedTuple):
    """What git applies to a folder, apart from the ignore files in and below that folder."""

    files: tuple[RuleFile, ...] = ()  # the one that counts most comes last
    ignores_case: bool | None = None  # None outside a repository
    looked_at: tuple[str, ...] = ()  # the paths that all this depends on

    def to_json(self) -> str:
        return json.dumps(self, default=bytes.hex)

    @classmethod
    def from_json(cls, text: bytes) -> "GitRules":
        rows, ignores_case, looked_at = json.loads(text)
        files = (
            RuleFile(path, base, bytes.fromhex(data), fault) for path, base, data, fault in rows
        )
        return cls(tuple(files), ignores_case, tuple(looked_at))


def read_in_folder(root: Path, folder: Sequence[str], name: str) -> RuleFile:
    """An ignore file within a searched folder. It may be a link, since it can only hide."""
    return _rule_file(root.joinpath(*folder, name), request=["ignore", str(root), [*folder, name]])


def read_settings(file: Path) -> bytes:
    """Raises `OSError`."""
    return _read(file, request=["settings", str(file)])


def git_rules(root: Path, folder: Sequence[str]) -> GitRules:
    """For a folder in a repository, which may start above the root."""
    if opening.file_broker is None:
        return find_git_rules(root.joinpath(*folder))
    try:
        with open(opening.ask_broker(["git", str(root), list(folder)]), "rb") as answer:
            return GitRules.from_json(answer.read())
    except OSError as error:
        return GitRules((RuleFile("config", "", fault=_cause(error)),), True, ())


def find_git_rules(folder: Path) -> GitRules:
    """As `git_rules`, in a process that may read the files."""
    way_up = [folder, *folder.parents]
    top = next((each for each in way_up if os.path.lexists(each / GIT)), None)
    if top is None:
        return GitRules()
    git_folder, common_folder = _git_folders(top)
    config = _GitConfig(git_folder, common_folder)

    global_list = config.value("excludesFile", str(_user_config_folder() / "git/ignore"))
    lists = [top / os.path.expanduser(global_list)] if global_list else []
    lists.append(common_folder / "info/exclude")
    bases = dict.fromkeys(lists, top)
    for above in reversed(way_up[1 : way_up.index(top) + 1]):
        bases[above / GIT_IGNORE] = above
    # As git does, it passes over a list that is missing, or is `/dev/null`.
    present = (path for path in bases if path.is_file() or path.is_dir())
    files = (_rule_file(path)._replace(base=_as_base(bases[path])) for path in present)
    ignores_case = config.value("ignoreCase", "false").lower() in ("true", "yes", "on", "1")
    return GitRules(tuple(files), ignores_case, tuple(map(str, [*config.paths, *bases])))


def _git_folders(top: Path) -> tuple[Path, Path]:
    """A checkout's own folder, and the one that it shares. For most, both are just `.git`."""
    own = top / _pointer_in(top / GIT, default=GIT).removeprefix("gitdir: ")
    return own, own / _pointer_in(own / "commondir", default=".")


def _pointer_in(file: Path, default: str) -> str:
    return os.fsdecode(_rule_file(file).content).strip().replace("\0", "") or default


def _user_config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))


class _GitConfig:
    """The section `core` of the system's, the user's and the repository's configuration."""

    def __init__(self, git_folder: Path, common_folder: Path) -> None:
        from dulwich.config import ConfigFile  # slow to import, and most folders do not need it

        self.paths: list[Path] = []  # of every file that was tried, the included ones too
        self._git_folder = Path(os.path.realpath(git_folder)).as_posix()
        users = [_user_config_folder() / "git/config", os.path.expanduser("~/.gitconfig")]
        paths = [
            os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"),
            *([os.environ["GIT_CONFIG_GLOBAL"]] if "GIT_CONFIG_GLOBAL" in os.environ else users),
            common_folder / "config",
            git_folder / "config.worktree",
        ]
        conditions = dict.fromkeys(("gitdir:", "gitdir/i:"), self._is_git_folder)
        self._files = []
        for path in paths:
            try:
                file = ConfigFile.from_path(
                    str(path), file_opener=self._open, condition_matchers=conditions
                )
            except (OSError, ValueError):  # git would refuse to run, and so ignores nothing by it
                continue
            self._files.append(file)

    def value(self, name: str, default: str) -> str:
        for file in reversed(self._files):
            try:
                return os.fsdecode(file.get("core", name)).replace("\0", "")
            except KeyError:
                continue
        return default

    def _open(self, path: Any) -> io.BytesIO:
        self.paths.append(Path(path))
        return io.BytesIO(_read(Path(path)))

    def _is_git_folder(self, pattern: str) -> bool:
        """The condition of an `includeIf`."""
        from wcmatch import glob

        pattern = os.path.expanduser(pattern).replace("\\", "/")
        pattern = pattern if os.path.isabs(pattern) else f"**/{pattern}"
        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.IGNORECASE | glob.FORCEUNIX
        return glob.globmatch(self._git_folder, re.sub("/$", "/**", pattern), flags=flags)


def _as_base(folder: Path) -> str:
    return folder.as_posix().rstrip("/")


def _rule_file(path: Path, request: object = None) -> RuleFile:
    file = RuleFile(path.as_posix(), _as_base(path.parent))
    try:
        return file._replace(content=_read(path, request))
    except OSError as error:
        return file._replace(fault=_cause(error))


def _read(path: Path, request: object = None) -> bytes:
    """If this process is denied, the `request` has the file broker open it."""
    try:
        handle = open_for_reading(path)
    except PermissionError:
        if request is None or opening.file_broker is None:
            raise
        handle = opening.ask_broker(request)
    try:
        status = os.fstat(handle)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        if status.st_size > _LARGEST_FILE:
            raise OSError(errno.EFBIG, "it is over 1 MB")
        with open(handle, "rb", closefd=False) as stream:
            return stream.read()
    finally:
        os.close(handle)


def open_for_reading(path: Path) -> int:
    """A file descriptor. It follows links, and does not wait for the writer of a pipe."""
    return os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
