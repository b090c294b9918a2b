"""Takes the headings, text, lists and tables out of HTML, for pages, books and mail."""

import re
import sys
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import (
    collapse_spaces,
    join_struck,
    not_read,
    starts_like_a_number,
    struck_out,
    tick,
)
from stackroom.readers.limits import Limits
from stackroom.readers.symbol_fonts import as_shown
from stackroom.readers.tables import MAX_COLUMN_SPAN
from stackroom.readers.web.clutter import HEADING_LEVELS, is_clutter, remove_site_footers

# Elements whose text does not run on into the text around them.
_BLOCK_TAGS = {
    *HEADING_LEVELS,
    *"""address article aside blockquote caption center dd details div dl dt fieldset figcaption
    figure footer form header hr legend li main ol p section summary table td th tr ul""".split(),
}
# An element that closes itself in the way of XHTML, such as <title/>, other than <br/>.
_SELF_CLOSED = re.compile(r"<(?!br\b)(\w+)([^<>]*)/>")
_STRUCK_TAGS = ("del", "s", "strike")
_STRIKING_RULE = re.compile(r"(?:^|[},])\s*+\w*+\.([\w-]++)\s*+\{[^{}]*line-through")
_FONT_FAMILY = re.compile(r"(?<![\w-])font-family:([^;,]*)", re.IGNORECASE)
# A number in an attribute is ignored if it has more digits than this.
_MAX_ATTRIBUTE_DIGITS = 9
_FIRST_OPENING = 50_000  # characters
_SIDE_OF_A_LARGE_PICTURE = 200  # pixels
_LONGEST_ICON = 20_000  # characters of encoded data
FIELD_TAGS = ("input", "select")
_WITHOUT_CONTENT = ("hidden", "password", "submit", "button", "reset", "image", "file", "search")


class _Look(NamedTuple):
    """What the elements around some text do to it."""

    is_struck: bool = False
    font: str = ""
    is_quoted: bool = False

    def within(self, node: LexborNode) -> "_Look":
        attributes = node.attributes
        style = attributes.get("style") or ""
        font = _FONT_FAMILY.search(style)
        return _Look(
            self.is_struck or node.tag in _STRUCK_TAGS or "line-through" in style,
            font[1] if font else attributes.get("face") or self.font,
            self.is_quoted or node.tag == "blockquote",
        )

    def show(self, text: str) -> str:
        text = as_shown(text, self.font)
        return struck_out(text) if self.is_struck else text


def add_html(builder: DocumentBuilder, html: str, marks_quotations: bool = False) -> str:
    """Adds the content of a page to the builder, and returns the page's title.

    With `marks_quotations`, each quoted line starts with `>`, as in a plain mail.
    """
    # To an HTML parser <title/> is only an opening tag, which would swallow the rest of the page.
    html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
    _refuse_deep_nesting(html, builder.limits)
    page = LexborHTMLParser(html)
    remove_site_footers(page)
    _apply_striking_rules(page)
    if page.body is not None:
        walker = _PageWalker(builder, marks_quotations)
        walker.visit(page.body, depth=0, inline=False)
        walker.end_paragraph()
    title = page.css_first("head title")
    return "" if title is None else collapse_spaces(title.text())


def _refuse_deep_nesting(html: str, limits: Limits) -> None:
    """Parsing takes the square of a page's depth, so ever longer openings of it are tried first."""
    length = _FIRST_OPENING
    while length < len(html):
        node, depth = LexborHTMLParser(html[:length]).body, 0
        while node is not None:
            node, depth = node.last_child, depth + 1
        limits.check("max_nesting", depth - 1)
        length *= 2


def _apply_striking_rules(page: LexborHTMLParser) -> None:
    """Gives each element the line through its text that a style sheet gives to its class."""
    sheets = " ".join(sheet.text() for sheet in page.css("style"))
    for name in set(_STRIKING_RULE.findall(sheets)) if "line-through" in sheets else ():
        for element in page.css(f'[class~="{name}"]'):
            element.attrs["style"] = f"{element.attributes.get('style') or ''};line-through"


