"""What lies on top of a PDF's pages or comes with them: form fields, comments and attached files.

pypdf reads these for both engines, since PDFium gives only a part of them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError, fromstring

from stackroom.readers.inline import collapse_spaces, not_read, tick

Region = Sequence[float]  # left, bottom, right and top, in the PDF's own terms

_NOT_SHOWN = 0b100010  # the flags Hidden and NoView
_IS_A_PASSWORD, _IS_A_PUSH_BUTTON = 1 << 13, 1 << 16
_DRAWN = {"/Ink": "handwriting or a sketch", "/Stamp": "a stamp", "/Sig": "a signature"}
_NAME_MADE_BY_A_PROGRAM = re.compile(r"[^ ]*[\d\[_][^ ]*|(Text|Check|Combo|List) ?\w* ?\d+")


class Field(NamedTuple):
    """A form's field, as text."""

    region: Region
    in_place: str  # to stand among the words around it
    alone: str  # where it has none around it; empty if it then says nothing


@dataclass
class Additions:
    """Those of one page."""

    fields: list[Field] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    struck: list[Region] = field(default_factory=list)  # the lines that a reviewer crossed out
    laid_over: list[Region] = field(default_factory=list)  # what is written or drawn on the page
    files: list[tuple[str, bytes]] = field(default_factory=list)


def additions_to(page: Any) -> Additions:
    additions = Additions()
    for reference in page.annotations or ():
        entry = reference.get_object()
        kind = entry.get("/Subtype") if isinstance(entry, dict) else "/Link"
        if kind in ("/Link", "/Popup") or _value(entry, "/F", 0) & _NOT_SHOWN:
            continue
        if kind == "/Widget":
            additions.fields += _field(entry)
            continue
        comment = collapse_spaces(str(_value(entry, "/Contents", "")))
        if comment:
            additions.comments.append(f"[Comment: {comment}]")
        elif kind in _DRAWN:
            additions.comments.append(not_read(_DRAWN[kind]))
        if kind in ("/FreeText", *_DRAWN):
            additions.laid_over.append(_region_of(entry))
        if kind == "/StrikeOut":
            additions.struck += _marked_lines(entry)
        if kind == "/FileAttachment":
            file = entry["/FS"]
            name = str(_value(file, "/UF", "") or _value(file, "/F", "unnamed"))
            additions.files.append((name, file["/EF"]["/F"].get_data()))
    return additions


def _value(entry: Any, key: str, default: Any) -> Any:
    """Its own, or that of a field that it is part of. pypdf's `get` does not follow references."""
    value = entry.get_inherited(key, None) if key not in ("/F", "/Contents") else entry.get(key)
    value = value and value.get_object()
    return value if isinstance(value, str | int | list | dict) else default


def _region_of(entry: Any) -> Region:
    return list(map(float, _value(entry, "/Rect", [0] * 4)))


def _field(widget: Any) -> list[Field]:
    """None for a field that shows nothing."""
    kind, flags = _value(widget, "/FT", ""), _value(widget, "/Ff", 0)
    region = _region_of(widget)
    name = collapse_spaces(str(_value(widget, "/TU", "") or _value(widget, "/T", ""))).rstrip(":")
    value = _value(widget, "/V", "")
    if flags & (_IS_A_PUSH_BUTTON if kind == "/Btn" else _IS_A_PASSWORD):
        return []
    if kind == "/Btn":
        state = str(widget.get("/AS", value) or "/Off")
        is_ticked = state != "/Off"
        return [Field(region, tick(is_ticked), f"[{name}: {state.lstrip('/')}]" * is_ticked)]
    if kind == "/Sig":
        return [Field(region, *[not_read(_DRAWN[kind])] * 2)] if value else []
    shown = collapse_spaces(", ".join(_labels_of(value, _value(widget, "/Opt", []))))
    named = f"[{name}: {shown}]"
    is_a_code = not name or _NAME_MADE_BY_A_PROGRAM.fullmatch(name)
    return [Field(region, f"[{shown}]" if is_a_code else named, named)] if shown else []


def _labels_of(value: Any, options: Sequence[Any]) -> Iterator[str]:
    """An option is a text, or a pair of a code and the label that is shown for it."""
    pairs = (
        option for option in (each.get_object() for each in options) if isinstance(option, list)
    )
    labels = {str(code.get_object()): str(label.get_object()) for code, label in pairs}
    for each in value if isinstance(value, list) else [value]:
        text = each.get_data().decode(errors="replace") if hasattr(each, "get_data") else str(each)
        yield labels.get(text, text)


def _marked_lines(entry: Any) -> Iterator[Region]:
    """Each is given by the eight numbers of its four corners."""
    numbers = list(map(float, _value(entry, "/QuadPoints", [])))
    for start in range(0, len(numbers) - 7, 8):
        across, up = numbers[start : start + 8 : 2], numbers[start + 1 : start + 8 : 2]
        yield min(across), min(up), max(across), max(up)


def attached_files(pdf: Any) -> list[tuple[str, bytes]]:
    """Those that belong to no page."""
    return [(each.alternative_name or each.name, each.content) for each in pdf.attachment_list]


def xfa_lines(pdf: Any) -> list[str]:
    """What is filled in on a form that a script draws, behind a page that only stands in for it."""
    lines = [not_read("the wording and layout of an XFA form; only its data follows")]
    try:
        data = fromstring(pdf.xfa["datasets"])
    except (KeyError, TypeError, ParseError):
        return [not_read("an XFA form")]
    for element in data.iter():
        value = collapse_spaces(element.text or "")
        if value and "contentType" not in "".join(element.attrib):  # that is an encoded picture
            lines.append(f"[{element.tag.rpartition('}')[2]}: {value}]")
    return lines
