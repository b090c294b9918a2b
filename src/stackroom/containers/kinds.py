"""Tells which files are containers."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import IO

from stackroom.containers.mailboxes import starts_a_mailbox
from stackroom.readers.formats import READERS, suffix_of
from stackroom.readers.parser import Parser
from stackroom.sources.skips import Skip

_OPENING_BYTES = 500


class Kind(Enum):
    ZIP = auto()
    TAR = auto()
    MAILBOX = auto()


_ENDINGS = {
    Kind.ZIP: (".zip",),
    Kind.TAR: (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz"),
    Kind.MAILBOX: (".mbox", ".mbx"),
}


def kind_by_name(name: str) -> Kind | None:
    name = name.lower()
    return next((kind for kind, endings in _ENDINGS.items() if name.endswith(endings)), None)


def kind_of(name: str, stream: IO[bytes]) -> Kind | None:
    """Thunderbird's mailboxes have no extension, so such a file is told by how it starts."""
    suffix, kind = suffix_of(name), kind_by_name(name)
    if kind or (suffix and suffix in READERS):
        return kind
    opening = stream.read(_OPENING_BYTES)
    stream.seek(0)
    return Kind.MAILBOX if starts_a_mailbox(opening) else None


@dataclass
class Containers:
    """Tells which files are containers, leaving out the types that have a custom reader."""

    parser: Parser

    def is_named_as_one(self, source: str) -> bool:
        return kind_by_name(source) is not None and not self.parser.has_custom_reader(source)

    def kind_of(self, source: str, stream: IO[bytes]) -> Kind | None:
        return None if self.parser.has_custom_reader(source) else kind_of(source, stream)

    def reason_to_skip(self, source: str, size: int) -> Skip | None:
        """Why a file is not even opened. No file that may be a container is too large."""
        may_be_a_mailbox = not suffix_of(source) and not self.parser.has_custom_reader(source)
        if may_be_a_mailbox or self.is_named_as_one(source):
            return None
        return self.parser.reason_to_skip(source, size)
