"""A document as the catalog holds it."""

import hashlib
import re
from pathlib import PurePosixPath
from typing import NamedTuple

from stackroom.document import Document, Place
from stackroom.parts import Chunker
from stackroom.printable import one_line, unescape_name, visible

# A passage's number is its file's number followed by these bits, so one gives the other without a look-up.
PASSAGE_BITS = 24


class Record(NamedTuple):
    place: Place
    trail: str  # the title and the headings above the passage
    text: str
    key: bytes  # of its vector


def file_of(passage: int) -> int:
    return passage >> PASSAGE_BITS


def records(document: Document, chunker: Chunker) -> list[Record]:
    made = []
    for passage in chunker.chunk(document):
        titled = (
            passage.headings
            if document.title in passage.headings[:1]
            else (document.title, *passage.headings)
        )
        trail, text = (
            visible(" > ".join(name[:200] for name in titled if name)).replace("\n", " "),
            visible(passage.text),
        )
        key = hashlib.blake2b(f"{trail}\n{text}".encode(), digest_size=16).digest()
        place = Place.of(passage, document)
        made.append(
            Record(
                place._replace(label=one_line(place.label, 60)) if place.label else place,
                trail,
                text,
                key,
            )
        )
    return made


def name_words(source: str) -> str:
    """The file's name as a title, less an export's hexadecimal id. A README goes by the name of its folder."""
    path = PurePosixPath(visible(unescape_name(source)))
    stem = (
        path.parent.name
        if path.stem.lower() in ("readme", "index") and path.parent.name
        else path.stem
    )
    return " ".join(
        word
        for word in re.split(r"[\s_-]+", stem)
        if not re.fullmatch(r"(?=.*\d)[\da-fA-F]{5,}", word)
    )


def text_to_embed(record: Record, source: str, title: str) -> str:
    """A note without a title is embedded under its file's name. The key leaves that out, so a rename is free."""
    context = (
        record.trail if title else " > ".join(filter(None, [name_words(source), record.trail]))
    )
    return f"{context}\n{record.text}" if context else record.text
