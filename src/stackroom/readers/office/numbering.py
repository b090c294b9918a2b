"""Works out the labels of clauses and list items, such as "7(ii)".

Word processors count as they draw and do not store the result, but people cite clauses by it.
"""

import re
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

from stackroom.readers.office.office import is_on, property_value

OpenDocumentStyles = Mapping[str | None, Element]  # by name

_BULLET = "- "
_ALPHABET = "abcdefghijklmnopqrstuvwxyz"
_ROMAN_NUMERALS = {
    "m": 1000,
    "cm": 900,
    "d": 500,
    "cd": 400,
    "c": 100,
    "xc": 90,
    "l": 50,
    "xl": 40,
    "x": 10,
    "ix": 9,
    "v": 5,
    "iv": 4,
    "i": 1,
}
# Larger numbers are written in digits, so that a file cannot ask for a label of any length.
_MAX_IN_LETTERS = 499
_MAX_IN_ROMAN = 3999
# Word's names for OpenDocument's number formats.
_OPENDOCUMENT_FORMATS = {
    "a": "lowerLetter",
    "A": "upperLetter",
    "i": "lowerRoman",
    "I": "upperRoman",
}
# The list id by which Word says that a paragraph is in no list.
_NO_LIST = "0"
# In Word's template for a label, such as "%1(%2)", the number at one level, counted from 1.
_LEVEL_PLACEHOLDER = re.compile(r"%([1-9])")


def _format_number(number: int, number_format: str) -> str:
    """Writes a number in one of Word's formats, or in digits if the format is not known."""
    if number_format in ("none", "decimalZero"):
        return "" if number_format == "none" else f"{number:02}"
    if number_format.endswith("Letter") and 1 <= number <= _MAX_IN_LETTERS:
        text = _in_letters(number)
    elif number_format.endswith("Roman") and 1 <= number <= _MAX_IN_ROMAN:
        text = _in_roman(number)
    else:
        text = str(number)
    return text.upper() if number_format.startswith("upper") else text


def numeral(number: int, first: str) -> str:
    """A number in the series that starts with "1", "a", "A", "i" or "I"."""
    return _format_number(number, _OPENDOCUMENT_FORMATS.get(first, ""))


def _in_letters(number: int) -> str:
    """Counts a to z, then aa, bb and so on."""
    rounds, index = divmod(number - 1, len(_ALPHABET))
    return _ALPHABET[index] * (rounds + 1)


def _in_roman(number: int) -> str:
    text = ""
    for letters, worth in _ROMAN_NUMERALS.items():
        times, number = divmod(number, worth)
        text += letters * times
    return text


class WordNumbering:
    """Counts the list items of a Word document, which it must be shown in order.

    A paragraph names a list (`num`) and its depth in it (`ilvl`, from 0). The list names a
    definition (`abstractNum`), which gives the format of each level (`lvl`). Lists with the same
    definition count on from each other, unless one asks for a restart.
    """

    def __init__(self, numbering_parts: Sequence[Element]) -> None:
        self._lists: dict[str | None, Element] = {}
        self._definitions: dict[str | None, Element] = {}
        for part in numbering_parts:
            for word_list in part.iterfind("num"):
                self._lists[word_list.get("numId")] = word_list
            for definition in part.iterfind("abstractNum"):
                self._definitions[definition.get("abstractNumId")] = definition
        # For each definition, the number last used at each depth.
        self._counts: dict[str, dict[int, int]] = {}

    def next_label(self, style_chain: Sequence[Element]) -> str:
        """Counts a paragraph, and gives the text that goes before it: none if it is in no list.

        `style_chain` is the paragraph and the styles on which it is based, nearest first.
        """
        list_id = _list_property(style_chain, "numId") or _NO_LIST
        word_list = self._lists.get(list_id)
        if word_list is None:
            return "" if list_id == _NO_LIST else _BULLET

        definition = self._definition_of(word_list)
        definition_id = definition.get("abstractNumId", list_id)
        # A list may give a level a format of its own.
        levels = {
            int(each.get("ilvl", "0")): each
            for each in (*definition.iter("lvl"), *word_list.iter("lvl"))
        }
        depth = _depth(style_chain, levels)

        counts = self._counts_down_to(definition_id, depth, levels)
        restart = _take_restart(word_list, depth)
        if restart is not None:
            counts[depth] = restart - 1

        level = levels.get(depth)
        if level is None or property_value(level, "numFmt") == "bullet":
            return _BULLET
        for outer in levels.keys() & range(depth):  # a list that opens at 1.1 has used up its 1
            counts.setdefault(outer, _first_number(levels[outer]))
        counts[depth] = counts.get(depth, _first_number(level) - 1) + 1
        return _fill_template(level, levels, counts)

    def _definition_of(self, word_list: Element) -> Element:
        """One definition may only name a list style, which another then defines."""
        own = self._definitions.get(property_value(word_list, "abstractNumId"), word_list)
        style = property_value(own, "numStyleLink")
        others = (
            each
            for each in self._definitions.values()
            if property_value(each, "styleLink") == style
        )
        return next(others, own) if style else own

    def _counts_down_to(
        self, definition_id: str, depth: int, levels: Mapping[int, Element]
    ) -> dict[int, int]:
        """A definition's counts, less the deeper ones that start again after an item here."""
        counts = self._counts.setdefault(definition_id, {})
        for counted in list(counts):
            after_level = property_value(levels[counted], "lvlRestart") if counted in levels else ""
            if depth < min(counted, int(after_level or counted)):
                del counts[counted]
        return counts


