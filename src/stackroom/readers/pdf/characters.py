"""Takes the text of a PDF's page apart into pieces, by where its characters stand."""

import ctypes
import math
import re
import unicodedata
from collections import deque
from collections.abc import Sequence
from itertools import accumulate, compress, groupby, pairwise, repeat
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import PdfMatrix, raw

from stackroom.readers.layout.pieces import Box, Piece, Rules, is_right_to_left
from stackroom.readers.pdf.calls import quick
from stackroom.readers.pdf.mending import COMBINING_ACCENTS

# Short pieces with single spaces between them. Kerning may leave two letters together.
_SPACED_LETTERS = re.compile(r" (?:[^\W\d_]{1,2} ){3,}[^\W\d_]{1,2}(?!\w)")
# Gaps, as shares of the height of the line.
_WIDEST_SPACE = 0.45
_WIDEST_LETTER_GAP = 0.62
_WORD_GAP_MARGIN = 0.12
_STEP_BACK = 1.5
_STRUCK_BAND = 0.17  # on either side of the middle
_STRUCK_SHARE = 0.6  # of a line through text, that lies on its letters
_ACCENT = re.compile(f"[{''.join(COMBINING_ACCENTS)}]")
_ARABIC_WORD = re.compile("[\u0621-\u064a]{2,}")
_LAM_ALEF_REVERSED = re.compile("[آأإا]ل")
_DOTTED = {"ı": "i", "ȷ": "j"}
_SPACES = " \t\r\n\xa0"
_LINE_ENDS = "\n\x02\ufffe"  # the last two stand for a hyphen there
_BOLD_NAME = re.compile(rb"bold|black|heavy|demi|cmbx|sfbx", re.IGNORECASE)

_loose_box = quick(raw.FPDFText_GetLooseCharBox)
_character_at = quick(raw.FPDFText_GetCharIndexFromTextIndex)
_has_no_map = quick(raw.FPDFText_HasUnicodeMapError)


