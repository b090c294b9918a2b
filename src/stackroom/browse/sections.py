"""The parts of a document: its outline, and the section or block that an anchor names."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple
from urllib.parse import unquote

from stackroom.document import Document, Heading
from stackroom.request import Wanted

_NEAREST = 5
_BETWEEN_NAMES = re.compile(r"#|\s>\s|::")
_NUMBERING = re.compile(r"\W*(\d+(?:\.\d+)*)\W*\s")
_BLOCK_ID = re.compile(r"(?:^|\s)\^([\w-]+)\s*$")
_STARTS_A_BLOCK = re.compile(r"\s*([-+*]|\d+[.)])\s")
_PAGE = re.compile(r"page=(\d{1,6})")


class Section(NamedTuple):
    trail: tuple[str, ...]  # its name, behind those of the sections that hold it
    first_line: int
    last_line: int

    def stretch(self, wanted: Wanted) -> Wanted:
        """Its lines, from any offset that lies within it."""
        first = (
            wanted.offset if self.first_line < wanted.offset <= self.last_line else self.first_line
        )
        length = self.last_line - first + 1
        return Wanted(first, min(wanted.limit or length, length), size=wanted.size)


def sections_of(document: Document) -> list[Section]:
    lines = document.text.split("\n")
    sections: list[Section] = []
    around: list[tuple[Heading, int]] = []  # each with its position among the sections
    for heading in [*document.headings, Heading(len(lines) + 1, 0, "")]:
        while around and around[-1][0].level >= heading.level:
            start, at = around.pop()
            last_line = max(min(heading.line - 1, len(lines)), start.line)
            while last_line > start.line and not lines[last_line - 1].strip():
                last_line -= 1
            sections[at] = sections[at]._replace(last_line=last_line)
        if heading.text:
            around.append((heading, len(sections)))
            trail = tuple(each.text for each, _ in around)
            sections.append(Section(trail, heading.line, heading.line))
    return sections


def named_by(anchor: str, document: Document) -> list[Section]:
    """All that fit it, in the strictest way in which any does."""
    if anchor.startswith("^"):
        return [each for each in _blocks_of(document) if each.trail[0].lower() == anchor.lower()]
    page = _PAGE.fullmatch(anchor)
    if page and 0 < int(page[1]) <= len(document.pages):
        first = document.pages[int(page[1]) - 1].line
        length = len(document.lines_of_page(int(page[1])))
        return [Section((anchor,), first, first + max(length - 1, 0))]
    sections = sections_of(document)
    names = [name.strip() for name in _BETWEEN_NAMES.split(anchor) if name.strip()]
    loose = _key(unquote(anchor))
    return (
        [each for each in sections if each.trail == tuple(names)]
        or [each for each in sections if each.trail[-1] == anchor]
        or [each for each in sections if loose and loose in _keys_of(each.trail)]
        or [each for each in sections if loose and _has_numbering(each.trail[-1], anchor)]
    )


def nearest_to(anchor: str, document: Document) -> list[Section]:
    """Those that hold its words or are spelt much like it, or else the first few."""
    sections = list(_blocks_of(document)) if anchor.startswith("^") else []
    sections = sections or sections_of(document)
    wanted = _key(re.split(r"[#.]", anchor)[-1] or anchor)
    by_key = {_key(each.trail[-1]): each for each in reversed(sections)}
    holding = [each for key, each in reversed(by_key.items()) if wanted and wanted in key]
    alike = [by_key[key] for key in get_close_matches(wanted, by_key, _NEAREST)]
    return list(dict.fromkeys([*holding, *alike, *sections[:_NEAREST]]))[:_NEAREST]


def _key(name: str) -> str:
    """As it is the same in a heading, in a link and in a web address."""
    return "".join(filter(str.isalnum, name.casefold()))


def _keys_of(trail: Sequence[str]) -> set[str]:
    """Its name alone, behind any one that holds it, and behind all from some level on."""
    *above, own = map(_key, trail)
    in_full = ("".join(above[level:]) + own for level in range(len(above) + 1))
    return {*in_full, *(each + own for each in above)}


def _has_numbering(heading: str, anchor: str) -> bool:
    """Whether the anchor is just the number of a heading such as "3. Notice", or just its words."""
    number = _NUMBERING.match(heading)
    if not number:
        return _key(heading.rpartition(".")[2]) == _key(anchor)  # a method that stands apart
    return anchor.rstrip(".") == number[1] or _key(anchor) == _key(heading[number.end() :])


def _blocks_of(document: Document) -> Iterator[Section]:
    """A paragraph or a list's item ends with its id. A table or a list has it on a line below."""
    lines = document.text.split("\n")
    headings = {heading.line for heading in document.headings}
    for last, line in enumerate(lines, 1):
        id = _BLOCK_ID.search(line) if "^" in line else None
        if not id:
            continue
        stands_alone = not line[: id.start()].strip()
        first = last - 1 if stands_alone and last > 1 and not lines[last - 2].strip() else last
        while first > 1 and lines[first - 2].strip() and first - 1 not in headings:
            if not stands_alone and _STARTS_A_BLOCK.match(lines[first - 1]):
                break
            first -= 1
        yield Section((f"^{id[1]}",), first, last)
