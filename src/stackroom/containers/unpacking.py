"""Goes through a container and those within it, under the ignore rules and the limits."""

import io
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple

from stackroom.containers import archives, mailboxes
from stackroom.containers.kinds import Kind, kind_of
from stackroom.containers.members import ByteRange, Member
from stackroom.errors import ClosedError
from stackroom.printable import escape_name, one_line
from stackroom.readers import formats
from stackroom.readers.limits import Limits
from stackroom.sources.skips import Skip, SkipKind

_Names = tuple[str, ...]
_PIECE_BYTES = 256 * 1024
_BYTES_PER_MB = 1e6
_USUAL_GROWTH = 5
_SHARE_OF_A_MEMBER = 0.25  # for a folder, and for what lies in an ignored one
_LATEST_TIME = 2**32  # in the year 2106


class Found(NamedTuple):
    """A member and its content. With `skip`, it is a member, folder or container not read."""

    source: str
    modified: float | None = None
    data: bytes = b""
    skip: Skip | None = None
    byte_range: ByteRange | None = None  # if it lies right in the file


@dataclass
class Unpacking:
    """One pass through one file. Only a fault of the disk is raised."""

    source: str
    size: int
    limits: Limits
    # Why to leave out a member or a folder, given the names that lead to it and if it is a folder.
    reason_to_skip: Callable[[_Names, bool], Skip | None]
    # A lookup does not know the ignore rules. It counts every member as an ignored one, so that it
    # gets at least as far as indexing did.
    is_lookup: bool = False

    def __post_init__(self) -> None:
        self._unpacked = 0
        self._members = 0.0  # of archives; a mailbox cannot hold more than its size allows
        self._skipped_folders: set[_Names] = set()

    def run(self, kind: Kind, stream: IO[bytes], start: int = 0) -> Iterator[Found]:
        """A mailbox may be read from the offset `start`."""
        stream.seek(start)
        return self._within((), kind, stream, depth=1, start=start)

    def _within(
        self, above: _Names, kind: Kind, stream: IO[bytes], depth: int, start: int = 0
    ) -> Iterator[Found]:
        """If the container fails part of the way, its own name comes last, with the reason."""
        times_seen: Counter[_Names] = Counter()
        try:
            for member in self._members_of(kind, stream, start):
                own_names = member.names
                if kind is not Kind.MAILBOX:
                    own_names = _unused(member.names, times_seen)
                if depth > 1:
                    member = member._replace(byte_range=None)
                names = (*above, *own_names)
                skips = self._skips(names, len(above), member)
                if kind is not Kind.MAILBOX:
                    is_in_a_skipped_folder = skips == []
                    counts_less = is_in_a_skipped_folder or self.is_lookup
                    self._count_member(_SHARE_OF_A_MEMBER if counts_less else 1)
                yield from self._read(names, member, kind, depth) if skips is None else skips
        except Exception as error:
            yield Found(self._source_of(above), skip=self._skip_for(error))

    def _members_of(self, kind: Kind, stream: IO[bytes], start: int) -> Iterator[Member]:
        if kind is Kind.ZIP:
            return archives.zip_members(stream, self.limits)
        if kind is Kind.TAR:
            return archives.tar_members(stream, self._count_entry_of_tar)
        return mailboxes.messages(stream, start, int(self.limits.max_member_mb * _BYTES_PER_MB))

    def _skips(self, names: _Names, start: int, member: Member) -> list[Found] | None:
        """What to record of a member that the rules leave out; None if it is to be read.

        A folder that is left out is recorded once, so its later members give an empty list.
        """
        for end in range(start + 1, len(names)):
            if names[:end] in self._skipped_folders:
                return []
            skip = self.reason_to_skip(names[:end], True)
            if skip:
                self._skipped_folders.add(names[:end])
                return [Found(f"{self._source_of(names[:end])}/", skip=skip)]
        skip = self.reason_to_skip(names, False)
        return [self._found(names, member)._replace(skip=skip)] if skip else None

    def _found(self, names: _Names, member: Member) -> Found:
        modified = member.modified if 0 < (member.modified or 0) < _LATEST_TIME else None
        return Found(self._source_of(names), modified, byte_range=member.byte_range)

    def _read(self, names: _Names, member: Member, kind: Kind, depth: int) -> Iterator[Found]:
        found = self._found(names, member)
        try:
            yield from self._opened(found, names, member, kind, depth)
        except Exception as error:
            yield found._replace(skip=self._skip_for(error))

    def _opened(
        self, found: Found, names: _Names, member: Member, kind: Kind, depth: int
    ) -> Iterator[Found]:
        with member.open() as stream:
            inner = kind_of(found.source, stream)
            if inner in (None, Kind.ZIP):  # these are held in memory; the others pass through
                self.limits.check("max_member_mb", member.size / _BYTES_PER_MB)
                self.limits.check("max_file_mb", member.size / _BYTES_PER_MB)
            if inner:
                self.limits.check("max_container_depth", depth + 1)
            self._require_room(member.size)
            if kind is Kind.ZIP:
                self._unpacked += member.size
            if inner is None:
                yield found._replace(data=_whole(stream))
            else:
                content = io.BytesIO(_whole(stream)) if inner is Kind.ZIP else stream
                yield from self._within(names, inner, content, depth + 1)

    def _count_member(self, share: float) -> None:
        self._members += share
        self.limits.check("max_members", self._members)

    def _count_entry_of_tar(self, size: int, is_folder: bool) -> None:
        self._count_member(_SHARE_OF_A_MEMBER if is_folder else 0)
        self._require_room(size)
        self._unpacked += size

    def _require_room(self, size: int) -> None:
        """Only growth beyond the usual counts, so that a large archive of mail is no bomb."""
        excess = self._unpacked + size - _USUAL_GROWTH * self.size
        self.limits.check("max_unpacked_mb", excess / _BYTES_PER_MB)

    def _source_of(self, names: _Names) -> str:
        return "/".join([self.source, *map(escape_name, names)])

    def _skip_for(self, error: Exception) -> Skip:
        is_of_the_disk = isinstance(error, OSError) and error.errno is not None
        if is_of_the_disk or isinstance(error, ClosedError):
            raise error
        return Skip(SkipKind.UNREADABLE, one_line(str(formats.refusal(error, self.limits))))


def _whole(stream: IO[bytes]) -> bytes:
    """In pieces, since a zip may unpack to more than it declares before it is cut to that."""
    return b"".join(iter(lambda: stream.read(_PIECE_BYTES), b""))


def _unused(names: _Names, times_seen: Counter[_Names]) -> _Names:
    """An archive may hold one name several times. The later ones get a number."""
    times_seen[names] += 1
    if times_seen[names] == 1:
        return names
    stem, extension = posixpath.splitext(names[-1])
    return _unused((*names[:-1], f"{stem} ({times_seen[names]}){extension}"), times_seen)
