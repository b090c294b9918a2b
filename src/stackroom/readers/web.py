"""HTML, and EPUB books made of it: the content, without scripts and menus."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.decoding import decode
from stackroom.readers.draft import Draft, flat, raised
from stackroom.readers.limits import Limits
from stackroom.readers.package import Package, beside

_NEVER = {
    "script",
    "style",
    "template",
    "nav",
    "svg",
    "select",
    "iframe",
    "noscript",
    "rt",
    "-comment",
}
_ROLES = {"navigation", "menu", "menubar", "search"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = set(
    """address article aside blockquote caption center dd details div dl dt fieldset figcaption figure footer form
    header hr legend li main ol p section summary table td th tr ul""".split()
)
_menu_name = re.compile(r"menu|nav|dropdown|sidebar|breadcrumb|toolbar|footer|editsection", re.I)
_charset = re.compile(rb"""(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.I)
_self_closed = re.compile(r"<(?!br\b)(\w+)([^<>]*)/>")


def _is_furniture(node: LexborNode) -> bool:
    """A name like `sidebar` proves nothing, so what bears it goes only if it is mostly links."""
    facts = node.attributes
    if (
        node.tag in _NEVER
        or facts.get("role") in _ROLES
        or (node.tag == "label" and facts.get("aria-hidden"))
    ):
        return True
    if node.tag == "button":  # unless it is the question that opens an answer
        return "aria-expanded" not in facts and (
            node.parent is None or node.parent.tag not in _HEADINGS
        )
    if node.tag in ("header", "footer", "aside") or _menu_name.search(
        f"{facts.get('class')} {facts.get('id')}"
    ):
        linked = sum(len(link.text(strip=True)) for link in node.css("a"))
        return linked > 0.7 * len(node.text(strip=True)) and not node.css_first(
            "h1, main, article, p"
        )
    return False


def _whole(node: LexborNode, attribute: str, default: int) -> int:
    text = (node.attributes.get(attribute) or "").strip()
    return int(text) if text.isdecimal() and len(text) < 10 else default


class _Walk:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._pieces: list[str] = []
        self._mark = ""  # of the list item whose text comes next

    def add(self, node: LexborNode, depth: int = 0, inline: bool = False) -> None:
        """With `inline`, as in a heading or a cell, blocks just run on."""
        self._draft.limits.check("max_nesting", depth)
        if (tag := node.tag) == "-text":
            self._pieces.append((node.text_content or "").replace("\n", " "))
        elif tag == "br":
            self._pieces.append("\n")
        elif tag == "img":
            self._pieces.append(
                f" [Picture: {alt}] " if (alt := flat(node.attributes.get("alt") or "")) else ""
            )
        elif depth and _is_furniture(node):
            pass
        elif not inline and tag in _HEADINGS:
            self.end_paragraph()
            self._draft.heading(_HEADINGS[tag], self._text(node, depth))
        elif not inline and tag == "pre":
            self.end_paragraph()
            for line_break in node.css("br"):
                line_break.replace_with("\n")
            self._draft.code(node.text())
        elif (
            not inline and tag == "table" and len(node.css("table, h1, h2, h3, pre")) == 1
        ):  # else it is a layout
            self.end_paragraph()
            self._draft.paragraph(
                " ".join(self._text(caption, depth) for caption in node.css("caption"))
            )
            self._draft.table(self._rows(node, depth))
        else:
            boundary = self.end_paragraph if not inline else lambda: self._pieces.append(" ")
            if tag in _BLOCKS or tag in _HEADINGS:
                boundary()
            self._pieces += "^" if tag == "sup" and raised(node.text()) != node.text() else ""
            number = _whole(node, "start", 1) - 1
            for child in node.iter(include_text=True):
                if child.tag == "li" and not inline:
                    self.end_paragraph()
                    self._mark = (
                        f"{(number := _whole(child, 'value', number + 1))}. "
                        if tag == "ol"
                        else "- "
                    )
                self.add(child, depth + 1, inline)
            if tag in _BLOCKS or tag in _HEADINGS:
                boundary()
            self._mark = "" if tag == "li" else self._mark

    def _rows(self, table: LexborNode, depth: int) -> list[list[str]]:
        """The columns that a merged cell covers stay empty, so that every value stands under its own header."""
        rows: list[list[str]] = []
        covered: dict[int, int] = {}  # for each column, the first row that is free again
        for number, row in enumerate(table.css("tr")):
            cells: list[str] = []
            rows.append(cells)
            for cell in (cell for cell in row.iter() if cell.tag in ("td", "th")):
                while covered.get(len(cells), 0) > number:
                    cells.append("")
                columns = range(len(cells), len(cells) + min(_whole(cell, "colspan", 1), 100))
                covered |= dict.fromkeys(columns, number + _whole(cell, "rowspan", 1))
                cells += [self._text(cell, depth), *[""] * (len(columns) - 1)]
        return rows

    def _text(self, node: LexborNode, depth: int) -> str:
        self.add(node, depth + 1, inline=True)
        text, self._pieces = flat("".join(self._pieces)), []
        return text

    def end_paragraph(self) -> None:
        text, self._pieces = "\n".join(map(flat, "".join(self._pieces).split("\n"))).strip(), []
        if text:
            self._draft.paragraph(self._mark + text)
            self._mark = ""


def add_html(draft: Draft, text: str) -> str:
    """Returns the page's title."""
    # In XHTML, `<title/>` is whole. To an HTML parser it would swallow the rest of the page.
    page, walk = LexborHTMLParser(_self_closed.sub(r"<\1\2></\1>", text)), _Walk(draft)
    if page.css_first("main, article"):
        for footer in page.css("body > footer, [role=contentinfo]")[::-1]:
            if not footer.css_first("[role^=doc-], [class*=note]"):
                footer.decompose()
    if page.body:
        walk.add(page.body)
        walk.end_paragraph()
    return flat(title.text()) if (title := page.css_first("head title")) else ""


def _decoded(data: bytes) -> str:
    return decode(
        data, declared[1].decode() if (declared := _charset.search(data, 0, 4096)) else None
    )


def read_html(data: bytes, limits: Limits) -> Document:
    title = add_html(draft := Draft(limits), _decoded(data))
    if not draft.document().text:
        draft.paragraph(title)
    return draft.document(title)


def read_epub(data: bytes, limits: Limits) -> Document:
    package, draft = Package(data, limits), Draft(limits)
    main = next(package.xml("META-INF/container.xml").iter("rootfile")).attrib["full-path"]
    book = package.xml(main)
    files = {item.get("id"): beside(main, item.get("href", "")) for item in book.iter("item")}
    chapters = [files.get(entry.get("idref"), "") for entry in book.iter("itemref")]
    locks = (
        package.xml(name).iter("CipherReference")
        if (name := "META-INF/encryption.xml") in package
        else ()
    )
    if {beside("", lock.get("URI", "")) for lock in locks} & set(
        chapters
    ):  # fonts alone are often scrambled too
        raise UnreadableError("locked by DRM")
    for number, chapter in enumerate(filter(package.__contains__, chapters)):
        draft.page()
        for field, label in (
            () if number else (("creator", "Authors"), ("description", "Description"))
        ):
            if value := ", ".join(
                flat(found.text or "") for found in book.iterfind(f"metadata/{field}")
            ):
                add_html(draft, f"{label}: {value}")
        add_html(draft, _decoded(package.read(chapter)))
    return draft.document(book.findtext("metadata/title", ""), "chapter")
