"""The text within an element of an OpenDocument file, as a person sees it.

In this format `p` is a paragraph, `h` a heading and `span` a run of text in one style.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from stackroom.readers.inline import (
    as_superscript,
    collapse_spaces,
    join_struck,
    not_read,
    struck_out,
    tick,
    tracked,
)
from stackroom.readers.office.numbering import OpenDocumentStyles
from stackroom.readers.office.office import CHARACTER_TAGS, SKIPPED_TAGS
from stackroom.readers.symbol_fonts import as_shown

# Elements that end a line: a paragraph, a heading, and the description of a picture.
_LINE_TAGS = ("p", "h", "desc")
_EMBEDDED_TAGS = ("object", "object-ole")
# The start of a position above the line: the word, or a percentage above zero.
_RAISED_POSITION = re.compile("super|[1-9]")
_MAX_STYLE_CHAIN = 10


class _Look(NamedTuple):
    """How a style changes text. Each field is the attribute in `_ATTRIBUTES` at its position."""

    line_through: str = "none"
    display: str = "true"
    position: str = ""
    font: str = ""

    def show(self, text: str | None) -> str:
        if not text or self.display == "none":
            return ""
        text = as_shown(text, self.font)
        if _RAISED_POSITION.match(self.position):
            text = as_superscript(text)
        return text if self.line_through == "none" else struck_out(text)


_ATTRIBUTES = ("text-line-through-style", "display", "text-position", "font-name")
_PLAIN = _Look()


class OpenDocumentText:
    def __init__(self, parts: Sequence[Element]) -> None:
        self.styles: OpenDocumentStyles = {
            style.get("name"): style
            for part in parts
            for style in (*part.iter("style"), *part.iter("list-style"))
        }
        self._changes = {
            region.get("id"): region for part in parts for region in part.iter("changed-region")
        }
        self._controls = {
            control.get("id"): control
            for part in parts
            for form in part.iter("form")
            for control in form
        }

    def of(self, element: Element, look: _Look = _PLAIN) -> str:
        tag = element.tag
        if tag in SKIPPED_TAGS or tag == "binary-data":
            return ""
        if tag in _EMBEDDED_TAGS:
            return f" {not_read('an embedded object')} "
        if tag == "control":
            return f" {_control_value(self._controls.get(element.get('control'), element))} "
        if tag in ("fieldmark", "fieldmark-start"):
            return _field_value(element)
        if tag in ("change", "change-start", "change-end"):
            return self._tracked(element)

        children = list(element)
        if tag == "annotation":  # a comment, of which the author and the date are left out
            children = [child for child in children if child.tag in ("p", "list")]
        look = self._look_of(element, _PLAIN if tag in ("annotation", "note") else look)
        pieces = [look.show(element.text)]
        for child in children:
            pieces += [self.of(child, look), look.show(child.tail)]
        text = "".join(pieces)

        if tag == "annotation":
            return f" [Comment: {collapse_spaces(text)}] "
        if tag == "note":
            kind = element.get("note-class") or "note"
            return f" [{kind.title()}: {collapse_spaces(text)}] "
        if tag in _LINE_TAGS:
            return f" {join_struck(text)}\n"
        return CHARACTER_TAGS.get(tag, text)

    def _tracked(self, point: Element) -> str:
        """Inserted text lies between two points. Deleted text is kept elsewhere, and has one."""
        region = self._changes.get(point.get("change-id"), point)
        if region.find("insertion") is not None:
            return "]" if point.tag == "change-end" else "[Tracked insertion: "
        deleted = [each for each in region.iterfind("deletion/*") if each.tag != "change-info"]
        region.clear()  # or one that holds its own point would never end
        return tracked("deletion", collapse_spaces("".join(map(self.of, deleted))))

    def _look_of(self, element: Element, around_it: _Look) -> _Look:
        name = element.get("style-name")
        if name is None:
            return around_it
        set_by_styles: dict[str, str] = {}
        for _ in range(_MAX_STYLE_CHAIN):
            style = self.styles.get(name) if name else None
            if style is None:
                break
            for properties in style.iterfind("text-properties"):
                set_by_styles = properties.attrib | set_by_styles
            name = style.get("parent-style-name")
        return _Look(*map(set_by_styles.get, _ATTRIBUTES, around_it))


def _control_value(control: Element) -> str:
    """Of a control of a form, with its label."""
    label = control.get("label", "")
    if control.tag == "checkbox":
        return f"{tick(control.get('current-state', control.get('state')) == 'checked')} {label}"
    if control.tag == "radio":
        return f"{tick(control.get('current-selected') == 'true')} {label}"
    chosen = (each for each in control.iter("option") if each.get("current-selected") == "true")
    value = control.get("current-value") or control.get("value") or label
    return ", ".join(each.get("label", "") for each in chosen) or value


def _field_value(field: Element) -> str:
    """Of a field in the manner of Word. One for text has its value after it."""
    kind = field.get("type", "")
    parameters = [(each.get("name"), each.get("value", "")) for each in field]
    if kind.endswith("FORMCHECKBOX"):
        return tick(("Checkbox_Checked", "true") in parameters)
    entries = [value for name, value in parameters if name == "Dropdown_ListEntry"]
    chosen = dict(parameters).get("Dropdown_Selected", "0")
    return "".join(entry for at, entry in enumerate(entries) if str(at) == chosen)