class _PageWalker:
    """Goes through a page's elements in order, gathering their text into paragraphs."""

    def __init__(self, builder: DocumentBuilder, marks_quotations: bool) -> None:
        self._builder = builder
        self._marks_quotations = marks_quotations
        self._look = _Look()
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
            self._pieces.append(self._look.show(text.replace("\n", " ")))
        elif tag == "br":
            self._pieces.append("\n")
        elif tag == "img":
            self._add_picture(node)
        elif depth > 0 and is_clutter(node):  # the body is content, whatever its class
            return
        elif tag in FIELD_TAGS:
            self._pieces.append(f" {field_text(node)} ")
        elif tag == "iframe":
            self._add_frame(node, depth, inline)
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
        if self._marks_quotations and self._look.is_quoted:
            text = "> " + text.replace("\n", "\n> ")
        self._builder.add_paragraph(text)

    def _take_text(self) -> str:
        text = join_struck("".join(self._pieces))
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
        elif _is_large(image):
            self._pieces.append(f" {not_read('a picture')} ")

    def _add_frame(self, frame: LexborNode, depth: int, inline: bool) -> None:
        """A frame shows another page, which it either holds or only names."""
        attributes = frame.attributes
        inner = LexborHTMLParser(attributes.get("srcdoc") or "").body
        if inner is not None and inner.child is not None:
            self.visit(inner, depth + 1, inline)
        elif attributes.get("src") and attributes.get("height") not in ("0", "1"):
            self._pieces.append(f" {not_read('an embedded page')} ")

    def _add_code(self, node: LexborNode) -> None:
        self.end_paragraph()
        for line_break in node.css("br"):
            line_break.replace_with("\n")
        for struck in node.css(", ".join(_STRUCK_TAGS))[::-1]:  # the innermost first
            struck.replace_with(struck_out(struck.text()))
        self._builder.add_code(node.text())

    def _add_container(self, node: LexborNode, depth: int, inline: bool) -> None:
        """Adds an element that only holds other nodes, such as <p>, <b> or <ol>."""
        tag = node.tag
        if tag in _BLOCK_TAGS:
            self._separate(inline)
        if tag == "sup" and starts_like_a_number(node.text()):
            self._pieces.append("^")  # or ten to the sixth would read as 106

        look_around_it, self._look = self._look, self._look.within(node)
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
        self._look = look_around_it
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
        """The text of each cell, under its own header. A merged one is on each row it spans."""
        rows: list[list[str]] = []
        free_from_row: dict[int, int] = {}  # for each column, the first row that is not covered
        look_around_it = self._look
        for row in table.css("tr"):
            self._look = look_around_it.within(row)
            cells: list[str] = []
            for cell in [*(each for each in row.iter() if each.tag in ("td", "th")), None]:
                while free_from_row.get(len(cells), 0) > len(rows):
                    cells.append("".join(rows[-1][len(cells) : len(cells) + 1]))
                if cell is None:  # the end of the row
                    break
                width = min(_number_attribute(cell, "colspan", default=1), MAX_COLUMN_SPAN)
                height = _number_attribute(cell, "rowspan", default=1) or sys.maxsize  # 0 is all
                for column in range(len(cells), len(cells) + width):
                    free_from_row[column] = len(rows) + height
                cells.append(self._inline_text(cell, depth))
                cells += [""] * (width - 1)
            rows.append(cells)
        self._look = look_around_it
        return rows


def _is_large(image: LexborNode) -> bool:
    """By the size that the page gives it, or by its data if the page holds that."""
    sides = (_number_attribute(image, side, default=0) for side in ("width", "height"))
    return (
        min(sides) >= _SIDE_OF_A_LARGE_PICTURE
        or len(image.attributes.get("src") or "") > _LONGEST_ICON
    )


def _is_layout_table(table: LexborNode) -> bool:
    """Whether a table arranges the page instead of data: it holds tables, headings or code."""
    matches = table.css("table, h1, h2, h3, pre")
    return len(matches) > 1  # the table itself is one of them


def _number_attribute(node: LexborNode, name: str, default: int) -> int:
    text = (node.attributes.get(name) or "").strip()
    if text.isdecimal() and len(text) <= _MAX_ATTRIBUTE_DIGITS:
        return int(text)
    return default


def field_text(field: LexborNode) -> str:
    """Its tick, its choice, or what is filled in. A list with no choice made is likely a menu."""
    if field.tag == "select":
        chosen = (collapse_spaces(option.text()) for option in field.css("option[selected]"))
        return ", ".join(chosen)
    attributes = field.attributes
    kind = (attributes.get("type") or "").lower()
    if kind in ("checkbox", "radio"):
        is_a_switch = attributes.get("role") == "button"  # as opens a menu
        return "" if is_a_switch else tick("checked" in attributes)
    return "" if kind in _WITHOUT_CONTENT else attributes.get("value") or ""
