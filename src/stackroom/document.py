"""What readers make of a file, and what chunkers make of that. Lines count from 1.

A document holds its text once. Headings, tables, code and gaps are typed ranges of its lines, and
all other lines are paragraphs. So whatever is taken out of the text is gone from all of them.
"""

import csv
import json
import re
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

PLACE_LABEL = "Location: "  # before the place of an event
_LENGTHS = struct.Struct("<QQQ")
_BAR = re.compile(r"(?<!\\)\|")
# Below the header of a table in Markdown. A row such as `| - | - |` may be one of data.
_RULE = re.compile(r"(?=.*(--|:-|-:|\|-))[|:\s-]+")
_COLUMN_WORTH_SAYING = 2000  # before it, a read from the line's start is sure to get that far


class Heading(NamedTuple):
    """One with no text only ends the section before it."""

    line: int
    level: int
    text: str


class Page(NamedTuple):
    """Where a page, slide, sheet or chapter starts; `label` is its printed number or its name."""

    line: int
    label: str = ""


class Block(NamedTuple):
    """Code or, if it has a `header`, a table. Its lines are best kept together."""

    first_line: int
    last_line: int
    header: str = ""  # the table's first row, which is repeated wherever it is cut
    separator: str = ""  # of its cells, as in CSV; none if its rows are written `| a | b |`
    caption_rows: int = 0  # of the table, just above its header


class Gap(NamedTuple):
    """Something that a person would see on this line, and that the text only has a mark for."""

    line: int
    what: str


class Scan(NamedTuple):
    """A scanned page or a picture that waits for OCR. A mark stands for it on this line."""

    line: int
    page: int = 1  # of its own file
    region: Sequence[float] = ()  # of a PDF's page: left, bottom, right and top
    within: str = ""  # if its file lies within the document's, a digest of that file


class Recognised(NamedTuple):
    """Lines whose text comes from OCR."""

    first_line: int
    last_line: int


class Unrounded(NamedTuple):
    """The number in a workbook's cell, where the cell's text does not tell it exactly."""

    line: int
    column: int  # from 0
    value: float


class Event(NamedTuple):
    """When an entry of a calendar takes place. Its title is the heading on its line."""

    line: int
    place_line: int  # the same as `line` if it names no place
    times: Sequence[Sequence[str]]  # the start and end of each, as in 2026-03-10 14:00
    cut_after: str = ""  # the day after which its repeats go on, but are not listed


class LineKind(StrEnum):
    """What a line is part of. A *layout* has one of these letters for each line of a text."""

    PARAGRAPH = "p"
    CODE = "c"
    TABLE = "t"
    CAPTION = "n"  # a row above a table's header, such as its name


class Attachment(NamedTuple):
    """The lines that come from an attached or embedded file, from its heading on.

    One that is attached to an attached mail has both names, with a slash between them.
    """

    name: str
    first_line: int
    last_line: int


@dataclass(frozen=True)
class Document:
    """A file's text with its structure.

    `text` is what a read returns. If `plain` is given, it is searched in place of `text`: it has
    the same lines, without their markup.
    """

    text: str
    plain: str | None = None
    title: str = ""
    headings: Sequence[Heading] = ()
    blocks: Sequence[Block] = ()
    pages: Sequence[Page] = ()
    page_kind: str = "page"
    tags: Sequence[str] = ()
    aliases: Sequence[str] = ()
    properties: Sequence[tuple[str, str]] = ()  # names and values; a `date` dates the document
    links: Sequence[str] = ()  # the names or paths of other files, as in a wiki link
    scans: Sequence[Scan] = ()
    recognised: Sequence[Recognised] = ()
    attachments: Sequence[Attachment] = ()
    gaps: Sequence[Gap] = ()
    unrounded: Sequence[Unrounded] = ()
    events: Sequence[Event] = ()

    @property
    def searchable(self) -> str:
        return self.text if self.plain is None else self.plain

    def page_at(self, line: int) -> int:
        """The number of the page that holds a line; 0 in a document without pages."""
        return bisect_right(self.pages, line, key=lambda page: page.line)

    def place_of(self, first_line: int, last_line: int | None = None) -> "Place":
        return Place.of(Passage("", first_line, last_line or first_line), self)

    def lines_of_page(self, number: int) -> list[str]:
        """A document without pages is its own page 1."""
        start = self.pages[number - 1].line - 1 if self.pages else 0
        end = self.pages[number].line - 1 if number < len(self.pages) else None
        return self.text.removesuffix("\n").split("\n")[start:end]

    def is_recognised(self, first_line: int, last_line: int) -> bool:
        """Whether any of these lines comes from OCR."""
        return any(first <= last_line and first_line <= last for first, last in self.recognised)

    def with_lines_moved(self, move: Callable[[int], int]) -> "Document":
        """The same text, with each line number in its structure changed by `move`."""

        def moved(row: Any) -> Any:
            lines = (name for name in row._fields if name.endswith("line"))
            return row._replace(**{name: move(getattr(row, name)) for name in lines})

        rows: dict[str, Any] = {name: list(map(moved, getattr(self, name))) for name in _ROW_TYPES}
        return replace(self, **rows)

    def layout(self, outside_blocks: LineKind = LineKind.PARAGRAPH) -> str:
        """The kind of each line, as a letter."""
        kinds = bytearray(outside_blocks.encode()) * (self.text.count("\n") + 1)
        for block in self.blocks:
            start, end = max(block.first_line - 1, 0), min(block.last_line, len(kinds))
            top = max(start - block.caption_rows, 0)
            kind = LineKind.TABLE if block.header else LineKind.CODE
            kinds[top:end] = (LineKind.CAPTION * (start - top) + kind * (end - start)).encode()
        return kinds.decode()

    def rows(self, table: Block) -> Iterator[list[str]]:
        """The cells of each row of a table, from its header on."""
        lines = self.text.split("\n")[table.first_line - 1 : table.last_line]
        return (cells for _, cells in rows_in(lines, table))


