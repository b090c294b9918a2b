"""The rows of the catalog, and how a chunker's passages become such rows.

A file is what the disk has. It holds documents, which are what a hit cites. A document's passages
are stored in segments: most documents have one, and a large one has many.
"""

import datetime
import hashlib
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import chain, repeat
from typing import NamedTuple

from stackroom.containers.members import ByteRange
from stackroom.document import Document, LineKind, Passage, Place
from stackroom.printable import one_line, unescape_name, visible
from stackroom.readers.formats import is_line_based
from stackroom.readers.mail.folders import with_discarding_tags
from stackroom.readers.segments import Extent
from stackroom.sources.skips import SkipKind
from stackroom.text.condensing import condensed, telling_words
from stackroom.text.dates import own_date

# A passage's id is its segment's id followed by this many bits, so one gives the other.
PASSAGE_BITS = 24
_LONGEST_HEADING = 200
_MOST_NAMES = 100
_PASSAGES_OF_A_LONG_DOCUMENT = 60  # about twenty pages
_OPENING_LENGTH, _SHORTEST_WITH_AN_OPENING = 800, 3000  # characters
_name_separator = re.compile(r"[\s_-]+")
_export_id = re.compile(r"(?=.*\d)[\da-fA-F]{5,}")  # as Notion adds to the names of its exports


class Tier(IntEnum):
    """Which work goes first. Within a tier, the most recently changed file does."""

    BULK = 0  # the body of a large file
    ORDINARY = 1
    FRESH = 2  # an edit that was seen as it happened


class FileRecord(NamedTuple):
    source: str
    # None if the file has to be looked at again, whatever its stamp is now: it had only just been
    # saved, could not be opened, is half read, or has had only its new end read.
    stamp: str | None
    modified: float
    size: int = 0  # in bytes, as far as it has been read
    digest: bytes = b""
    text_key: bytes | None = None  # of its parsed text, if that is cached
    rest_until: float = 0  # a file that keeps changing is not read again before this time


class Names(NamedTuple):
    """What a document calls itself. Aliases and tags stand one to a line."""

    title: str = ""
    aliases: str = ""
    tags: str = ""
    dated: str = ""  # its own day or month, if it states one

    @classmethod
    def of(cls, source: str, document: Document) -> "Names":
        def lines(names: Iterable[str]) -> str:
            return "\n".join(dict.fromkeys(map(one_line, names)))

        aliases = lines(document.aliases[:_MOST_NAMES])
        tags = lines(with_discarding_tags(source, document.tags)[:_MOST_NAMES])
        return cls(one_line(document.title), aliases, tags, own_date(source, document.properties))


class DocumentRecord(NamedTuple):
    """A searchable document, or something that was skipped. It includes its file's facts."""

    id: int
    source: str
    title: str
    aliases: str
    tags: str
    passages: int
    skip: SkipKind | None
    reason: str | None
    file: str
    stamp: str | None
    modified: float
    digest: bytes
    text_key: bytes | None
    dated: str  # its own day or month, if it states one
    scanned_pages: int  # how many pages and pictures still wait for OCR
    is_recognised: bool  # whether some of its text comes from OCR
    attached: str  # the names of its attachments, one to a line
    byte_offset: int | None
    byte_size: int | None

    @property
    def is_member(self) -> bool:
        """Whether it lies within an archive or a mailbox."""
        return self.source != self.file

    @property
    def byte_range(self) -> ByteRange | None:
        return (
            None if self.byte_offset is None else ByteRange(self.byte_offset, self.byte_size or 0)
        )

    @property
    def date(self) -> str:
        """Its own date, or else the day of its last change."""
        return self.dated or day_of(self.modified)

    def names(self) -> list[str]:
        """What a person might call it."""
        return [self.title, *self.aliases.split("\n"), name_words(self.source)]

    def identity(self) -> str:
        """All that tells it from other documents without opening it, one to a line."""
        folders = unescape_name(self.source).split("/")[:-1]
        return "\n".join([*self.names(), *folders, self.dated[:4]])


