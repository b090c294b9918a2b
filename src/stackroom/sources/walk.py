"""Lists what a folder holds now, accounting for every entry."""

import os
import stat
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from stackroom.seal.opening import list_folder, status_of
from stackroom.sources.contents import stamp
from stackroom.sources.folders import Folders, Root
from stackroom.sources.gate import built_in
from stackroom.sources.gate.ignore_files import FolderRules
from stackroom.sources.gate.rules import PathNames, Rules
from stackroom.sources.repositories import is_in_a_repository, may_hold_keys
from stackroom.sources.skips import OUTSIDE_LINK, UNKNOWN_TYPE, Skip, SkipKind
from stackroom.system import locations

_IN_THE_CLOUD = Skip(SkipKind.UNREADABLE, "a cloud placeholder; have it kept on this device")
_BY_RULE = (SkipKind.IGNORED, SkipKind.SECRET, SkipKind.PRIVATE)
_DATALESS = 0x40000000  # macOS: the content is in the cloud
_OFFLINE_OR_RECALLED = 0x441000  # Windows: the same
_JUNCTION = 0xA0000003  # Windows: a link to a folder

# Why to leave out a member of a container, given the names that lead to it and if it is a folder.
MemberRules = Callable[[PathNames, bool], Skip | None]


class Entry(NamedTuple):
    """A file to read or, with `skip`, a file or folder to leave. A folder's source ends in `/`."""

    source: str
    stamp: str
    modified: float = 0
    size: int = 0
    skip: Skip | None = None


@dataclass
class Listing:
    entries: dict[str, Entry] = field(default_factory=dict)
    # The device of the root, and of each folder on which another disk is mounted, by source.
    devices: dict[str, int] = field(default_factory=dict)

    def unavailable_prefixes(self) -> tuple[str, ...]:
        """What the sources start with that lie below a folder that cannot be listed."""
        return tuple(
            source.lstrip("/")
            for source, entry in self.entries.items()
            if entry.skip and entry.skip.kind is SkipKind.UNAVAILABLE
        )


class _Folder(NamedTuple):
    names: PathNames
    device: int | None  # None for the root


def folder_source(root: Root, names: Sequence[str]) -> str:
    """It ends in a slash. That of the only root is just `/`."""
    return root.source(names).removesuffix("/") + "/"


def unavailable(source: str, cause: str) -> Entry:
    skip = Skip(SkipKind.UNAVAILABLE, f"folder unavailable: {cause}")
    return Entry(source, skip.reason, skip=skip)


