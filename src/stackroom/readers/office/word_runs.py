"""Writes into a Word document's XML what a person sees there but its text does not say."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement

from stackroom.readers.inline import tick
from stackroom.readers.office.office import is_on, property_value

Styles = Mapping[str | None, Element]  # by id

# A chain of styles is followed no further than this, since it may be a circle.
_MAX_STYLE_CHAIN = 10
_PROPERTIES_THAT_CHANGE_TEXT = ("strike", "dstrike", "vanish", "rFonts")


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
