"""A document's properties and links, in the one spelling in which they are stored and compared."""

import unicodedata
from typing import NamedTuple

from stackroom.document import Document
from stackroom.printable import one_line

_MOST_PROPERTIES = 2000
_LONGEST_VALUE = 300


class Details(NamedTuple):
    properties: str = ""  # a line `name=value` for each
    links: str = ""  # a line for each, with the path as it is written, but without `.md`

    @classmethod
    def of(cls, document: Document) -> "Details":
        properties = (
            f"{comparable(name)}={comparable_value(value)}"
            for name, value in document.properties[:_MOST_PROPERTIES]
        )
        links = map(comparable_link, dict.fromkeys(document.links))
        return cls(
            "".join(f"{line}\n" for line in dict.fromkeys(properties)),
            "".join(f"{line}\n" for line in dict.fromkeys(links)),
        )


def comparable(text: str) -> str:
    return unicodedata.normalize("NFC", one_line(text, _LONGEST_VALUE)).casefold()


def comparable_value(value: str) -> str:
    """A value that is a link, or is in quotes, counts by its words."""
    return comparable(value).strip("\"'").removeprefix("[[").removesuffix("]]")


def comparable_link(path: str) -> str:
    """For the path in a link, and for a source."""
    if not (path.isascii() and path.isprintable()):  # most are, and need no more
        path = comparable(path)
    return path.lower().removesuffix(".md")