@dataclass
class Walker:
    folders: Folders
    rules_for: Callable[[Root], Rules]  # as they are now
    reason_to_skip: Callable[[str, int], Skip | None]  # for a file of some path and size
    has_members: Callable[[str], bool]

    def __post_init__(self) -> None:
        self._roots = {str(root.path) for root in self.folders.roots}
        own = locations.cache(), locations.data(), locations.config(), locations.models()
        self._is_in_a_repository = lru_cache(maxsize=1)(is_in_a_repository)
        self._own_folders = set(map(os.path.realpath, own))

    def walk(
        self, root: Root, places: Sequence[PathNames], listing: Listing, pause: Callable[[], None]
    ) -> None:
        """Adds everything at or under these places to the listing. No folder above is listed."""
        self._is_in_a_repository.cache_clear()
        rules = self.rules_for(root)
        skip = rules.skip_for_folder(())
        if skip and os.path.isdir(root.path):
            source = folder_source(root, ())
            listing.entries[source] = Entry(source, skip.reason, skip=skip)
            return
        for below in places:
            folders = [_Folder((), None)]
            while folders:
                pause()
                folders += self._visit(root, rules, folders.pop(), below, listing)

    def member_rules(self, container: str) -> MemberRules:
        """The rules treat a container as a folder in its place."""
        root, above = self.folders.locate(container)
        rules = self.rules_for(root)

        def reason_to_skip(names: PathNames, is_folder: bool) -> Skip | None:
            if is_folder:
                return rules.skip_for_folder((*above, *names))
            return rules.skip_for((*above, *names)) or self.reason_to_skip("/".join(names), 0)

        return reason_to_skip

    def _visit(
        self, root: Root, rules: Rules, folder: _Folder, below: PathNames, listing: Listing
    ) -> list[_Folder]:
        """Adds a folder's entries to the listing, and returns its subfolders."""
        source = folder_source(root, folder.names)
        try:
            device = folder.device
            if device is None:
                device = listing.devices[source] = os.stat(root.path).st_dev
            children = _children(root, folder.names, below)
        except OSError as error:
            has_gone = isinstance(error, FileNotFoundError | NotADirectoryError)
            if not has_gone or not folder.names:
                listing.entries[source] = unavailable(
                    source, (error.strerror or str(error)).lower()
                )
            return []

        subfolders = []
        for name, status in children:
            names = (*folder.names, name)
            skip = self._skip(root, rules, names, status)
            if skip or not stat.S_ISDIR(status.st_mode):
                if len(names) >= len(below):
                    entry = _entry(root, names, status, skip)
                    if not skip and self.has_members(name):
                        entry = _with_checksum(entry, rules.ignore_rules_in(folder.names))
                    listing.entries[entry.source] = entry
            elif os.path.join(root.path, *names) not in self._roots:  # else it is walked as itself
                subfolders.append(_Folder(names, status.st_dev))
                if status.st_dev and status.st_dev != device:  # a listing on Windows gives none
                    listing.devices[folder_source(root, names)] = status.st_dev
        return subfolders

    def _skip(
        self, root: Root, rules: Rules, names: PathNames, status: os.stat_result
    ) -> Skip | None:
        is_folder = stat.S_ISDIR(status.st_mode)
        skip_for = rules.skip_for_folder if is_folder else rules.skip_for
        skip = skip_for(names, _is_marked_hidden(status))
        if skip is built_in.HIDDEN and names[-1].endswith(".icloud"):  # a stub for such a file
            return _IN_THE_CLOUD
        if skip:
            return skip
        reason = self._reason_by_type(root, names, status)
        if reason:
            return Skip(SkipKind.IGNORED, reason)
        if is_folder:
            return _IN_THE_CLOUD if getattr(status, "st_flags", 0) & _DATALESS else None
        reason_to_skip = self.reason_to_skip("/".join(names), status.st_size)
        path = root.path.joinpath(*names) if reason_to_skip else root.path
        # Thunderbird keeps such a file beside each mailbox, whose name may look like a file type.
        if reason_to_skip and os.path.lexists(f"{path}.msf"):
            reason_to_skip = None
        may_be_read = reason_to_skip is UNKNOWN_TYPE and not may_hold_keys(path.name)
        if may_be_read and self._is_in_a_repository(path.parent):
            reason_to_skip = None
        return _IN_THE_CLOUD if not reason_to_skip and is_placeholder(status) else reason_to_skip

    def _reason_by_type(self, root: Root, names: PathNames, status: os.stat_result) -> str | None:
        if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION:
            target = Path(os.path.realpath(root.path.joinpath(*names)))
            if target.is_relative_to(root.path):
                return "link; its target is listed under its own name"
            return OUTSIDE_LINK
        if stat.S_ISDIR(status.st_mode):
            path = os.path.join(root.path, *names)
            if path in self._own_folders:
                return "Stackroom's own folder"
            is_environment = os.path.lexists(os.path.join(path, built_in.VIRTUAL_ENVIRONMENT_FILE))
            return built_in.DEPENDENCIES.reason if is_environment else None
        return None if stat.S_ISREG(status.st_mode) else "pipe, socket or device"


def _children(root: Root, folder: PathNames, below: PathNames) -> list[tuple[str, os.stat_result]]:
    """What a folder holds or, on the way down to `below`, just the next name on that way."""
    if len(folder) < len(below):
        name = below[len(folder)]
        status = status_of(root.path, folder, name)
        return [(name, status)] if status else []
    children = []
    with list_folder(root.path, folder) as entries:
        for entry in entries:
            try:
                children.append((entry.name, entry.stat(follow_symlinks=False)))
            except FileNotFoundError:
                continue
    return children


def _with_checksum(container: Entry, rules: FolderRules) -> Entry:
    """When the ignore files change, its stamp does too, so that its members are looked at again."""
    if not rules.files:
        return container
    checksum = zlib.crc32(repr([file.patterns.patterns for file in rules.files]).encode())
    return container._replace(stamp=f"{container.stamp} {checksum}")


def _entry(root: Root, names: PathNames, status: os.stat_result, skip: Skip | None) -> Entry:
    if not skip:
        return Entry(root.source(names), stamp(status), status.st_mtime, status.st_size)
    is_folder = stat.S_ISDIR(status.st_mode)
    source = folder_source(root, names) if is_folder else root.source(names)
    if skip.kind in _BY_RULE:  # its stamp is its reason, so its changes cause no work
        return Entry(source, skip.reason, skip=skip)
    return Entry(source, f"{skip.reason} {status.st_mtime_ns}", status.st_mtime, skip=skip)


def _is_marked_hidden(status: os.stat_result) -> bool:
    """As `AppData` is on Windows, and `~/Library` on macOS."""
    on_macos = getattr(status, "st_flags", 0) & stat.UF_HIDDEN
    on_windows = getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
    return bool(on_macos or on_windows)


def is_placeholder(status: os.stat_result) -> bool:
    """Whether the file's content is in the cloud, so that opening it would start a download."""
    on_macos = getattr(status, "st_flags", 0) & _DATALESS
    on_windows = getattr(status, "st_file_attributes", 0) & _OFFLINE_OR_RECALLED
    return bool(on_macos or on_windows)
