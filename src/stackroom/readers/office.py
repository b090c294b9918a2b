"""Word, PowerPoint and OpenDocument text. Notes and comments stand where they belong, in square brackets."""

import re
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.draft import Draft, flat, raised
from stackroom.readers.limits import Limits
from stackroom.readers.numbering import WordNumbers, number_odf_lists, value
from stackroom.readers.package import NEEDS_PASSWORD, Package

_SIGNS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "s": " ", "line-break": "\n"}
# Deleted text, a second copy for older programs, and formatting.
_NOT_CONTENT = {"del", "moveFrom", "Fallback", "pPr", "tracked-changes", "note-citation"}
_Notes = Mapping[tuple[str, str | None], str]
_NO_NOTES: _Notes = {}


def office_text(element: Element, notes: _Notes = _NO_NOTES) -> str:
    if element.tag == "t":
        return element.text or ""
    if element.tag in _NOT_CONTENT:
        return ""
    if element.tag in ("docPr", "cNvPr") and element.get("descr"):
        return f" [Picture: {flat(element.get('descr', ''))}] "
    inner = "".join([office_text(child, notes) for child in element])
    if element.tag == "r" and (style := element.find("rPr")) is not None and len(inner) < 5:
        lift = value(style, "position") or style.get("baseline", "")
        return (
            raised(inner)
            if value(style, "vertAlign") == "superscript" or re.match("[1-9]", lift)
            else inner
        )
    if element.tag == "sup":
        return raised(inner)
    if element.tag in ("p", "txbxContent", "oMath", "num", "den"):
        return f"{inner}\n" if element.tag == "p" else f" {inner} "
    return notes.get((element.tag, element.get("id"))) or _SIGNS.get(element.tag) or inner


def _outermost(element: Element, *tags: str) -> Iterator[Element]:
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in _NOT_CONTENT:
            yield from _outermost(child, *tags)


def _rows(table: Element, notes: _Notes = _NO_NOTES) -> list[list[str]]:
    def columns(cell: Element) -> list[str]:
        return [
            office_text(cell, notes),
            *[""] * min(int(value(cell, "tcPr/gridSpan") or 1) - 1, 100),
        ]

    return [
        [text for cell in _outermost(row, "tc") for text in columns(cell)]
        for row in _outermost(table, "tr")
    ]


def read_docx(data: bytes, limits: Limits) -> Document:
    package, draft = Package(data, limits), Draft(limits)
    main, body = package.main_part("document")
    notes = {
        (f"{kind}Reference", note.get("id")): f" [{kind.title()}: {flat(office_text(note))}]"
        for kind in ("footnote", "endnote", "comment")
        for part in package.linked(main, f"{kind}s")
        for note in part
    }
    styles = {
        style.get("styleId"): style
        for part in package.linked(main, "styles")
        for style in part.iter("style")
    }
    numbers = WordNumbers(package.linked(main, "numbering"))
    for paragraph in _outermost(body, "p"):  # also those in tables
        if mark := numbers.next(_with_styles(paragraph, styles)):
            paragraph.insert(0, number := Element("t"))
            number.text = mark if office_text(paragraph).strip() else ""
    for block in _outermost(body, "p", "tbl"):
        if block.tag == "tbl":
            draft.table(_rows(block, notes))
        elif (level := _heading_level(_with_styles(block, styles))) and len(
            name := flat(office_text(block))
        ) < 200:
            draft.heading(level, name)
            draft.paragraph(
                " ".join(notes.get((sign.tag, sign.get("id")), "") for sign in block.iter()).strip()
            )
        else:
            draft.paragraph(office_text(block, notes).strip())
    margins = (
        office_text(part) for kind in ("header", "footer") for part in package.linked(main, kind)
    )
    draft.paragraph(
        "\n".join(
            f"[Header or footer: {text}]" for text in dict.fromkeys(map(flat, margins)) if text
        )
    )
    _add_drawings(draft, package, main)
    return draft.document()


def _with_styles(paragraph: Element, styles: Mapping[str | None, Element]) -> list[Element]:
    chain, style = [paragraph], value(paragraph, "pPr/pStyle")
    while style in styles and len(chain) < 10:
        chain.append(styles[style])
        style = value(styles[style], "basedOn")
    return chain


