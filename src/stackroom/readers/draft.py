"""Builds a document line by line, for formats that have no lines of their own."""

from collections.abc import Iterable, Sequence

from stackroom.document import Block, Document, Heading, Page
from stackroom.readers.limits import Limits


def flat(text: str) -> str:
    return " ".join(text.split())


def raised(text: str) -> str:
    """Superscript. Without a sign, ten to the sixth would read as 106."""
    return f"^{text}" if text[:1].isdigit() or text[:1] in ("-", "−") else text


def header_row(rows: Sequence[Sequence[str]]) -> int:
    """People put titles and blank rows above a table, so it is the first that is about as full as those below."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:30]]
    return next((at for at, count in enumerate(filled) if count > 0.6 * max(filled)), 0)


def table_line(cells: Iterable[str]) -> str:
    inner = " | ".join(flat(cell).replace("|", "¦") for cell in cells).rstrip("| ")
    return f"| {inner} |" if inner else ""


class Draft:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._lines: list[str] = []
        self._headings: list[Heading] = []
        self._blocks: list[Block] = []
        self._pages: list[Page] = []

    def page(self, label: str = "") -> None:
        self.limits.check("max_pages", len(self._pages) + 1)
        if self._pages and self._pages[-1].line > len(self._lines):  # even an empty one has a line
            self._lines.append("")
        self._pages.append(Page(len(self._lines) + 1, flat(label)))

    def heading(self, level: int, text: str) -> None:
        if text := flat(text):
            self._headings.append(Heading(len(self._lines) + 1, level, text))
            self._lines += [f"{'#' * level} {text}", ""]

    def paragraph(self, text: str) -> None:
        if text.strip():
            self._lines += [*(line.rstrip() for line in text.strip("\r\n").splitlines()), ""]

    def code(self, text: str) -> None:
        first = len(self._lines) + 1
        self.paragraph(text)
        self._blocks += [Block(first, len(self._lines) - 1)] if text.strip() else []

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        if lines := list(filter(None, map(table_line, rows))):
            self._add_rows(lines, header_row([row for row in rows[:30] if table_line(row)]))
            self._lines.append("")

    def sheet(self, name: str, rows: Sequence[Sequence[str]]) -> None:
        """Row N is line N of its page, so that a hit's rows are those of the spreadsheet."""
        self.page(name)
        self._headings.append(Heading(len(self._lines) + 1, 1, flat(name)))
        lines = [table_line(row) for row in rows]
        while lines and not lines[-1]:
            lines.pop()
        if lines:
            top = next(at for at, line in enumerate(lines) if line)
            self._add_rows(lines, top + header_row(rows[top : min(top + 30, len(lines))]))

    def _add_rows(self, lines: list[str], header: int) -> None:
        self._blocks.append(
            Block(len(self._lines) + header + 1, len(self._lines) + len(lines), lines[header])
        )
        self._lines += lines

    def document(self, title: str = "", page_kind: str = "page") -> Document:
        if not self._pages and not title and self._headings and self._headings[0][:2] == (1, 1):
            title = self._headings[0].text
        text = "\n".join(self._lines)
        return Document(
            text, None, flat(title), self._headings, self._blocks, self._pages, page_kind
        )
