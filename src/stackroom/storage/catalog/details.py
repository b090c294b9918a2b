"""What the catalog keeps of a document for the filters: its properties, links and named days."""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from stackroom.document import Document
from stackroom.printable import one_line
from stackroom.readers.named_days import named_days

_MOST_PROPERTIES = 2000
_LONGEST_VALUE = 300


class Details(NamedTuple):
    """Each field is a table, and has a line for each thing."""

    properties: str = ""  # `name=value`
    links: str = ""  # the path as it is written, but without `.md`
    days: str = ""  # a day or a month that the text names

    @classmethod
    def of(cls, source: str, document: Document) -> "Details":
        properties = (
            f"{comparable(name)}={bare_value(value)}"
            for name, value in document.properties[:_MOST_PROPERTIES]
        )
        links = map(comparable_link, dict.fromkeys(document.links))
        days = (each.date for each in named_days(source, document))
        return cls(_lines(properties), _lines(links), _lines(days))


def _lines(things: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in dict.fromkeys(things))


def comparable(text: str) -> str:
    return _as_stored(text).casefold()


def bare_value(value: str) -> str:
    """A value that is a link, or is in quotes, counts by its words."""
    return _as_stored(value).strip("\"'").removeprefix("[[").removesuffix("]]")


def _as_stored(text: str) -> str:
    return unicodedata.normalize("NFC", one_line(text, _LONGEST_VALUE))


def comparable_link(path: str) -> str:
    """For the path in a link, and for a source."""
    if not (path.isascii() and path.isprintable()):  # most are, and need no more
        path = comparable(path)
    return path.lower().removesuffix(".md")