class SegmentRecord(NamedTuple):
    id: int
    number: int  # within its document, from 0
    extent: Extent | None  # the bytes that it was read from, if its file is read in pieces


class PassageRecord(NamedTuple):
    place: Place
    trail: str  # the title and the headings above the passage
    text: str
    key: bytes  # the hash of its text under its trail, by which its vector is kept
    layout: str = ""  # the kind of each line of the text, up to the last that is no paragraph
    is_recognised: bool = False  # whether some of it comes from OCR

    def lines(self) -> Iterator[tuple[LineKind, str]]:
        kinds = chain(map(LineKind, self.layout), repeat(LineKind.PARAGRAPH))
        return zip(kinds, self.text.split("\n"), strict=False)

    def with_trail(self) -> str:
        return f"{self.trail}\n{self.text}"


def opening_text(passages: Iterable[PassageRecord]) -> str:
    """The first lines of a document, which often say what it is. A short one has no opening."""
    text = ""
    for passage in passages:
        text += f"{passage.with_trail()}\n"
        if len(text) > _SHORTEST_WITH_AN_OPENING:
            return text[:_OPENING_LENGTH]
    return ""


def day_of(moment: float) -> str:
    """In local time, as in 2023-03-06."""
    return _day_of_minute(moment // 60)


@lru_cache(maxsize=100_000)
def _day_of_minute(minute: float) -> str:
    try:
        return datetime.date.fromtimestamp(minute * 60).isoformat()
    except (OverflowError, OSError, ValueError):
        return "1970-01-01"


def segment_of(passage: int) -> int:
    return passage >> PASSAGE_BITS


def first_passage_of(segment: int) -> int:
    return segment << PASSAGE_BITS


def passage_records(
    source: str, document: Document, passages: Iterable[Passage]
) -> list[PassageRecord]:
    title = one_line(document.title)
    file_name = name_words(source)
    layout = document.layout(LineKind.CODE if is_line_based(source) else LineKind.PARAGRAPH)
    records = []
    for passage in passages:
        trail = _trail(document.title, passage.headings)
        text = visible(passage.text)
        embedded = text_to_embed(trail, text, title, file_name)
        key = hashlib.blake2b(embedded.encode(), digest_size=16).digest()
        place = Place.of(passage, document)
        if place.label:
            place = place._replace(label=one_line(place.label, 60))
        # It is counted from the end, since a passage may leave out a heading or repeat a header.
        lines = text.count("\n") + 1
        own = layout[max(passage.last_line - lines, 0) : passage.last_line]
        own = own.rjust(lines, LineKind.PARAGRAPH).rstrip(LineKind.PARAGRAPH)
        is_recognised = document.is_recognised(passage.first_line, passage.last_line)
        records.append(PassageRecord(place, trail, text, key, own, is_recognised))
    return records


def _trail(title: str, headings: Sequence[str]) -> str:
    names = headings if title in headings[:1] else (title, *headings)
    joined = " > ".join(name[:_LONGEST_HEADING] for name in names if name)
    return visible(joined).replace("\n", " ")


def embedded_text(passage: PassageRecord, document: DocumentRecord) -> str:
    """What is embedded for the passage. Its key is that of the text before it is condensed.

    Long documents take most of the time, so of those only the telling words are embedded.
    """
    text = condensed(passage.text)
    if document.passages >= _PASSAGES_OF_A_LONG_DOCUMENT:
        text = telling_words(text)
    return text_to_embed(passage.trail, text, document.title, name_words(document.source))


def text_to_embed(trail: str, text: str, title: str, file_name: str) -> str:
    """A passage under its trail. In a document without a title, the file's name stands in."""
    context = trail if title else " > ".join(filter(None, [file_name, trail]))
    return f"{context}\n{text}" if context else text


def name_words(source: str) -> str:
    """The file's name as a title. A README or an index page goes by the name of its folder."""
    *folders, name = visible(unescape_name(source)).split("/")
    stem = posixpath.splitext(name)[0]
    if stem.lower() in ("readme", "index") and folders:
        stem = folders[-1]
    words = _name_separator.split(stem)
    return " ".join(word for word in words if not _export_id.fullmatch(word))