def _depth(style_chain: Sequence[Element], levels: Mapping[int, Element]) -> int:
    """As the paragraph or its style states it, or else that of the level which names its style."""
    styles = [each.get("styleId") for each in style_chain]
    naming = (at for at, level in levels.items() if property_value(level, "pStyle") in styles)
    return int(_list_property(style_chain, "ilvl") or next(naming, 0))


def _list_property(style_chain: Sequence[Element], name: str) -> str | None:
    for element in style_chain:
        value = property_value(element, f"pPr/numPr/{name}")
        if value:
            return value
    return None


def _take_restart(word_list: Element, depth: int) -> int | None:
    """The number at which a list restarts at this depth. It is removed, as it applies only once."""
    restart = None
    for override in word_list.findall(f"lvlOverride[@ilvl='{depth}']"):
        for start in override.findall("startOverride"):
            override.remove(start)
            restart = int(start.get("val", "1"))
    return restart


def _first_number(level: Element) -> int:
    return int(property_value(level, "start") or 1)


def _fill_template(level: Element, levels: Mapping[int, Element], counts: Mapping[int, int]) -> str:
    """A level's label and a space: "%1(%2)" becomes "7(ii) "."""

    def number_for(placeholder: re.Match[str]) -> str:
        depth = int(placeholder[1]) - 1
        cited_level = levels.get(depth, level)
        number = counts.get(depth, _first_number(cited_level))
        is_in_digits = is_on(level, "isLgl")  # as in "Section 2.1" below "Article II"
        own_format = property_value(cited_level, "numFmt")
        return _format_number(
            number, "decimal" if is_in_digits and own_format != "decimalZero" else own_format
        )

    label = _LEVEL_PLACEHOLDER.sub(number_for, property_value(level, "lvlText"))
    return f"{label} ".lstrip()


class OpenDocumentNumbering:
    """Counts the list items of an OpenDocument text, in which lists are nested elements."""

    def __init__(self, styles: OpenDocumentStyles) -> None:
        self._styles = styles
        # For each style, the number at which its last outermost list ended.
        self._last_numbers: dict[str | None, int] = {}

    def insert_labels(self, root: Element) -> None:
        """Puts its number or bullet before the text of each list item."""
        self._label_lists_within(root, style_name=None, outer_numbers=[])

    def _label_lists_within(
        self, parent: Element, style_name: str | None, outer_numbers: list[str]
    ) -> None:
        """`style_name` and `outer_numbers` come from the list items that enclose the parent."""
        for child in parent:
            if child.tag == "list":
                self._label_list(child, child.get("style-name", style_name), outer_numbers)
            else:
                self._label_lists_within(child, style_name, outer_numbers)

    def _label_list(self, items: Element, style_name: str | None, outer_numbers: list[str]) -> None:
        is_outermost = not outer_numbers
        level = self._level_properties(style_name, len(outer_numbers) + 1)
        number_format = _OPENDOCUMENT_FORMATS.get(level.get("num-format", ""), "decimal")
        if is_outermost and _continues_numbering(items):
            number = self._last_numbers.get(style_name, 0)
        else:
            number = int(level.get("start-value", 1)) - 1

        for item in items:
            paragraph = _labelled_paragraph(item)
            if paragraph is not None:
                number += 1
            number = int(item.get("start-value", number))
            numbers = [*outer_numbers, _format_number(number, number_format)]
            if paragraph is not None:
                paragraph.text = _opendocument_label(level, numbers) + (paragraph.text or "")
            self._label_lists_within(item, style_name, numbers)

        if is_outermost:
            self._last_numbers[style_name] = number

    def _level_properties(self, style_name: str | None, level: int) -> Mapping[str, str]:
        """How a style numbers one level, counted from 1. A level with bullets has no properties."""
        style = self._styles.get(style_name)
        if style is None:
            return {}
        level_style = style.find(f"list-level-style-number[@level='{level}']")
        return {} if level_style is None else level_style.attrib


def _continues_numbering(items: Element) -> bool:
    return bool(items.get("continue-list")) or items.get("continue-numbering") == "true"


def _labelled_paragraph(item: Element) -> Element | None:
    """The paragraph or heading that bears an item's label.

    There is none in a list's header, or in an item that only holds a deeper list.
    """
    if item.tag != "list-item":
        return None
    paragraph = item.find("p")
    return item.find("h") if paragraph is None else paragraph


def _opendocument_label(level: Mapping[str, str], numbers: list[str]) -> str:
    """An item's label and a space. `numbers` are those of the items around it, then its own."""
    if not level.get("num-format"):
        return _BULLET
    shown_levels = int(level.get("display-levels", 1))
    shown = ".".join(numbers[-shown_levels:])
    prefix = level.get("num-prefix", "")
    suffix = level.get("num-suffix", "")
    return f"{prefix}{shown}{suffix} "
