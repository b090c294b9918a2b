"""Takes the headings, text, lists and tables out of HTML, for pages, books and mail."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces, starts_like_a_number
from stackroom.readers.tables import MAX_COLUMN_SPAN
from stackroom.readers.web_clutter import HEADING_LEVELS, is_clutter, remove_site_footers

# Elements whose text does not run on into the text around them.
_BLOCK_TAGS = {
    *HEADING_LEVELS,
    *"""address article aside blockquote caption center dd details div dl dt fieldset figcaption
    figure footer form header hr legend li main ol p section summary table td th tr ul""".split(),
}
# An element that closes itself in the way of XHTML, such as <title/>, other than <br/>.
_SELF_CLOSED = re.compile(r"<(?!br\b)(\w+)([^<>]*)/>")
# A number in an attribute is ignored if it has more digits than this.
_MAX_ATTRIBUTE_DIGITS = 9


def add_html(builder: DocumentBuilder, html: str) -> str:
    """Adds the content of a page to the builder, and returns the page's title."""
    # To an HTML parser <title/> is only an opening tag, which would swallow the rest of the page.
    html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
    page = LexborHTMLParser(html)
    remove_site_footers(page)
    if page.body is not None:
        walker = _PageWalker(builder)
        walker.visit(page.body, depth=0, inline=False)
        walker.end_paragraph()
    title = page.css_first("head title")
    return "" if title is None else collapse_spaces(title.text())


class _PageWalker:
    """Goes through a page's elements in order, gathering their text into paragraphs."""

    def __init__(self, builder: DocumentBuilder) -> None:
        self._builder = builder
        self._pieces: list[str] = []  # of the paragraph so far
        self._list_label: str | None = None  # such as "3. ", until its item's text turns up

    def visit(self, node: LexborNode, depth: int, inline: bool) -> None:
        """Adds a node and all within it.

        With `inline`, as in a heading or a table's cell, the text runs on and starts no paragraph.
        """
        self._builder.limits.check("max_nesting", depth)
        tag = node.tag
        if tag == "-text":
            text = node.text_content or ""
            self._pieces.append(text.replace("\n", " "))
        elif tag == "br":
            self._pieces.append("\n")
        elif tag == "img":
            self._add_picture(node)
        elif depth > 0 and is_clutter(node):  # the body is content, whatever its class
            return
        elif inline:
            self._add_container(node, depth, inline)
        elif tag in HEADING_LEVELS:
            self.end_paragraph()
            self._builder.add_heading(HEADING_LEVELS[tag], self._inline_text(node, depth))
        elif tag == "pre":
            self._add_code(node)
        elif tag == "table" and not _is_layout_table(node):
            self._add_table(node, depth)
        else:
            self._add_container(node, depth, inline)

    def end_paragraph(self) -> None:
        """Hands the text gathered so far to the builder."""
        lines = self._take_text().split("\n")
        text = "\n".join(collapse_spaces(line) for line in lines).strip()
        if not text:
            return
        if self._list_label is not None:
            text = self._list_label + text
            self._list_label = None
        self._builder.add_paragraph(text)

    def _take_text(self) -> str:
        text = "".join(self._pieces)
        self._pieces = []
        return text

    def _inline_text(self, node: LexborNode, depth: int) -> str:
        """A node's text on one line. The paragraph before it must have been ended."""
        self.visit(node, depth + 1, inline=True)
        return collapse_spaces(self._take_text())

    def _add_picture(self, image: LexborNode) -> None:
        description = collapse_spaces(image.attributes.get("alt") or "")
        if description:
            self._pieces.append(f" [Picture: {description}] ")

    def _add_code(self, node: LexborNode) -> None:
        self.end_paragraph()
        for line_break in node.css("br"):
            line_break.replace_with("\n")
        self._builder.add_code(node.text())

    def _add_container(self, node: LexborNode, depth: int, inline: bool) -> None:
        """Adds an element that only holds other nodes, such as <p>, <b> or <ol>."""
        tag = node.tag
        if tag in _BLOCK_TAGS:
            self._separate(inline)
        if tag == "sup" and starts_like_a_number(node.text()):
            self._pieces.append("^")  # or ten to the sixth would read as 106

        next_number = _number_attribute(node, "start", default=1)
        for child in node.iter(include_text=True):
            if child.tag == "li" and not inline:
                self.end_paragraph()
                number = _number_attribute(child, "value", default=next_number)
                next_number = number + 1
                self._list_label = f"{number}. " if tag == "ol" else "- "
            self.visit(child, depth + 1, inline)

        if tag in _BLOCK_TAGS:
            self._separate(inline)
        if tag == "li":
            self._list_label = None  # an empty item must not pass its label on

    def _separate(self, inline: bool) -> None:
        """Keeps the text that follows apart from the text before."""
        if inline:
            self._pieces.append(" ")
        else:
            self.end_paragraph()

    def _add_table(self, table: LexborNode, depth: int) -> None:
        self.end_paragraph()
        captions = [self._inline_text(caption, depth) for caption in table.css("caption")]
        self._builder.add_paragraph(" ".join(captions))
        self._builder.add_table(self._table_rows(table, depth))

    def _table_rows(self, table: LexborNode, depth: int) -> list[list[str]]:
        """The text of each cell.

        The places that a merged cell covers stay empty, so every value is under its own header.
        """
        rows = []
        free_from_row: dict[int, int] = {}  # for each column, the first row that is not covered
        for row_index, row in enumerate(table.css("tr")):
            cells: list[str] = []
            for cell in row.iter():
                if cell.tag not in ("td", "th"):
                    continue
                while free_from_row.get(len(cells), 0) > row_index:
                    cells.append("")
                width = min(_number_attribute(cell, "colspan", default=1), MAX_COLUMN_SPAN)
                height = _number_attribute(cell, "rowspan", default=1)
                for column in range(len(cells), len(cells) + width):
                    free_from_row[column] = row_index + height
                cells.append(self._inline_text(cell, depth))
                cells += [""] * (width - 1)
            rows.append(cells)
        return rows


def _is_layout_table(table: LexborNode) -> bool:
    """Whether a table arranges the page instead of data: it holds tables, headings or code."""
    matches = table.css("table, h1, h2, h3, pre")
    return len(matches) > 1  # the table itself is one of them


def _number_attribute(node: LexborNode, name: str, default: int) -> int:
    text = (node.attributes.get(name) or "").strip()
    if text.isdecimal() and len(text) <= _MAX_ATTRIBUTE_DIGITS:
        return int(text)
    return default
