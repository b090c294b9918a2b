"""What readers make of a file, and what chunkers make of that. Lines count from 1."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Heading(NamedTuple):
    line: int
    level: int
    text: str


class Page(NamedTuple):
    """Where a page, slide, sheet or chapter starts; `label` is its printed number or its name."""

    line: int
    label: str = ""


class Block(NamedTuple):
    """Lines best kept together, as in code or a table. A `header` is repeated where they cannot be."""

    first_line: int
    last_line: int
    header: str = ""


@dataclass(frozen=True)
class Document:
    """`text` is what a read returns. `plain`, if given, is searched in its place: the same lines without markup."""

    text: str
    plain: str | None = None
    title: str = ""
    headings: Sequence[Heading] = ()
    blocks: Sequence[Block] = ()
    pages: Sequence[Page] = ()
    page_kind: str = "page"
    tags: Sequence[str] = ()
    aliases: Sequence[str] = ()

    @property
    def searchable(self) -> str:
        return self.text if self.plain is None else self.plain

    def page_at(self, line: int) -> int:
        """The number of the page that holds a line; 0 in a document without pages."""
        return bisect_right(self.pages, line, key=lambda page: page.line)


def to_json(document: Document) -> bytes:
    return json.dumps(vars(document)).encode()


def from_json(data: bytes) -> Document:
    fields = json.loads(data)
    kinds = {"headings": Heading, "blocks": Block, "pages": Page}
    return Document(
        **fields | {name: [kind(*row) for row in fields[name]] for name, kind in kinds.items()}
    )


@dataclass(frozen=True)
class Passage:
    """A piece of a document, with the headings above it. `column` is where it starts in its first line."""

    text: str
    first_line: int
    last_line: int
    headings: tuple[str, ...] = ()
    column: int = 1


class Place(NamedTuple):
    """Where to find a passage, in the terms that a read takes: with a `page`, lines count from that page's top."""

    first_line: int
    last_line: int
    column: int = 1
    page: int = 0
    page_kind: str = ""
    label: str = ""

    @classmethod
    def of(cls, passage: Passage, document: Document) -> "Place":
        if not (number := document.page_at(passage.first_line)):
            return cls(passage.first_line, passage.last_line, passage.column)
        page = document.pages[number - 1]
        first, last = passage.first_line - page.line + 1, passage.last_line - page.line + 1
        return cls(first, last, passage.column, number, document.page_kind, page.label)

    def __str__(self) -> str:
        lines = (
            f"{'rows' if self.page_kind == 'sheet' else 'lines'} {self.first_line}-{self.last_line}"
        )
        if (
            self.column > 2000
        ):  # worth saying only where a read from the line's start might not get that far
            lines += f" column {self.column}"
        if not self.page:
            return lines
        page = page_name(self.page_kind, self.page, self.label)
        return page if self.page_kind in ("page", "slide") else f"{page} {lines}"


def page_name(kind: str, number: int, label: str) -> str:
    if label in ("", str(number)):
        return f"{kind} {number}"
    return f"{kind} {number} ({'printed ' if kind == 'page' else ''}{label})"
