"""Cuts a document into overlapping windows of a fixed number of tokens.

The windows take no notice of its structure, except that none spans two pages.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise

from stackroom.chunking.sections import Lines, sections
from stackroom.document import Document, Passage
from stackroom.parts import Tokenizer

_WHITE_SPACE = re.compile(r"\s")
# The usual length of a token, from which the search for a window's length starts.
_USUAL_TOKEN_LENGTH = 4
# A window has at most this many characters a token, which bounds one of mostly white space.
_MAX_TOKEN_LENGTH = 12
# A window gives up at most this many characters in order to end between two words.
_MAX_WORD_LENGTH = 40
# The search for a length stops when it is within one part in this many.
_PRECISION = 50
# Each guess narrows that search by at least one part in this many.
_MIN_NARROWING = 8


class WindowChunker:
    """`size` and `overlap` count tokens."""

    def __init__(self, tokenizer: Tokenizer, size: int = 512, overlap: int = 50) -> None:
        self.name = f"window-{size}-{overlap}-{tokenizer.name}"
        self._count_tokens = tokenizer.count
        self._size = size
        self._overlap = overlap

    def chunk(self, document: Document) -> Iterator[Passage]:
        text = document.searchable
        lines = Lines(text)
        all_sections = list(sections(document, lines))
        section_starts = [section.start for section in all_sections]
        page_starts = [lines.start_of(page.line) for page in document.pages]
        page_edges = sorted({0, *page_starts, len(text)})
        for page_start, page_end in pairwise(page_edges):
            for start, end in self._windows(text, page_start, page_end):
                section = all_sections[bisect_right(section_starts, start) - 1]
                passage = lines.passage(start, end, section.headings)
                if passage is not None:
                    yield passage

    def _windows(self, text: str, start: int, page_end: int) -> Iterator[tuple[int, int]]:
        """The offsets at which each window of a page starts and ends."""
        while True:
            end = self._window_end(text, start, page_end)
            yield start, end
            if end == page_end:
                return
            start = self._next_start(text, start, end)

    def _window_end(self, text: str, start: int, page_end: int) -> int:
        furthest = min(start + self._size * _MAX_TOKEN_LENGTH, page_end)

        def tokens_in_first(length: int) -> int:
            return self._count_tokens(text[start : start + length])

        length = _longest_fitting(tokens_in_first, furthest - start, self._size)
        end = start + max(length, 1)
        if end == page_end:
            return end

        earliest = max(end - _MAX_WORD_LENGTH, (start + end) // 2)
        last_space = text.rfind(" ", earliest, end + 1)
        last_line_break = text.rfind("\n", earliest, end + 1)
        last_blank = max(last_space, last_line_break)
        return end if last_blank == -1 else last_blank + 1

    def _next_start(self, text: str, start: int, end: int) -> int:
        """Where the next window starts: the overlap before this one's end, at a word's start."""

        def tokens_in_last(length: int) -> int:
            return self._count_tokens(text[end - length : end])

        # One character at least is not repeated, so that the windows move on.
        shared = _longest_fitting(tokens_in_last, end - start - 1, self._overlap)
        blank = _WHITE_SPACE.search(text, end - shared - 1, end - shared // 2)
        return blank.end() if blank else end - shared


def _longest_fitting(tokens_in: Callable[[int], int], max_length: int, max_tokens: int) -> int:
    """Nearly the greatest length, up to `max_length`, that makes no more than `max_tokens`.

    Each count may be a request to a server. To need few, the next guess is the last one scaled by
    how far off its count was.
    """
    fitting = 0
    too_long = max_length + 1
    guess = min(max_tokens * _USUAL_TOKEN_LENGTH, max_length)
    while guess > 0 and too_long - fitting > max(fitting // _PRECISION, 1):
        tokens = tokens_in(guess)
        if tokens <= max_tokens:
            fitting = guess
        else:
            too_long = guess
        scaled = guess * max_tokens // max(tokens, 1)
        margin = max((too_long - fitting) // _MIN_NARROWING, 1)
        guess = min(max(scaled, fitting + margin), too_long - margin)
    return fitting
