"""Mends what typesetting does to a PDF's text: ligatures, loose accents, hyphens, running lines.

Running lines are the headers and footers that recur at the top or foot of pages.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

# Characters that stand for several letters, such as "ﬃ", and the joined forms of Arabic.
_LIGATURES = re.compile("[\ufb00-\ufb06\ufb50-\ufdff\ufe70-\ufefc]+")
# Older TeX sets an accent as a character of its own, before its vowel. At the start of a word only
# an umlaut is taken for one, since the others also serve as quotation marks and signs.
_LOOSE_ACCENT = re.compile(r"(?<=\w)[¨´ˆ˜][aeiou]|¨[AOUaou]")
COMBINING_ACCENTS = dict(
    zip(
        "¨´`ˆ˜ˇ˘˙˚¸˝¯˛",
        "\u0308\u0301\u0300\u0302\u0303\u030c\u0306\u0307\u030a\u0327\u030b\u0304\u0328",
        strict=True,
    )
)
# What fonts that do not name their ligatures give for them: TeX's, Apple's, and Calibri.
_UNNAMED_LIGATURES = {
    "\x1b": "ff",
    "\x1c": "fi",
    "\x1d": "fl",
    "\x1e": "ffi",
    "\x1f": "ffl",
    "\uf001": "fi",
    "\uf002": "fl",
    "Ɵ": "ti",
    "ƫ": "tti",
    "ƞ": "tf",
    "Ʃ": "tt",
}
_UNNAMED_LIGATURE = re.compile("[{0}](?=[a-z])|(?<=[a-z])[{0}]".format("".join(_UNNAMED_LIGATURES)))
# Hardly a word ends in one of these, but some fonts leave a gap after them.
_GAP_AFTER_LIGATURE = re.compile("(?<=[\ufb01-\ufb04]) (?=[a-z])")

_OTHER_LINE_BREAK = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_SOFT_HYPHEN = "\xad"
_HYPHENS = ("\x02", "\ufffe", _SOFT_HYPHEN, "-")
# A hyphen at the end of a line: one of PDFium's two marks for it, a soft hyphen, or a plain one.
_LINE_END_HYPHEN = re.compile(r"[\x02\ufffe\xad]\n?|-\n(?=\w)")
# A word, and one that ends the text searched.
_WORD = re.compile(r"\w+")
_LAST_WORD = re.compile(r"\w+\Z")
# Two words joined by a hyphen. The look-ahead lets matches overlap: a-b-c gives a-b and b-c.
_HYPHENATED_PAIR = re.compile(r"\b(?=(\w+-\w+))")
# The first half of a broken word is looked for within this many characters.
_MAX_WORD_LENGTH = 40
# A line of this many characters is body text.
_TOO_LONG_FOR_A_MARGIN = 200
# A number that could be a page's: up to four digits that stand alone.
_SHORT_NUMBER = re.compile(r"(?<![\w-])\d{1,4}(?![\w-])")
# A number this far from the page's index is something else, such as an invoice's number.
_TOO_FAR_FOR_A_PAGE_NUMBER = 50
# A line must recur on three pages, with the third at most this many after the first. A common word
# can open three pages by chance, but hardly three so close together.
_MAX_PAGE_SPREAD = 4


class Mender:
    """It is given all of a document's text, to see how words are spelled there."""

    def __init__(self, texts: Iterable[str]) -> None:
        spellings = _mend_letters("\n".join({*"\n".join(texts).split()})).lower()
        self._words = set(_WORD.findall(spellings))
        hyphenated = " ".join(each for each in spellings.split() if "-" in each)
        self._hyphenated = set(_HYPHENATED_PAIR.findall(hyphenated))

    def text(self, text: str) -> str:
        return _LINE_END_HYPHEN.sub(self._in_place_of_hyphen, _mend_letters(text))

    def lines(self, lines: Sequence[str]) -> Iterator[tuple[int, str]]:
        """The mended lines, each with the index of the first of those that it is made of."""
        first = 0
        mended = _mend_letters("\n".join(lines)).split("\n")
        for index, line in enumerate(mended, 1):
            if index == first + 1 and line.isprintable() and line.strip()[-1:] not in "-":
                yield first, line.strip()  # most lines have no hyphen of any kind
                first = index
            elif index == len(mended) or not line.endswith(_HYPHENS):
                text = _LINE_END_HYPHEN.sub(
                    self._in_place_of_hyphen, "\n".join(mended[first:index])
                )
                yield from enumerate(filter(None, map(str.strip, text.split("\n"))), first)
                first = index

    def _in_place_of_hyphen(self, hyphen: re.Match[str]) -> str:
        text = hyphen.string
        head = _LAST_WORD.search(text, max(hyphen.start() - _MAX_WORD_LENGTH, 0), hyphen.start())
        tail = _WORD.match(text, hyphen.end())
        if head is None or tail is None:  # no word was broken here
            if hyphen[0].endswith("\n"):
                return "-\n"
            return "" if head is None else "-"
        if hyphen[0].startswith(_SOFT_HYPHEN):
            return ""
        return "-" if self._keeps_hyphen(head[0], tail[0]) else ""

    def _keeps_hyphen(self, head: str, tail: str) -> bool:
        """Whether the hyphen between two halves is part of the word, as in "multi-agent".

        The spelling elsewhere in the document decides. Failing that, a hyphen is kept in a word
        with digits, as in "OPS-0417", and at a change of case, as in "anti-Nazi".
        """
        joined = f"{head}{tail}".lower()
        if joined in self._words:
            return False
        if f"{head}-{tail}".lower() in self._hyphenated:
            return True
        changes_case = head[-1].islower() != tail[0].islower()
        return changes_case or not joined.isalpha()


