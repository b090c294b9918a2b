"""Mends a PDF page's text by where its characters stand. PDFium gives them as they were drawn."""

import ctypes
import math
import re
import unicodedata
from itertools import accumulate, groupby, pairwise
from statistics import median
from typing import Any, NamedTuple

from pypdfium2 import raw

from stackroom.readers.pdf.mending import COMBINING_ACCENTS
from stackroom.readers.pdf.rows import Fragment, in_rows

# Short pieces with single spaces between them. Kerning may leave two letters together.
_SPACED_LETTERS = re.compile(r"(?<!\S)(?:[^\W\d_]{1,2} ){3,}[^\W\d_]{1,2}(?!\w)")
# Gaps, as shares of the height of the line. A wider one lies between a table's columns.
_WIDEST_LETTER_GAP = 0.62
_WORD_GAP_MARGIN = 0.12
_ACCENT = re.compile(f"[{''.join(COMBINING_ACCENTS)}]")
_ARABIC_WORD = re.compile("[\u0621-\u064a]{2,}")
_LAM_ALEF_REVERSED = re.compile("[آأإا]ل")
_DOTTED = {"ı": "i", "ȷ": "j"}


class _Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


class _Line(NamedTuple):
    text: str
    start: int  # in the page's text, in the units of UTF-16


class PageText:
    def __init__(self, text_page: Any) -> None:
        self._page = text_page
        self._handle = text_page.raw
        self._rectangle = raw.FS_RECTF()
        self._quarter_turns = 0

    def mended(self) -> str:
        lines, start = [], 0
        whole = self._page.get_text_range()
        for text in whole.split("\r\n"):
            if text.strip():
                lines.append(_Line(text, start))
            start += _length(text) + 2
        if not lines:
            return ""
        angle = raw.FPDFText_GetCharAngle(self._handle, self._index(lines[len(lines) // 2], 0))
        self._quarter_turns = round(max(angle, 0) / (math.pi / 2)) % 4
        texts = [self._with_accents_and_words(line) for line in lines]
        if _ARABIC_WORD.search(whole):
            texts = self._with_ligatures_in_order(lines) or texts
        return "\n".join(in_rows(list(map(self._fragment, lines, texts))))

    def _index(self, line: _Line, at: int) -> int:
        offset = line.start + _length(line.text[:at])
        return int(raw.FPDFText_GetCharIndexFromTextIndex(self._handle, offset))

    def _box(self, line: _Line, at: int) -> _Box:
        """The room that a character takes, turned so that the page's text runs to the right."""
        found = self._rectangle
        raw.FPDFText_GetLooseCharBox(self._handle, self._index(line, at), ctypes.byref(found))
        box = _Box(found.left, found.bottom, found.right, found.top)
        for _ in range(self._quarter_turns):
            box = _Box(-box.top, box.left, -box.bottom, box.right)
        return box

    def _fragment(self, line: _Line, text: str) -> Fragment:
        first = self._box(line, len(line.text) - len(line.text.lstrip()))
        last = self._box(line, len(line.text.rstrip()) - 1)
        left, right = min(first.left, last.left), max(first.right, last.right)
        return Fragment(text, left, right, (first.top + first.bottom) / 2, first.top - first.bottom)

    def _with_accents_and_words(self, line: _Line) -> str:
        accents = list(_ACCENT.finditer(line.text))
        spaced = list(_SPACED_LETTERS.finditer(line.text))
        if not accents and not spaced:
            return line.text
        characters = list(line.text)
        for accent in accents:
            self._attach_accent(line, accent.start(), characters)
        for stretch in spaced:
            self._join_letters(line, stretch, characters)
        return "".join(characters)

    def _attach_accent(self, line: _Line, at: int, characters: list[str]) -> None:
        """To the neighbouring letter that it stands over or under, if there is one."""
        accent = self._box(line, at)
        middle = (accent.left + accent.right) / 2
        for other in (at + 1, at - 1, at + 2, at - 2):
            if not 0 <= other < len(characters) or not characters[other].isalpha():
                continue
            box = self._box(line, other)
            letter = _DOTTED.get(characters[other], characters[other])
            joined = unicodedata.normalize("NFC", letter + COMBINING_ACCENTS[line.text[at]])
            if box.left < middle < box.right and len(joined) == 1:
                between = (at + other) // 2
                if abs(at - other) == 2 and characters[between] == " ":
                    characters[between] = ""
                characters[at], characters[other] = "", joined
                return

    def _join_letters(self, line: _Line, stretch: re.Match[str], characters: list[str]) -> None:
        """Removes the spaces within the words of a letter-spaced heading."""
        pieces = stretch[0].split(" ")
        if sum(len(piece) == 1 for piece in pieces) < 0.7 * len(pieces):
            return
        first = self._box(line, stretch.start())
        height = first.top - first.bottom or 1
        spaces = [at for at in range(*stretch.span()) if line.text[at] == " "]
        gaps = [
            (self._box(line, at + 1).left - self._box(line, at - 1).right) / height for at in spaces
        ]
        usual = median(gaps)
        for at, gap in zip(spaces, gaps, strict=True):
            if usual < _WIDEST_LETTER_GAP and gap < usual + _WORD_GAP_MARGIN:
                characters[at] = ""

    def _with_ligatures_in_order(self, lines: list[_Line]) -> list[str] | None:
        """PDFium turns Arabic round letter by letter, and so also within a ligature.

        A ligature's letters share one box. It depends on the font whether they need mending, and
        the ligature of lam and alef tells, since there is none of alef and lam.
        """
        texts, is_reversed = [], False
        for line in lines:
            characters = list(line.text)
            for word in _ARABIC_WORD.finditer(line.text):
                boxes = [self._box(line, at) for at in range(*word.span())]
                sizes = (len(list(same)) for _, same in groupby(boxes))
                for start, end in pairwise(accumulate(sizes, initial=word.start())):
                    is_reversed |= bool(_LAM_ALEF_REVERSED.fullmatch(line.text, start, end))
                    characters[start:end] = characters[start:end][::-1]
            texts.append("".join(characters))
        return texts if is_reversed else None


def _length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2
