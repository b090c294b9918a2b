"""Makes a document of a PDF's pages: mends words, finds the headings, and keeps running headers out of the index."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stackroom.document import Document, Heading, Page
from stackroom.errors import UnreadableError
from stackroom.readers.draft import flat

_ligature = re.compile(
    "[\ufb00-\ufb06\ufb50-\ufdff\ufe70-\ufefc]+"
)  # with the joined forms of Arabic
_ACCENTS = {
    "¨": "\u0308",
    "´": "\u0301",
    "ˆ": "\u0302",
    "˜": "\u0303",
}  # which older TeX sets beside their letter
_loose_accent = re.compile(r"(?<=\w)([¨´ˆ˜])([aeiou])|(¨)([AOUaou])")
# PDFium marks a hyphen at a line's end with a character of its own.
_break = re.compile(r"[\x02\ufffe\xad]\n?|-\n(?=\w)")
_word_end, _word = re.compile(r"\w*\Z"), re.compile(r"\w*")
_NO_TEXT = "[No text on this page: it is blank, or a picture or scan.]"


class RawPage(NamedTuple):
    text: str
    label: str
    fields: list[tuple[str, str]]  # form values and comments, each with its name


class Bookmark(NamedTuple):
    page: int | None  # from 0
    level: int
    title: str


def assemble(raw_pages: Sequence[RawPage], outline: Sequence[Bookmark]) -> Document:
    texts = [_mend_letters("\n".join(raw_page.text.splitlines())) for raw_page in raw_pages]
    whole = "\n".join(texts).lower()
    known = set(re.findall(r"\w+", whole)) | set(re.findall(r"\b(?=(\w+-\w+))", whole))
    pages = [
        [line.rstrip() for line in _mend_words(text, known).strip().splitlines()] for text in texts
    ]
    repeats = set(_running_lines(pages))
    for lines, raw_page in zip(pages, raw_pages, strict=True):
        lines += (
            f"[{flat(name)}: {flat(value)}]"
            for name, value in dict.fromkeys(raw_page.fields)
            if flat(value) not in ("", "Off")
        )
    if not any(character.isalnum() for lines in pages for line in lines for character in line):
        raise UnreadableError("a scan or pictures only; run OCR on it to add text")
    shown: list[str] = []
    searched: list[str] = []
    starts = []
    for number, (lines, raw_page) in enumerate(zip(pages, raw_pages, strict=True)):
        starts.append(Page(len(shown) + 1, raw_page.label))
        shown += lines or [_NO_TEXT]
        searched += ["" if (number, at) in repeats else line for at, line in enumerate(lines)] or [
            ""
        ]
    headings = []
    for page, level, title in outline:
        if page is not None and 0 <= page < len(pages) and flat(title):
            wanted = _letters(title)
            at = (
                n
                for n, line in enumerate(pages[page])
                if _letters(line).endswith(wanted) and (page, n) not in repeats
            )
            headings.append(Heading(starts[page].line + next(at, 0), level, flat(title)))
    headings.sort(key=lambda heading: heading.line)
    return Document("\n".join(shown), "\n".join(searched), headings=headings, pages=starts)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _mend_letters(text: str) -> str:
    text = _ligature.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = _loose_accent.sub(lambda found: found[0][1] + _ACCENTS[found[0][0]], text)
    return unicodedata.normalize("NFC", text)


def _mend_words(text: str, known: set[str]) -> str:
    """The hyphen stays where the rest of the document spells the word with one, or a number or a name follows."""

    def mend(found: re.Match[str]) -> str:
        before = _word_end.search(text[max(found.start() - 40, 0) : found.start()])
        head, tail = (word[0] if word else "" for word in (before, _word.match(text, found.end())))
        if not head or not tail:
            return "-\n" if found[0].endswith("\n") else "-" * bool(head)
        joined = f"{head}{tail}".lower()
        is_compound = (
            f"{head}-{tail}".lower() in known
            or not joined.isalpha()
            or head[-1].islower() != tail[0].islower()
        )
        return "-" if is_compound and joined not in known and found[0][0] != "\xad" else ""

    return _break.sub(mend, text)


def _running_lines(pages: Sequence[Sequence[str]]) -> Iterator[tuple[int, int]]:
    """Lines at the top or foot of three nearby pages, alike but for a page number. The first of each is spared."""
    places = defaultdict(list)
    for number, lines in enumerate(pages):
        for at in {
            at
            for at in (0, 1, len(lines) - 2, len(lines) - 1)
            if 0 <= at < len(lines) and len(lines[at]) < 200
        }:
            places[lines[at], 0, ""].append((number, at))
            for digits in re.finditer(r"(?<![\w-])\d{1,4}(?![\w-])", line := lines[at]):
                if abs(offset := int(digits[0]) - number) < 50:  # an invoice's number is no page's
                    places[line[: digits.start()], offset + 100, line[digits.end() :]].append(
                        (number, at)
                    )
    for found in places.values():
        # A common word can open three pages by chance, but hardly three so close together.
        for first, second, third in zip(found, found[1:], found[2:], strict=False):
            yield from (second, third) if first[0] < second[0] < third[0] <= first[0] + 4 else ()
