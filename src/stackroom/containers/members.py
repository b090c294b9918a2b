"""What every kind of container gives for each thing that it holds."""

from collections.abc import Callable
from typing import IO, NamedTuple


class ByteRange(NamedTuple):
    offset: int
    size: int


class Member(NamedTuple):
    """Its content can be read only until the container goes on to the next."""

    names: tuple[str, ...]  # those that lead to it from the container
    size: int
    modified: float | None  # None if the container does not say
    open: Callable[[], IO[bytes]]  # may raise `UnreadableError`
    byte_range: ByteRange | None = None  # where it lies in a mailbox
