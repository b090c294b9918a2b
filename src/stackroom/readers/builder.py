"""Builds a document line by line, for formats that have no lines of their own."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from stackroom.document import Attachment, Block, Document, Event, Heading, Page, Scan, Unrounded
from stackroom.printable import one_line
from stackroom.readers.inline import collapse_spaces, gaps_in
from stackroom.readers.limits import Limits
from stackroom.readers.ocr.scans import UNRECOGNISED
from stackroom.readers.tables import (
    Figure,
    Row,
    find_header_row,
    find_tables,
    table_line,
    width_of,
)


class DocumentBuilder:
    """Collects pages, headings, paragraphs and tables, and writes them in the style of Markdown.

    It notes the line on which each one lands. Text that is blank adds nothing, so a reader need
    not check for it.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._lines: list[str] = []
        self._headings: list[Heading] = []
        self._blocks: list[Block] = []
        self._pages: list[Page] = []
        self._attachments: list[Attachment] = []
        self._scans: list[Scan] = []
        self._unrounded: list[Unrounded] = []
        self.events: list[Event] = []
        self._unsearched: set[int] = set()  # the numbers of lines that are only shown

    @property
    def is_empty(self) -> bool:
        return not self._lines

    @property
    def next_line(self) -> int:
        """The number, from 1, that the next line will have."""
        return len(self._lines) + 1

    def start_page(self, label: str = "") -> None:
        """Starts a page, slide, sheet or chapter."""
        self.limits.check("max_pages", len(self._pages) + 1)
        if self._pages and self._pages[-1].line == self.next_line:
            # The page before is empty, but needs a line of its own to be cited by.
            self._lines.append("")
        self._pages.append(Page(self.next_line, collapse_spaces(label)))

    def add_heading(self, level: int, text: str) -> None:
        text = collapse_spaces(text)
        if not text:
            return
        self.mark_heading(level, text)
        marks = "#" * level
        self._lines += [f"{marks} {text}", ""]

    def mark_heading(self, level: int, text: str) -> None:
        """Starts a section at the next line, and writes nothing."""
        self._headings.append(Heading(self.next_line, level, text))

    def add_line(self, text: str, is_searched: bool = True) -> None:
        if not is_searched:
            self._unsearched.add(self.next_line)
        self._lines.append(text)

    def add_scan(self, page: int, region: Sequence[float]) -> None:
        """Marks the place of a picture on a page of this very file."""
        self._scans.append(Scan(self.next_line, page, region))
        self.add_line(UNRECOGNISED, is_searched=False)

    def add_paragraph(self, text: str) -> None:
        """Adds text with its line breaks kept, and a blank line after it."""
        if not text.strip():
            return
        for line in text.strip("\r\n").splitlines():
            self._lines.append(line.rstrip())
        self._lines.append("")

    def add_code(self, text: str) -> None:
        """Adds a paragraph that a chunker should keep in one piece."""
        if not text.strip():
            return
        first_line = self.next_line
        self.add_paragraph(text)
        blank_line = len(self._lines)
        self._blocks.append(Block(first_line, blank_line - 1))

    @contextmanager
    def attachment(self, name: str) -> Iterator[None]:
        """Notes that what is added meanwhile comes from the attached file of this name."""
        name = one_line(re.split(r"[/\\]", name)[-1]) or "unnamed"
        first_line, earlier = self.next_line, len(self._attachments)
        yield
        inner = [each._replace(name=f"{name}/{each.name}") for each in self._attachments[earlier:]]
        self._attachments[earlier:] = [*inner, Attachment(name, first_line, len(self._lines))]

    def add_document(self, document: Document) -> None:
        """Adds another document's text with its blocks and scans. Its attachments stay sections."""
        lines = document.text.rstrip().split("\n")
        top, end = len(self._lines), len(self._lines) + len(lines)
        moved = document.with_lines_moved(lambda line: top + line)
        first_lines = {each.first_line for each in moved.attachments}
        self._headings += (each for each in moved.headings if each.line in first_lines)
        self._attachments += moved.attachments
        self._blocks += (each._replace(last_line=min(each.last_line, end)) for each in moved.blocks)
        self._scans += moved.scans
        self._unrounded += moved.unrounded
        self._unsearched.update(scan.line for scan in moved.scans)
        if any(lines):
            self._lines += [*map(str.rstrip, lines), ""]

    def add_table(self, rows: Sequence[Row]) -> None:
        """Adds a table without its empty rows."""
        rows = [row for row in rows if width_of(row)]
        if not rows:
            return
        header, width = find_header_row(rows), max(map(width_of, rows))
        lines = [table_line(row, width * (at >= header)) for at, row in enumerate(rows)]
        last_line = len(self._lines) + len(lines)
        self._blocks.append(_table(self.next_line, header, last_line, lines[header]))
        self._lines += [*lines, ""]

    def add_sheet(self, name: str, rows: Sequence[Row]) -> None:
        """Adds a spreadsheet's sheet as a page.

        Empty rows are kept and the name takes no line, so that line N of the page is row N.
        """
        self.start_page(name)
        self.mark_heading(1, collapse_spaces(name))
        lines = [table_line(row) for row in rows]
        while lines and not lines[-1]:
            lines.pop()
        if not lines:
            return
        top = self.next_line
        for number, table in enumerate(find_tables(rows)):
            width = width_of(rows[table.header])
            for index in range(table.header + 1, table.end):
                if lines[index] and width_of(rows[index]) < width:
                    lines[index] = table_line(rows[index], width)
            if number:  # so that no passage runs from one table into the next
                self._headings.append(Heading(top + table.start, 2, ""))
            self._blocks.append(
                _table(
                    top + table.start,
                    table.header - table.start,
                    top + table.end - 1,
                    lines[table.header],
                )
            )
        self._lines += lines
        self._unrounded += (
            Unrounded(line, column, cell.value)
            for line, row in enumerate(rows, top)
            for column, cell in enumerate(row)
            if isinstance(cell, Figure)
        )

    def add_below_sheet(self, texts: Sequence[str]) -> None:
        """Adds lines that belong to a sheet but to none of its rows, as a section of their own."""
        if texts and self._pages[-1].line < self.next_line:
            self._lines.append("")
            self.mark_heading(2, "")
        self._lines += texts

    def build(self, title: str = "", page_kind: str = "page") -> Document:
        numbered = enumerate(self._lines, 1)
        searched = ("" if number in self._unsearched else line for number, line in numbered)
        return Document(
            text="\n".join(self._lines),
            plain="\n".join(searched) if self._unsearched else None,
            title=collapse_spaces(title or self._opening_heading()),
            headings=sorted(self._headings, key=lambda heading: heading.line),
            blocks=self._blocks,
            pages=self._pages,
            page_kind=page_kind,
            attachments=self._attachments,
            gaps=gaps_in(self._lines),
            scans=self._scans,
            unrounded=self._unrounded,
            events=self.events,
        )

    def _opening_heading(self) -> str:
        """A top-level heading on the first line, which can serve as the title.

        Where there are pages it does not, since it names only the first slide or sheet.
        """
        if self._pages or not self._headings:
            return ""
        first = self._headings[0]
        return first.text if first.line == 1 and first.level == 1 else ""


def _table(first_line: int, caption_rows: int, last_line: int, header: str) -> Block:
    return Block(first_line + caption_rows, last_line, header, caption_rows=caption_rows)
