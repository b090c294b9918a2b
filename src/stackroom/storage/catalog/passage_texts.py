"""The trails and texts of passages, as the catalog stores them: compressed, a few together.

One passage alone would shrink far less, and a whole segment would be slow to unpack for one hit.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence

from stackroom.storage.catalog.records import PassageRecord
from stackroom.system.compression import pack, unpack

_IN_A_GROUP = 16
_BETWEEN = "\0"  # which neither a trail nor a text can hold


def group_of(passage: int) -> int:
    """A group has the id of its first passage."""
    return passage - passage % _IN_A_GROUP


def packed_groups(first: int, passages: Sequence[PassageRecord]) -> Iterator[tuple[int, bytes]]:
    for at in range(0, len(passages), _IN_A_GROUP):
        group = passages[at : at + _IN_A_GROUP]
        joined = _BETWEEN.join(part for each in group for part in (each.trail, each.text))
        yield first + at, pack(joined.encode())


def unpacked(groups: Iterable[tuple[int, bytes]]) -> dict[int, tuple[str, str]]:
    """The trail and the text of each passage. Raises `ValueError` or `TypeError` for damage."""
    texts: dict[int, tuple[str, str]] = {}
    for first, packed in groups:
        parts = unpack(packed).decode().split(_BETWEEN)
        texts.update(enumerate(zip(parts[::2], parts[1::2], strict=True), first))
    return texts


def section_of(passage: PassageRecord) -> int:
    """A number that the passages of one page share or, without pages, those under one trail."""
    return passage.place.page or zlib.crc32(passage.trail.encode())
