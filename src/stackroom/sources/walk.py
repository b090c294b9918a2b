"""Lists what a folder holds now, accounting for every entry."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from stackroom import locations
from stackroom.seal.opening import list_folder, open_file
from stackroom.sources.folders import Folders, Root
from stackroom.sources.rules import IGNORE_FILES, IgnoreFile, IgnoreRules
from stackroom.sources.stamps import stamp

UNAVAILABLE = "folder unavailable"
_IN_THE_CLOUD = "a cloud placeholder; have it kept on this device"


class Entry(NamedTuple):
    """A file to read or, with a `reason`, something to skip. A folder's source ends in a slash.

    Of what is skipped, only a document that the user might miss has a time.
    """

    source: str
    stamp: str
    modified: float = 0
    reason: str | None = None


class _Folder(NamedTuple):
    names: tuple[str, ...]
    ignore_files: tuple[IgnoreFile, ...]


def _skip(source: str, reason: str) -> Entry:
    return Entry(source, reason, reason=reason)


class Walker:
    def __init__(
        self,
        folders: Folders,
        rules: IgnoreRules,
        objection: Callable[[str, int], tuple[str, bool] | None],
    ) -> None:
        self._rules, self._objection = rules, objection
        self._roots = {str(root.path) for root in folders.roots}
        self._own = {
            str(own())
            for own in (locations.cache, locations.data, locations.config, locations.models)
        }

    def walk(self, root: Root, below: Sequence[str] = ()) -> Iterator[Entry]:
        """Everything at or under `below`. It costs time in proportion to that, not to the root."""
        folders = [_Folder((), ())]
        while folders:
            folder = folders.pop()
            try:
                found = self._list(
                    root, folder.names, below[len(folder.names) : len(folder.names) + 1]
                )
            except OSError as error:
                if not folder.names or not isinstance(
                    error, FileNotFoundError | NotADirectoryError
                ):
                    source = f"{root.source(folder.names).removesuffix('/')}/"
                    yield _skip(source, f"{UNAVAILABLE}: {(error.strerror or str(error)).lower()}")
                continue
            ignore_files = folder.ignore_files + tuple(_ignore_files(root, folder.names))
            for name, status in found:
                names, is_folder = (*folder.names, name), stat.S_ISDIR(status.st_mode)
                if reason := self._reason(root, names, status, ignore_files):
                    if len(names) >= len(below):
                        yield _skip(root.source(names) + "/" * is_folder, reason)
                elif is_folder:
                    if (
                        os.path.join(root.path, *names) not in self._roots
                    ):  # a root within a root is walked as itself
                        folders.append(_Folder(names, ignore_files))
                elif len(names) >= len(below):
                    yield self._entry(root.source(names), name, status)

    def _entry(self, source: str, name: str, status: os.stat_result) -> Entry:
        objection = self._objection(name, status.st_size)
        if not objection and _is_placeholder(status):
            objection = _IN_THE_CLOUD, True
        if not objection:
            return Entry(source, stamp(status), status.st_mtime)
        return _skip(source, objection[0])._replace(modified=(status.st_mtime or 1) * objection[1])

    def _list(
        self, root: Root, names: Sequence[str], only: Sequence[str]
    ) -> list[tuple[str, os.stat_result]]:
        found = []
        with list_folder(root.path, names) as entries:
            # Even one name is looked for in the listing: where case is ignored, a stat would find its old spelling.
            for entry in entries:
                if not only or entry.name == only[0]:
                    try:
                        found.append((entry.name, entry.stat(follow_symlinks=False)))
                    except FileNotFoundError:
                        continue
        return found

    def _reason(
        self,
        root: Root,
        names: Sequence[str],
        status: os.stat_result,
        ignore_files: Sequence[IgnoreFile],
    ) -> str | None:
        is_folder = stat.S_ISDIR(status.st_mode)
        if reason := self._rules.reason(names, is_folder, ignore_files):
            return _IN_THE_CLOUD if names[-1].endswith(".icloud") else reason
        if is_folder and getattr(status, "st_flags", 0) & 0x40000000:
            return _IN_THE_CLOUD
        is_junction = getattr(status, "st_reparse_tag", 0) == 0xA0000003
        if stat.S_ISLNK(status.st_mode) or is_junction:
            inside = Path(os.path.realpath(root.path.joinpath(*names))).is_relative_to(root.path)
            return (
                "link; its target is listed under its own name"
                if inside
                else "link that leads outside the folder"
            )
        if is_folder:
            if (path := os.path.join(root.path, *names)) in self._own:
                return "Stackroom's own folder"
            return (
                "dependency folder" if os.path.lexists(os.path.join(path, "pyvenv.cfg")) else None
            )
        return None if stat.S_ISREG(status.st_mode) else "pipe, socket or device"


def _is_placeholder(status: os.stat_result) -> bool:
    """Opening one would start a download. macOS calls it dataless; Windows marks it offline, or to be recalled."""
    return bool(
        getattr(status, "st_flags", 0) & 0x40000000
        or getattr(status, "st_file_attributes", 0) & 0x441000
    )


def _ignore_files(root: Root, names: Sequence[str]) -> Iterator[IgnoreFile]:
    for name in IGNORE_FILES:
        try:
            with open_file(root.path, [*names, name]) as (stream, _):
                yield IgnoreFile.parse(
                    name, len(names), stream.read(1_000_000).decode("utf-8-sig", "replace")
                )
        except OSError:
            continue
