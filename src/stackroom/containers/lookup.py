"""Finds members again, in their container as that is now."""

import errno
import io
from collections.abc import Iterator
from typing import BinaryIO

from stackroom.containers import mailboxes
from stackroom.containers.kinds import Kind, kind_of
from stackroom.containers.members import ByteRange
from stackroom.containers.reopened import Reopened
from stackroom.containers.unpacking import Found, Unpacking
from stackroom.errors import UnreadableError
from stackroom.printable import escape_name
from stackroom.readers.limits import Limits
from stackroom.sources.skips import Skip, SkipKind

_ANOTHER = Skip(SkipKind.IGNORED, "another member is wanted")
# To reach a member of anything but a zip, all before it must be read.
_LARGEST_QUICK_PASS = 20_000_000


class MemberFinder:
    """Reads members from one version of a container. Those asked for in order take one pass."""

    def __init__(self, file: str, size: int, limits: Limits) -> None:
        self._file = file
        self._size = size
        self._limits = limits
        self._content = Reopened(size)
        self._found: Iterator[Found] = iter(())
        self._wanted = ""

    def content(
        self, stream: BinaryIO, source: str, last_seen_at: ByteRange | None, is_hurried: bool
    ) -> bytes:
        """Raises `FileNotFoundError` if it has gone, or `UnreadableError` if that is not known."""
        kind = kind_of(self._file, stream)
        if last_seen_at and kind is Kind.MAILBOX:
            message = mailboxes.message_at(stream, last_seen_at, source)
            if message:
                return message.open().read()
        if is_hurried and kind is not Kind.ZIP and self._size > _LARGEST_QUICK_PASS:
            raise UnreadableError("changed")

        self._content.stream, self._wanted = stream, source
        found = self._next_wanted()
        if kind and (not found or found.skip):
            unpacking = Unpacking(
                self._file, self._size, self._limits, self._reason_to_skip, is_lookup=True
            )
            self._found = unpacking.run(kind, io.BufferedReader(self._content))
            found = self._next_wanted()
        if not found:
            raise FileNotFoundError(errno.ENOENT, "it is no longer in its container")
        if found.skip:
            raise UnreadableError(found.skip.reason)
        return found.data

    def _next_wanted(self) -> Found | None:
        """The member, or the fault of a container that would have held it."""
        return next((each for each in self._found if each.skip is not _ANOTHER), None)

    def _reason_to_skip(self, names: tuple[str, ...], is_folder: bool) -> Skip | None:
        own = "/".join([self._file, *map(escape_name, names)])
        return None if is_folder or f"{self._wanted}/".startswith(f"{own}/") else _ANOTHER
