"""What is taken from a PDF, before it is made into a document."""

from collections.abc import Sequence
from typing import NamedTuple

from stackroom.readers.layout.regions import Table

_MOST_LINES_OF_A_FOOTER = 8


class Line(NamedTuple):
    text: str
    size: float = 0  # of its type; 0 if it can be no heading
    is_bold: bool = False


class Picture(NamedTuple):
    """It may hold text, which only OCR can read. One with no region is the whole page."""

    region: Sequence[float] = ()


class Drawing(NamedTuple):
    what: str = "a chart or drawing"


Part = Line | Table | Picture | Drawing


class RawPage(NamedTuple):
    parts: list[Part]  # in the order of reading
    label: str  # the number printed on it, such as "iv"
    files: list[tuple[str, bytes]]  # that are attached, with their names


class Bookmark(NamedTuple):
    page: int | None  # from 0; None if it leads to no page
    level: int
    title: str


def open_table(parts: Sequence[Part]) -> Table | None:
    """The table with which a page ends, and which may go on over the next."""
    last = parts[-_MOST_LINES_OF_A_FOOTER - 1 :]
    return next((part for part in reversed(last) if isinstance(part, Table)), None)