def rows_in(lines: Iterable[str], table: Block) -> Iterator[tuple[int, list[str]]]:
    """The first line and the cells of each row, from the table's own lines. Raises `csv.Error`."""
    if table.separator:
        ended = map("{}\n".format, lines)
        reader = csv.reader(ended, delimiter=table.separator, skipinitialspace=True)
        number = table.first_line
        for cells in reader:
            if cells:
                yield number, cells
            number = table.first_line + reader.line_num
        return
    for at, written in enumerate(lines):
        line = written.lstrip("> ").strip()  # a table may stand within a quotation
        if line and not (at == 1 and _RULE.fullmatch(line)):
            cells = _BAR.split(line.removeprefix("|").removesuffix("|"))
            yield table.first_line + at, [cell.strip().replace("\\|", "|") for cell in cells]


_ROW_TYPES = {
    "headings": Heading,
    "blocks": Block,
    "pages": Page,
    "attachments": Attachment,
    "gaps": Gap,
    "scans": Scan,
    "recognised": Recognised,
    "unrounded": Unrounded,
    "events": Event,
}


def to_bytes(document: Document) -> bytes:
    """The lengths of three parts, and the parts: the text, the plain text, and the rest as JSON.

    The texts stay out of the JSON, which would take longer to write than they took to parse.
    """
    structure = {field.name: getattr(document, field.name) for field in fields(Document)}
    del structure["text"]
    structure["plain"] = document.plain is not None
    texts = document.text, document.plain or "", json.dumps(structure)
    parts = [text.encode(errors="surrogatepass") for text in texts]
    return b"".join([_LENGTHS.pack(*map(len, parts)), *parts])


def from_bytes(data: bytes) -> Document:
    """Raises `ValueError` or `TypeError` if the data is not what `to_bytes` gives."""
    if len(data) < _LENGTHS.size:
        raise ValueError("a stored document is cut short")
    ends = accumulate(_LENGTHS.unpack_from(data), initial=_LENGTHS.size)
    parts = (data[start:end] for start, end in pairwise(ends))
    text, plain, as_json = (part.decode(errors="surrogatepass") for part in parts)
    structure = json.loads(as_json)
    structure["plain"] = plain if structure["plain"] else None
    for name, kind in _ROW_TYPES.items():
        structure[name] = [kind(*row) for row in structure.get(name, ())]
    structure["properties"] = list(map(tuple, structure["properties"]))
    known = {field.name for field in fields(Document)}  # the last release had others too
    return Document(text, **{name: structure[name] for name in structure.keys() & known})


def text_of_bytes(data: bytes) -> bytes:
    """Just the text, in UTF-8, of what `to_bytes` gives. Raises `ValueError`."""
    if len(data) < _LENGTHS.size:
        raise ValueError("a stored document is cut short")
    return data[_LENGTHS.size : _LENGTHS.size + _LENGTHS.unpack_from(data)[0]]


@dataclass(frozen=True)
class Passage:
    """A piece of a document, with the headings above it."""

    text: str
    first_line: int
    last_line: int
    headings: tuple[str, ...] = ()
    column: int = 1  # where it starts in its first line


class Place(NamedTuple):
    """Where to find a passage, in the terms that a read takes."""

    first_line: int  # from the top of its page, if it has one
    last_line: int
    column: int = 1
    page: int | None = None
    page_kind: str = ""
    label: str = ""

    @classmethod
    def of(cls, passage: Passage, document: Document) -> "Place":
        number = document.page_at(passage.first_line)
        if not number:
            return cls(passage.first_line, passage.last_line, passage.column)
        page = document.pages[number - 1]
        first, last = passage.first_line - page.line + 1, passage.last_line - page.line + 1
        return cls(first, last, passage.column, number, document.page_kind, page.label)

    @property
    def is_on_a_page(self) -> bool:
        """Or on a slide. Unlike a sheet or a chapter, that is small enough to be a place itself."""
        return self.page_kind in ("page", "slide")

    def __str__(self) -> str:
        unit = "rows" if self.page_kind == "sheet" else "lines"
        lines = f"{unit} {self.first_line}-{self.last_line}"
        if self.column > _COLUMN_WORTH_SAYING:
            lines += f" column {self.column}"
        if self.page is None:
            return lines
        page = page_name(self.page_kind, self.page, self.label)
        return page if self.is_on_a_page else f"{page} {lines}"


def page_name(kind: str, number: int, label: str) -> str:
    """As in "page 4 (printed iv)" or "sheet 2 (Costs)"."""
    if label in ("", str(number)):
        return f"{kind} {number}"
    return f"{kind} {number} ({'printed ' if kind == 'page' else ''}{label})"
