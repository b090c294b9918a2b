"""Finds a PDF's headings: by its bookmarks, or else by their larger or bolder type."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from stackroom.readers.inline import collapse_spaces
from stackroom.readers.layout.pieces import is_wordy
from stackroom.readers.pdf.mending import LinePosition
from stackroom.readers.pdf.parts import Bookmark, Line

Headings = dict[LinePosition, tuple[int, str]]  # the level and the text
_Type = tuple[int, bool]  # the size, and whether it is bold

_LARGER = 1.18  # times the size of the body text; fonts of one size differ by less
_NOT_SMALLER = 0.93
_MOST_LINES, _MOST_CHARACTERS = 3, 160
_DEEPEST = 4
_PAGES_OF_A_LEAFLET = 3


def from_bookmarks(pages: Sequence[Sequence[Line]], outline: Sequence[Bookmark]) -> Headings:
    """Each is on the line that ends with its title, or else at the top of its page.

    Only the end is compared, since the page may show a section's number before the title.
    """
    headings = {}
    for page, level, written in outline:
        title, wanted = collapse_spaces(written), _letters_and_digits(written)
        if title and page is not None and 0 <= page < len(pages):
            texts = (_letters_and_digits(line.text) for line in pages[page])
            line = next((at for at, text in enumerate(texts) if text and text.endswith(wanted)), 0)
            headings[LinePosition(page, line)] = level, title
    return headings


def _letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def from_type(pages: Sequence[Sequence[Line]]) -> Headings:
    """The larger its type, the higher its level."""
    lengths = Counter[tuple[float, bool]]()
    for line in (line for page in pages for line in page if line.size):
        lengths[line.size, line.is_bold] += len(line.text)
    if not lengths:
        return {}
    body = Line("", *max(lengths, key=lengths.__getitem__))
    found = [each for at, page in enumerate(pages) for each in _standing_out(at, page, body)]
    pages_by_type = defaultdict(set)
    for position, kind, _ in found:
        pages_by_type[kind].add(position.page)
    # The type of a cover is on no other page, and its words head no section.
    is_a_leaflet = len(pages) <= _PAGES_OF_A_LEAFLET
    ranked = sorted(
        (k for k, on in pages_by_type.items() if len(on) > 1 or is_a_leaflet), reverse=True
    )
    levels = {kind: min(level, _DEEPEST) for level, kind in enumerate(ranked, 1)}
    lowest = max(levels.values(), default=1)
    return {position: (levels.get(kind, lowest), text) for position, kind, text in found}


def _standing_out(
    page: int, lines: Sequence[Line], body: Line
) -> Iterator[tuple[LinePosition, _Type, str]]:
    """The short runs of lines in one such type that read like a heading."""
    for (size, is_bold), group in groupby(enumerate(lines), lambda each: each[1][1:]):
        is_bolder = is_bold and not body.is_bold and size >= _NOT_SMALLER * body.size
        if is_bolder or size >= _LARGER * body.size:
            run = list(group)
            text = collapse_spaces(" ".join(line.text for _, line in run))
            if len(run) <= _MOST_LINES and _reads_like_a_heading(text):
                yield LinePosition(page, run[0][0]), (round(size), is_bold), text


def _reads_like_a_heading(text: str) -> bool:
    is_a_sentence = text.endswith((".", ",", ";")) and text.count(" ") > 6
    is_a_phrase = 2 <= len(text) <= _MOST_CHARACTERS and not text[0].islower()
    return is_a_phrase and not is_a_sentence and is_wordy(text.lstrip("0123456789. "))
