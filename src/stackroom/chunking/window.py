"""Windows of a fixed number of tokens that overlap. They take no notice of structure, except that none spans pages."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise

from stackroom.chunking.sections import Lines, sections
from stackroom.document import Document, Passage
from stackroom.parts import Tokenizer

_space = re.compile(r"\s")
_LONGEST_TOKEN = 12  # characters, on average; it bounds a window of mostly white space


class WindowChunker:
    def __init__(self, tokenizer: Tokenizer, size: int = 512, overlap: int = 50) -> None:
        self.name = f"window-{size}-{overlap}-{tokenizer.name}"
        self._count, self._size, self._overlap = tokenizer.count, size, overlap

    def chunk(self, document: Document) -> Iterator[Passage]:
        lines = Lines(text := document.searchable)
        outline = list(sections(document, lines))
        for first, last in pairwise(
            sorted({0, len(text), *(lines.start(page.line) for page in document.pages)})
        ):
            for start, end in self._windows(text, first, last):
                section = outline[
                    bisect_right(outline, start, key=lambda section: section.start) - 1
                ]
                yield from filter(None, [lines.passage(start, end, section.headings)])

    def _windows(self, text: str, start: int, last: int) -> Iterator[tuple[int, int]]:
        while True:
            window = text[start : min(start + self._size * _LONGEST_TOKEN, last)]
            end = start + max(
                _longest(lambda n, w=window: self._count(w[:n]), len(window), self._size),
                1,  # type: ignore[misc]
            )
            if end < last:
                end = (
                    max(
                        text.rfind(blank, max(end - 40, (start + end) // 2), end + 1)
                        for blank in " \n"
                    )
                    + 1
                    or end
                )
            yield start, min(end, last)
            if end >= last:
                return
            tail = text[start + 1 : end]
            shared = _longest(
                lambda n, t=tail: self._count(t[len(t) - n :]),
                len(tail),
                self._overlap,  # type: ignore[misc]
            )
            word = _space.search(text, end - shared - 1, end - shared // 2)
            start = word.end() if word else end - shared


def _longest(tokens_in: Callable[[int], int], most: int, limit: int) -> int:
    """The most characters, within 2%, that make at most `limit` tokens. A count may be a request, so it takes few."""
    low, high, guess = 0, most + 1, min(limit * 4, most)
    while high - low > max(low // 50, 1) and guess:
        if (tokens := tokens_in(guess)) <= limit:
            low = guess
        else:
            high = guess
        step = (high - low) // 8
        guess = min(max(guess * limit // max(tokens, 1), low + max(step, 1)), high - max(step, 1))
    return low