def _mend_letters(text: str) -> str:
    if text.isascii() and text.isprintable():  # as most cells are
        return text

    def has_any(characters: Iterable[str]) -> bool:  # far quicker than a pattern that looks behind
        return any(character in text for character in characters)

    if has_any(_UNNAMED_LIGATURES):
        text = _UNNAMED_LIGATURE.sub(lambda found: _UNNAMED_LIGATURES[found[0]], text)
    text = _OTHER_LINE_BREAK.sub(" ", text)
    if _LIGATURES.search(text):
        text = _LIGATURES.sub(_separate_letters, _GAP_AFTER_LIGATURE.sub("", text))
    if has_any(COMBINING_ACCENTS):
        text = _LOOSE_ACCENT.sub(_attach_accent, text)
    return unicodedata.normalize("NFC", text)


def _separate_letters(ligatures: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", ligatures[0])


def _attach_accent(pair: re.Match[str]) -> str:
    accent = pair[0][0]
    vowel = pair[0][1]
    return vowel + COMBINING_ACCENTS[accent]


class LinePosition(NamedTuple):
    """The indexes, from 0, of a page and of a line on it."""

    page: int
    line: int


class _NumberedLine(NamedTuple):
    """A line with a page number, in a form that is the same from page to page."""

    before: str
    offset: int  # the printed number less the page's index
    after: str


def find_running_lines(pages: Sequence[Sequence[str]]) -> set[LinePosition]:
    """Where headers and footers are repeated. The first of each is left out, to be searched."""
    occurrences: dict[str | _NumberedLine, list[LinePosition]] = defaultdict(list)
    for page_index, lines in enumerate(pages):
        for line_index in _margin_indexes(lines):
            for form in _comparable_forms(lines[line_index], page_index):
                occurrences[form].append(LinePosition(page_index, line_index))

    repeats = set()
    for positions in occurrences.values():
        for first, second, third in zip(positions, positions[1:], positions[2:], strict=False):
            if first.page < second.page < third.page <= first.page + _MAX_PAGE_SPREAD:
                repeats.add(second)
                repeats.add(third)
    return repeats


def _margin_indexes(lines: Sequence[str]) -> set[int]:
    """The indexes of those among a page's first two and last two lines that are short."""
    count = len(lines)
    return {
        index
        for index in (0, 1, count - 2, count - 1)
        if 0 <= index < count and 0 < len(lines[index]) < _TOO_LONG_FOR_A_MARGIN
    }


def _comparable_forms(line: str, page_index: int) -> Iterator[str | _NumberedLine]:
    """The line as it stands, and once more for each number in it that could be the page's."""
    yield line
    for number in _SHORT_NUMBER.finditer(line):
        offset = int(number[0]) - page_index
        if abs(offset) < _TOO_FAR_FOR_A_PAGE_NUMBER:
            yield _NumberedLine(line[: number.start()], offset, line[number.end() :])