class Characters:
    """A page's characters in the order in which they were drawn, each with the room it takes."""

    def __init__(self, text_page: Any) -> None:
        self._page = text_page
        self._address = ctypes.cast(text_page.raw, ctypes.c_void_p).value
        self._text: str = text_page.get_text_range(errors="surrogatepass")
        self._codes = np.frombuffer(self._text.encode("utf-32-le", "surrogatepass"), np.uint32)
        self._is_inside = self._inside_words()
        self._measured = np.flatnonzero(~(self._is_one_of(_SPACES) | self._is_inside))
        self._numbers = self._numbers_in_pdfium()
        self.upright = self._turned_upright()
        self._boxes = self._boxes_of(self._measured)
        self._spans: dict[Piece, range] = {}

    def _is_one_of(self, characters: str) -> NDArray[np.bool_]:
        return np.asarray(np.logical_or.reduce([self._codes == ord(each) for each in characters]))

    def _inside_words(self) -> NDArray[np.bool_]:
        """The small letters between two others. No piece ends there, so they need no measuring."""
        is_small = (self._codes >= ord("a")) & (self._codes <= ord("z"))
        is_inside = np.zeros_like(is_small)
        is_inside[1:-1] = is_small[:-2] & is_small[1:-1] & is_small[2:]
        return is_inside

    def _numbers_in_pdfium(self) -> NDArray[np.intp]:
        """PDFium leaves some characters out of the text, and counts others twice."""
        if len(self._text) == self._page.count_chars():
            return np.arange(len(self._text))
        units = np.cumsum(1 + (self._codes > 0xFFFF)) - 1
        return np.fromiter(map(_character_at, repeat(self._address), units.tolist()), np.intp)

    def _turned_upright(self) -> PdfMatrix:
        """What makes the text run to the right, and down the page."""
        samples = self._measured[:: len(self._measured) // 5 + 1].tolist()
        angles = [raw.FPDFText_GetCharAngle(self._page, self._numbers.item(at)) for at in samples]
        turns = [round(max(angle, 0) / (math.pi / 2)) % 4 for angle in angles]
        cosine, sine = ((1, 0), (0, 1), (-1, 0), (0, -1))[max(turns, key=turns.count, default=0)]
        return PdfMatrix(cosine, -sine, -sine, -cosine)

    def _boxes_of(self, characters: NDArray[np.intp]) -> NDArray[np.float32]:
        """A row for each, with its left, top, right and bottom."""
        found = np.zeros((len(characters), 4), np.float32)
        places = range(found.ctypes.data, found.ctypes.data + found.nbytes, 4 * found.itemsize)
        numbers = self._numbers[characters].tolist()
        deque(map(_loose_box, repeat(self._address), numbers, places), maxlen=0)
        x, y = found[:, ::2], found[:, 1::2]
        a, b, c, d, _, _ = self.upright.get()
        across, down = (a * x, d * y) if a else (c * y, b * x)
        return np.column_stack(
            [np.minimum(*across.T), np.minimum(*down.T), np.maximum(*across.T), np.maximum(*down.T)]
        )

    def _box(self, at: int) -> Box:
        found = raw.FS_RECTF()
        raw.FPDFText_GetLooseCharBox(self._page, self._numbers.item(at), found)
        return Box(*self.upright.on_rect(found.left, found.bottom, found.right, found.top))

    def pieces(self, rules: Rules, crossed_out: Sequence[Box]) -> list[Piece]:
        """A piece ends at the end of a line, at a wide gap, at a step back and at a rule."""
        measured = self._measured
        if not len(measured):
            return []
        left, top, right, bottom = self._boxes.T
        height = np.maximum(bottom - top, 1e-3)
        line_ends = self._is_one_of(_LINE_ENDS)
        lines: NDArray[np.intp] = (np.cumsum(line_ends) - line_ends)[measured]
        gaps = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:] - _STEP_BACK * height[1:])
        if is_right_to_left(self._text):
            gaps = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:])
        gaps[self._is_inside[measured[:-1] + 1]] = 0
        # In a font whose letters are all as wide as each other, a space is as wide too.
        narrower = np.minimum((right - left)[1:], (right - left)[:-1])
        widest_space = np.maximum(
            _WIDEST_SPACE * height[1:], np.minimum(1.1 * narrower, height[1:])
        )
        ends = (gaps > widest_space) | (lines[1:] != lines[:-1])
        ends[_at_rules(self._boxes, np.flatnonzero(gaps > height[1:] / 10), rules)] = True
        characters = self._mended(ends)
        middles = ((box, (box.top + box.bottom) / 2) for box in crossed_out)
        strokes = [box._replace(top=middle, bottom=middle) for box, middle in middles]
        self._mark_struck(characters, [*rules.across, *strokes])

        firsts = np.concatenate([[0], np.flatnonzero(ends) + 1])
        lasts = np.concatenate([firsts[1:], [len(measured)]]) - 1
        middles = (firsts + lasts) // 2
        columns = (
            np.minimum.reduceat(left, firsts),
            top[middles],
            np.maximum.reduceat(right, firsts),
            top[middles] + height[middles],
            measured[firsts],
            measured[lasts] + 1,
            lines[firsts],
        )
        for *box, start, end, line in zip(*(each.tolist() for each in columns), strict=True):
            text = "".join(characters[start:end])
            if text:
                self._spans[Piece._make([*box, text, line])] = range(start, end)
        return list(self._spans)

    def is_bold(self, piece: Piece) -> bool:
        """Whether it starts and ends in a bold font."""
        own = self._spans.get(piece)
        return own is not None and self._is_bold(own[0]) and self._is_bold(own[-1])

    def _is_bold(self, at: int) -> bool:
        name = ctypes.create_string_buffer(128)
        raw.FPDFText_GetFontInfo(self._page, self._numbers.item(at), name, len(name), None)
        return _BOLD_NAME.search(name.value) is not None

    def without_a_map(self) -> list[Piece]:
        """The pieces whose font does not say which characters it draws, at both of their ends."""
        firsts = self._numbers[[span.start for span in self._spans.values()]].tolist()
        at_start = map(_has_no_map, repeat(self._address), firsts)
        return [
            piece
            for piece, span in compress(self._spans.items(), at_start)
            if _has_no_map(self._address, self._numbers.item(span[-1])) == 1
        ]

    def _mended(self, ends: NDArray[np.bool_]) -> list[str]:
        """The text, with a character changed to none or to several where that is needed."""
        accents = list(_ACCENT.finditer(self._text))
        spaced = list(_SPACED_LETTERS.finditer(f" {self._text}".replace("\n", " ")))
        is_arabic = is_right_to_left(self._text) and _ARABIC_WORD.search(self._text)
        characters = list(self._text)
        for accent in accents:
            self._attach_accent(accent.start(), characters)
        for stretch in spaced:
            for at in self._spaces_within_words(stretch.start(), stretch[0][1:]):
                characters[at] = ""
                ends[np.searchsorted(self._measured, at) - 1] = False
        return (is_arabic and self._with_ligatures_in_order()) or characters

    def _attach_accent(self, at: int, characters: list[str]) -> None:
        """To the neighbouring letter that it stands over or under, if there is one."""
        accent = self._box(at)
        middle = (accent.left + accent.right) / 2
        for other in (at + 1, at - 1, at + 2, at - 2):
            if not 0 <= other < len(characters) or not characters[other].isalpha():
                continue
            box = self._box(other)
            letter = _DOTTED.get(characters[other], characters[other])
            joined = unicodedata.normalize("NFC", letter + COMBINING_ACCENTS[self._text[at]])
            if box.left < middle < box.right and len(joined) == 1:
                between = (at + other) // 2
                if abs(at - other) == 2 and characters[between] == " ":
                    characters[between] = ""
                characters[at], characters[other] = "", joined
                return

    def _spaces_within_words(self, start: int, stretch: str) -> list[int]:
        """Those of a letter-spaced heading."""
        parts = stretch.split(" ")
        if sum(len(part) == 1 for part in parts) < 0.7 * len(parts):
            return []
        height = self._box(start).height or 1
        spaces = [start + at for at, character in enumerate(stretch) if character == " "]
        gaps = [(self._box(at + 1).left - self._box(at - 1).right) / height for at in spaces]
        usual = median(gaps)
        widest = usual + _WORD_GAP_MARGIN if usual < _WIDEST_LETTER_GAP else -math.inf
        return [at for at, gap in zip(spaces, gaps, strict=True) if gap < widest]

    def _with_ligatures_in_order(self) -> list[str] | None:
        """PDFium turns Arabic round letter by letter, and so also within a ligature.

        A ligature's letters share one box. It depends on the font whether they need mending, and
        the ligature of lam and alef tells, since there is none of alef and lam.
        """
        characters, is_reversed = list(self._text), False
        for word in _ARABIC_WORD.finditer(self._text):
            boxes = [self._box(at) for at in range(*word.span())]
            sizes = (len(list(same)) for _, same in groupby(boxes))
            for start, end in pairwise(accumulate(sizes, initial=word.start())):
                is_reversed |= bool(_LAM_ALEF_REVERSED.fullmatch(self._text, start, end))
                characters[start:end] = characters[start:end][::-1]
        return characters if is_reversed else None

    def _mark_struck(self, characters: list[str], strokes: Sequence[Box]) -> None:
        """Puts `~~` around the text through which a line is drawn that ends where that does."""
        left, top, right, bottom = self._boxes.T
        middle, band = (top + bottom) / 2 + (bottom - top) / 20, _STRUCK_BAND * (bottom - top)
        highest, lowest, centre = middle - band, middle + band, (left + right) / 2
        for stroke in strokes:
            level = np.flatnonzero((highest < stroke.top) & (stroke.top < lowest))
            on_it = level[(stroke.left < centre[level]) & (centre[level] < stroke.right)]
            if not len(on_it) or on_it[-1] - on_it[0] >= len(on_it):  # they must be one run
                continue
            first, last = self._measured[on_it[[0, -1]]].tolist()
            struck = self._struck(first, last, stroke)
            if struck and not characters[struck[0]].startswith("~~"):
                characters[struck[0]] = f"~~{characters[struck[0]]}"
                characters[struck[-1]] += "~~"

    def _struck(self, first: int, last: int, stroke: Box) -> range | None:
        """The characters that just fill the line. It may go on into a word, past those measured."""
        while self._is_inside[first - 1] and self._box(first - 1).left > stroke.left - 1:
            first -= 1
        while (
            self._is_inside[last + 1 :][:1].any() and self._box(last + 1).right < stroke.right + 1
        ):
            last += 1
        struck, text = range(first, last + 1), self._text
        is_amid_a_word = text[first - 1 : first].isalnum() and text[last + 1 : last + 2].isalnum()
        if len(struck) < 2 or is_amid_a_word or "\n" in text[first:last]:
            return None
        boxes = [self._box(at) for at in struck]
        overhang = max(boxes[0].left - stroke.left, stroke.right - boxes[-1].right)
        is_filled = sum(box.width for box in boxes) > _STRUCK_SHARE * stroke.width
        return struck if is_filled and overhang < boxes[0].height / 2 else None


def _at_rules(boxes: NDArray[np.float32], gaps: NDArray[np.intp], rules: Rules) -> NDArray[np.intp]:
    """Those of the gaps, each given by the character before it, through which a rule runs down."""
    if not rules.down:
        return gaps[:0]
    place, top, _, bottom = np.array(rules.down, np.float32).T
    before, after = boxes[gaps, :, None], boxes[gaps + 1, :, None]
    middle = (after[:, 1] + after[:, 3]) / 2
    is_between = (before[:, 2] - 1 <= place) & (place <= after[:, 0] + 1)
    return np.compress((is_between & (top <= middle) & (middle <= bottom)).any(axis=1), gaps)
