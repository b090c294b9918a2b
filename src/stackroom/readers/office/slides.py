"""Reads a PowerPoint deck, a page for each slide. Notes and comments are in square brackets."""

from xml.etree.ElementTree import Element

from stackroom.document import Document
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces
from stackroom.readers.limits import Limits
from stackroom.readers.office.linked import LinkedParts
from stackroom.readers.office.office import (
    find_outermost,
    office_text,
    table_rows,
)
from stackroom.readers.office.package import Package

# A shape with text, a picture, and a table.
_SHAPE_TAGS = ("sp", "pic", "tbl")
_TITLE_ROLES = ("title", "ctrTitle")
_SLIDE_NUMBER_ROLE = "sldNum"
# On a page of notes, shapes with other roles hold the slide's picture, its number and the date.
_SPEAKER_NOTE_ROLES = ("body", None)


def read_pptx(data: bytes, limits: Limits) -> Document:
    package = Package(data, limits)
    main_part, deck = package.main_part("presentation")
    parts_by_id = package.links(main_part)
    builder = DocumentBuilder(limits)
    linked = LinkedParts(builder, package)
    for entry in deck.iterfind("sldIdLst/sldId"):
        slide_part = parts_by_id[entry.attrib["r:id"]]
        builder.start_page()
        slide = package.xml(slide_part)
        _add_shapes(builder, slide)
        for shape in slide.iterfind("cSld/spTree/*"):
            linked.add_within(shape, slide_part)
        _add_speaker_notes(builder, package, slide_part)
        _add_comments(builder, package, slide_part)
    return builder.build(page_kind="slide")


def _role(shape: Element) -> str | None:
    """The type of the layout's placeholder that a shape fills, such as "title", if it has one."""
    placeholder = shape.find(".//ph")
    if placeholder is None:
        return None
    return placeholder.get("type") or None


def _add_shapes(builder: DocumentBuilder, slide: Element) -> None:
    """Adds the title, wherever it is stored, and then the other shapes in their order."""
    titles = []
    others = []
    for shape in find_outermost(slide, *_SHAPE_TAGS):
        role = _role(shape)
        if role in _TITLE_ROLES:
            titles.append(office_text(shape))
        elif role != _SLIDE_NUMBER_ROLE:
            others.append(shape)

    builder.add_heading(1, " ".join(titles))
    for shape in others:
        if shape.tag == "tbl":
            builder.add_table(table_rows(shape))
        else:
            builder.add_paragraph(office_text(shape).strip())


def _add_speaker_notes(builder: DocumentBuilder, package: Package, slide_part: str) -> None:
    texts = []
    for notes_page in package.linked_xml(slide_part, "notesSlide"):
        for shape in notes_page.iter("sp"):
            if _role(shape) in _SPEAKER_NOTE_ROLES:
                texts.append(office_text(shape))
    notes = "".join(texts).strip()
    if notes:
        builder.add_paragraph(f"[Speaker notes: {notes}]")


def _add_comments(builder: DocumentBuilder, package: Package, slide_part: str) -> None:
    for comments in package.linked_xml(slide_part, "comments"):
        for comment in comments:
            # Older comments have a `text` element, and newer ones have paragraphs.
            text = comment.findtext("text") or office_text(comment)
            builder.add_paragraph(f"[Comment: {collapse_spaces(text)}]")