def _heading_level(chain: Sequence[Element]) -> int:
    """A style's id is in the user's language, but the names of the built-in ones are always English."""
    for element in chain:
        if (outline := value(element, "pPr/outlineLvl")).isdecimal():
            return (int(outline) + 1) % 10
        if found := re.fullmatch(
            r"heading ?([1-9])|title", value(element, "name") or value(element, "pPr/pStyle"), re.I
        ):
            return int(found[1] or 1)
    return 0


def _add_drawings(draft: Draft, package: Package, part: str) -> None:
    for chart in package.linked(part, "chart"):
        draft.paragraph(
            f"[Chart: {flat(' '.join([office_text(chart), *(v.text or '' for v in chart.iter('v'))]))}]"
        )
    for diagram in package.linked(part, "diagramData"):
        draft.paragraph("\n".join(filter(None, (flat(office_text(p)) for p in diagram.iter("p")))))


def _role(shape: Element) -> str:
    return next((holder.get("type", "") for holder in shape.iter("ph")), "")


def read_pptx(data: bytes, limits: Limits) -> Document:
    package, draft = Package(data, limits), Draft(limits)
    main, deck = package.main_part("presentation")
    parts = package.links(main)
    for part in (parts[slide.attrib["r:id"]] for slide in deck.iterfind("sldIdLst/sldId")):
        draft.page()
        shapes = [
            shape
            for shape in _outermost(package.xml(part), "sp", "pic", "tbl")
            if _role(shape) != "sldNum"
        ]
        titles = [shape for shape in shapes if _role(shape) in ("title", "ctrTitle")]
        draft.heading(1, " ".join(map(office_text, titles)))
        for shape in (shape for shape in shapes if shape not in titles):
            draft.table(_rows(shape)) if shape.tag == "tbl" else draft.paragraph(
                office_text(shape).strip()
            )
        _add_drawings(draft, package, part)
        spoken = (
            shape for notes in package.linked(part, "notesSlide") for shape in notes.iter("sp")
        )
        if text := "".join(
            office_text(shape) for shape in spoken if _role(shape) in ("body", "")
        ).strip():
            draft.paragraph(f"[Speaker notes: {text}]")
        for comment in (
            comment for comments in package.linked(part, "comments") for comment in comments
        ):
            draft.paragraph(f"[Comment: {flat(comment.findtext('text') or office_text(comment))}]")
    return draft.document(page_kind="slide")


def _odf_text(element: Element) -> str:
    if element.tag in _NOT_CONTENT or element.tag == "binary-data":
        return ""
    children = [
        child for child in element if element.tag != "annotation" or child.tag in ("p", "list")
    ]
    inner = (element.text or "") + "".join(
        [_odf_text(child) + (child.tail or "") for child in children]
    )
    if label := {"note": element.get("note-class", "note").title(), "annotation": "Comment"}.get(
        element.tag
    ):
        return f" [{label}: {flat(inner)}] "
    return _SIGNS.get(element.tag) or (
        f" {inner}\n" if element.tag in ("p", "h", "desc") else inner
    )


def read_odt(data: bytes, limits: Limits) -> Document:
    package, draft = Package(data, limits), Draft(limits)
    if "META-INF/manifest.xml" in package and b"encryption-data" in package.read(
        "META-INF/manifest.xml"
    ):
        raise UnreadableError(NEEDS_PASSWORD)
    content = package.xml("content.xml")
    parts = [content, *([package.xml("styles.xml")] if "styles.xml" in package else [])]
    styles = {
        style.get("name"): style
        for part in parts
        for tag in ("style", "list-style")
        for style in part.iter(tag)
    }
    number_odf_lists(content, styles)
    for span in content.iter("span"):
        look = styles.get(span.get("style-name"), span).find("text-properties")
        if look is not None and re.match("super|[1-9]", look.get("text-position", "")):
            span.text = raised(span.text or "")
    for block in _outermost(content, "h", "p", "table"):
        if block.tag == "table":
            rows = (
                _outermost(row, "table-cell", "covered-table-cell")
                for row in _outermost(block, "table-row")
            )
            draft.table([list(map(_odf_text, cells)) for cells in rows])
        elif block.tag == "h":
            draft.heading(min(int(block.get("outline-level", "1")), 9) or 1, _odf_text(block))
        else:
            draft.paragraph(_odf_text(block).strip())
    for page in parts[-1].iter("master-page"):
        if text := flat(_odf_text(page)):
            draft.paragraph(f"[Header or footer: {text}]")
    return draft.document()
