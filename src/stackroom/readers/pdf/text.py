"""Makes a document of the pages and the outline that were taken from a PDF."""

from collections.abc import Sequence
from typing import NamedTuple

from stackroom.document import Document, Heading, Page
from stackroom.errors import UnreadableError
from stackroom.readers.inline import collapse_spaces, gaps_in
from stackroom.readers.ocr.scans import UNRECOGNISED
from stackroom.readers.pdf.mending import LinePosition, find_running_lines, mend_pages

_NO_TEXT = "[No text on this page: it is blank.]"
# The values of a field that is not filled in, and of a box that is not ticked.
_UNSET_VALUES = ("", "Off")


class Annotation(NamedTuple):
    """A form's field and its value, or "Comment" and its text."""

    name: str
    value: str


class RawPage(NamedTuple):
    text: str
    label: str  # the number printed on it, such as "iv"
    annotations: list[Annotation]
    is_scan: bool = False


class Bookmark(NamedTuple):
    page: int | None  # from 0; None if it leads to no page
    level: int
    title: str


def assemble(raw_pages: Sequence[RawPage], outline: Sequence[Bookmark]) -> Document:
    """Joins the pages. Running headers and footers are shown on each, but searched only once."""
    texts = mend_pages([raw_page.text for raw_page in raw_pages])
    page_lines = [_split_lines(text) for text in texts]
    running_lines = find_running_lines(page_lines)
    for lines, raw_page in zip(page_lines, raw_pages, strict=True):
        lines.extend(_annotation_lines(raw_page.annotations))
    scanned_pages = [number for number, page in enumerate(raw_pages, 1) if page.is_scan]
    if not scanned_pages and not any(map(_has_words, page_lines)):
        raise UnreadableError("blank, or a scan in a form that cannot be drawn")

    shown: list[str] = []
    searched: list[str] = []
    pages = []
    for page_index, lines in enumerate(page_lines):
        pages.append(Page(len(shown) + 1, raw_pages[page_index].label))
        for line_index, line in enumerate(lines):
            is_running = LinePosition(page_index, line_index) in running_lines
            shown.append(line)
            searched.append("" if is_running else line)
        if raw_pages[page_index].is_scan or not lines:
            shown.append(UNRECOGNISED if raw_pages[page_index].is_scan else _NO_TEXT)
            searched.append("")

    headings = []
    for bookmark in outline:
        title = collapse_spaces(bookmark.title)
        page = bookmark.page
        if title and page is not None and 0 <= page < len(pages):
            line_index = _find_title(title, page, page_lines[page], running_lines)
            headings.append(Heading(pages[page].line + line_index, bookmark.level, title))
    headings.sort(key=lambda heading: heading.line)
    return Document(
        "\n".join(shown),
        "\n".join(searched),
        headings=headings,
        pages=pages,
        scanned_pages=scanned_pages,
        gaps=gaps_in(shown),
    )


def _split_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.strip().splitlines()]


def _annotation_lines(annotations: Sequence[Annotation]) -> list[str]:
    lines = []
    for annotation in dict.fromkeys(annotations):  # each button of a group repeats the value
        value = collapse_spaces(annotation.value)
        if value not in _UNSET_VALUES:
            lines.append(f"[{collapse_spaces(annotation.name)}: {value}]")
    return lines


def _has_words(lines: Sequence[str]) -> bool:
    return any(character.isalnum() for line in lines for character in line)


def _find_title(
    title: str, page_index: int, lines: Sequence[str], running_lines: set[LinePosition]
) -> int:
    """The index of the line that ends with a bookmark's title, or else of the page's top line.

    Only the end is compared, since the page may show a section's number before the title.
    """
    wanted = _letters_and_digits(title)
    for line_index, line in enumerate(lines):
        is_running = LinePosition(page_index, line_index) in running_lines
        if not is_running and _letters_and_digits(line).endswith(wanted):
            return line_index
    return 0


def _letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))
