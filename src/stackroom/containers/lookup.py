"""Finds one member again, in its container as that is now."""

import errno
from typing import IO, NamedTuple

from stackroom.containers import mailboxes
from stackroom.containers.kinds import Kind, kind_of
from stackroom.containers.members import ByteRange
from stackroom.containers.unpacking import Unpacking
from stackroom.errors import UnreadableError
from stackroom.printable import escape_name
from stackroom.readers.limits import Limits
from stackroom.sources.skips import Skip, SkipKind

_ANOTHER = Skip(SkipKind.IGNORED, "another member is wanted")
# To reach a member of anything but a zip, all before it must be read.
_LARGEST_QUICK_PASS = 20_000_000


class WantedMember(NamedTuple):
    file: str
    source: str
    last_seen_at: ByteRange | None


def member_content(
    stream: IO[bytes],
    size: int,
    wanted: WantedMember,
    limits: Limits,
    is_hurried: bool = False,
) -> bytes:
    """Raises `FileNotFoundError` if it has gone, and `UnreadableError` if that cannot be told."""
    file, source, last_seen_at = wanted
    kind = kind_of(file, stream)
    if last_seen_at and kind is Kind.MAILBOX:
        message = mailboxes.message_at(stream, last_seen_at, source)
        if message:
            return message.open().read()
    if is_hurried and kind is not Kind.ZIP and size > _LARGEST_QUICK_PASS:
        raise UnreadableError("changed")

    def objection(names: tuple[str, ...], is_folder: bool) -> Skip | None:
        own = "/".join([file, *map(escape_name, names)])
        return None if f"{source}/".startswith(f"{own}/") else _ANOTHER

    for found in Unpacking(file, size, limits, objection).run(kind, stream) if kind else ():
        if found.source == source and not found.skip:
            return found.data
        if found.skip and found.skip is not _ANOTHER:
            raise UnreadableError(found.skip.reason)
    raise FileNotFoundError(errno.ENOENT, "it is no longer in its container")
