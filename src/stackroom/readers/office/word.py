"""Reads a Word document. Notes and comments stand where they are cited, in square brackets."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from xml.etree.ElementTree import Element, SubElement

from stackroom.document import Document
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces, not_read, tick
from stackroom.readers.limits import Limits
from stackroom.readers.office.linked import LinkedParts
from stackroom.readers.office.numbering import WordNumbering
from stackroom.readers.office.office import (
    Notes,
    cited_note,
    find_outermost,
    is_on,
    office_text,
    property_value,
    table_rows,
)
from stackroom.readers.office.package import Package, parse_xml

# Text of this many characters is a paragraph, even in the style of a heading.
_TOO_LONG_FOR_A_HEADING = 200
# Outline levels 0 to 8 are those of headings, and this one is body text.
_BODY_OUTLINE_LEVEL = 9
# The names of the built-in styles for headings, which are English in every language's Word.
_HEADING_STYLE = re.compile(r"heading ?(?P<level>[1-9])|title", re.IGNORECASE)
Styles = Mapping[str | None, Element]  # by id
_Parts = Callable[[str], list[Element]]  # gives those of one kind, such as "styles"

# A chain of styles is followed no further than this, since it may be a circle.
_MAX_STYLE_CHAIN = 10
_PROPERTIES_THAT_CHANGE_TEXT = ("strike", "dstrike", "vanish", "rFonts")


def read_docx(data: bytes, limits: Limits) -> Document:
    package = Package(data, limits)
    main_part, body = package.main_part("document")
    builder = DocumentBuilder(limits)
    linked = LinkedParts(builder, package)
    for block in _added_blocks(builder, body, partial(package.linked_xml, main_part)):
        linked.add_within(block, main_part)
    return builder.build()


def read_word_xml(data: bytes, limits: Limits) -> Document:
    """Word's XML in a single file. It has the elements of a DOCX, with all parts side by side."""
    root = parse_xml(data.lstrip(), limits)
    builder = DocumentBuilder(limits)
    for block in _added_blocks(builder, next(root.iter("body")), lambda tag: list(root.iter(tag))):
        if any(element.tag in ("pict", "drawing", "object") for element in block.iter()):
            builder.add_paragraph(not_read("a picture or an embedded object"))
    return builder.build()


def _added_blocks(builder: DocumentBuilder, body: Element, parts_of: _Parts) -> Iterator[Element]:
    """Adds each paragraph or table, and then gives it, so that what it links to can follow it."""
    notes, styles = _read_notes(parts_of), _read_styles(parts_of)
    prepare_runs(body, styles)
    _insert_list_labels(body, styles, WordNumbering(parts_of("numbering")))
    for block in find_outermost(body, "p", "tbl", "altChunk"):
        if block.tag == "tbl":
            builder.add_table(table_rows(block, notes))
        elif block.tag == "p":
            _add_paragraph(builder, block, styles, notes)
        yield block
    margins = (
        collapse_spaces(office_text(part)) for part in parts_of("header") + parts_of("footer")
    )
    lines = [f"[Header or footer: {text}]" for text in dict.fromkeys(margins) if text]
    builder.add_paragraph("\n".join(lines))


def _read_notes(parts_of: _Parts) -> Notes:
    notes = {}
    for kind in ("footnote", "endnote", "comment"):
        for part in parts_of(f"{kind}s"):
            for note in part:
                text = collapse_spaces(office_text(note))
                notes[f"{kind}Reference", note.get("id")] = f" [{kind.title()}: {text}]"
    return notes


def _read_styles(parts_of: _Parts) -> Styles:
    styles = {}
    for part in parts_of("styles"):
        for style in part.iter("style"):
            styles[style.get("styleId")] = style
    return styles


def _insert_list_labels(body: Element, styles: Styles, numbering: WordNumbering) -> None:
    """Puts its number or bullet before the text of each list item, also within tables."""
    for paragraph in find_outermost(body, "p"):
        if paragraph.find("pPr/rPr/del") is not None:  # the others are numbered as if it had gone
            continue
        # An empty item uses up its number, though it is not shown.
        label = numbering.next_label(style_chain(paragraph, styles))
        if label and office_text(paragraph).strip():
            label_element = Element("t")
            label_element.text = label
            paragraph.insert(0, label_element)


def _add_paragraph(
    builder: DocumentBuilder, paragraph: Element, styles: Styles, notes: Notes
) -> None:
    level = _heading_level(style_chain(paragraph, styles))
    if level is not None:
        heading = collapse_spaces(office_text(paragraph))
        if len(heading) < _TOO_LONG_FOR_A_HEADING:
            builder.add_heading(level, heading)
            # Its notes go below it, as a heading is repeated with every passage of its section.
            cited = [cited_note(element, notes) for element in paragraph.iter()]
            builder.add_paragraph(" ".join(cited).strip())
            return
    builder.add_paragraph(office_text(paragraph, notes).strip())


def _heading_level(chain: Sequence[Element]) -> int | None:
    """A paragraph's level as a heading, from 1, or None if it is body text."""
    for element in chain:
        outline_level = property_value(element, "pPr/outlineLvl")
        if outline_level.isdecimal():
            level = int(outline_level)
            return level + 1 if level < _BODY_OUTLINE_LEVEL else None
        # A style has a name. A paragraph has only its style's id, which may be translated.
        style_name = property_value(element, "name") or property_value(element, "pPr/pStyle")
        heading_style = _HEADING_STYLE.fullmatch(style_name)
        if heading_style:
            return int(heading_style["level"] or 1)
    return None


def style_chain(element: Element, styles: Styles) -> list[Element]:
    """A paragraph or a run, its style, the style on which that is based, and so on.

    The first of them to set a property decides it.
    """
    chain = [element]
    style_id = property_value(element, "rPr/rStyle" if element.tag == "r" else "pPr/pStyle")
    while style_id in styles and len(chain) < _MAX_STYLE_CHAIN:
        style = styles[style_id]
        chain.append(style)
        style_id = property_value(style, "basedOn")
    return chain


def prepare_runs(root: Element, styles: Styles) -> None:
    """Gives each run what it inherits from styles, and each form field its value as text."""
    for paragraph in root.iter("p"):
        from_paragraph = style_chain(paragraph, styles)[1:]
        for run in paragraph.iter("r"):
            _inherit(run, style_chain(run, styles)[1:] + from_paragraph)
    for field in root.iter("ffData"):
        SubElement(field, "t").text = _value_of(field)


def _inherit(run: Element, styles: Sequence[Element]) -> None:
    inherited = [
        each
        for style in styles
        for each in style.iterfind("rPr/*")
        if each.tag in _PROPERTIES_THAT_CHANGE_TEXT
    ]
    if inherited:
        own = run.find("rPr")
        (SubElement(run, "rPr") if own is None else own).extend(inherited)


def _value_of(field: Element) -> str:
    """Of a box to tick or a list to choose from. A field for text has its value in runs."""
    box, choices = field.find("checkBox"), field.find("ddList")
    if box is not None:
        return tick(is_on(box, "default" if box.find("checked") is None else "checked"))
    if choices is None:
        return ""
    entries = {str(at): each.get("val", "") for at, each in enumerate(choices.iter("listEntry"))}
    chosen = property_value(choices, "result") or property_value(choices, "default") or "0"
    return entries.get(chosen, "")
