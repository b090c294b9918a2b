"""Lays a passage out for a reply, and divides it into pieces that may be shown on their own.

A piece is a sentence, a list item, a table's row or a line of code.
"""

import re
import textwrap
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from stackroom.document import LineKind
from stackroom.search.parse.question import Question
from stackroom.storage.catalog.records import PassageRecord

_sentence_end = re.compile(r"(?<=[.!?])[\"'”’)]?(\s+)(?![a-z])|(?<=[。！？])()(?=\S)")
# As in "Dr. Ames", "No. 5", "J. Doe", "e.g. Rome" and "3. März", where the sentence goes on.
_abbreviation = re.compile(r"(\b[A-Z][a-z]{0,3}|\b[a-z]|\b\d\d?|\b(vs|cf|ca|approx|incl))\.\Z")
_starts_an_item = re.compile(r"\s*([-+*•|>#]|\(?\w{1,3}[.)]\s|```|~~~)")
_looks_like_code = re.compile(r"[={}<>\[\]|\\\t]|\w\(|--\w|^\s{4}|^\w+: ")
_WRAPPED_LINE = 40  # characters; a shorter line was broken on purpose
_LONGEST_PIECE = 1000
_SHORT_TABLE = 6  # rows
_LONGEST_CAPTION = 80
_MOST_CAPTION_ROWS = 4


class Piece(NamedTuple):
    text: str
    before: str  # a space, a line break or nothing
    header: range = range(0)  # for a table's row, the pieces of its caption and header


def pieces_of(passage: PassageRecord) -> list[Piece]:
    if not passage.layout.strip(LineKind.CODE) and len(passage.layout) > passage.text.count("\n"):
        # It is all code, which is shown without the indent that its lines share.
        indent = passage.place.column - 1 if passage.place.column < _WRAPPED_LINE else 0
        passage = passage._replace(text=textwrap.dedent(" " * indent + passage.text.expandtabs(4)))
    pieces: list[Piece] = []
    caption = 0  # how many of the last pieces would name a table that follows
    for kind, run in groupby(passage.lines(), key=lambda line: line[0]):
        lines = [line.expandtabs(4).rstrip() for _, line in run]
        if kind is LineKind.PARAGRAPH:
            whole = list(_prose_pieces(lines))
        else:
            whole = [Piece(line, "\n") for line in lines if line]
        header = range(len(pieces) - caption, len(pieces) + 1)
        for part in (part for piece in whole for part in _in_parts(piece)):
            pieces.append(part._replace(header=header) if kind is LineKind.TABLE else part)
        if kind is LineKind.CAPTION:
            caption = min(len(whole), _MOST_CAPTION_ROWS)
        elif whole:  # a short line of prose above a table is likely its name
            caption = int(kind is LineKind.PARAGRAPH and len(pieces[-1].text) < _LONGEST_CAPTION)
    return pieces


def with_matching_rows(pieces: list[Piece], questions: Sequence[Question]) -> list[Piece]:
    """Of a long table in which only some rows hold a word of the question, just those are kept."""
    rows = [at for at, piece in enumerate(pieces) if piece.header and at >= piece.header.stop]
    if len(rows) <= _SHORT_TABLE:
        return pieces
    matching = {at for at in rows if any(each.matched(pieces[at].text) for each in questions)}
    in_parts = any(pieces[at].before != "\n" for at in rows)
    left_out = set(rows) - matching
    if not matching or in_parts:
        return pieces
    kept = [at for at in range(len(pieces)) if at not in left_out]

    def moved(at: int) -> Piece:
        text, before, header = pieces[at]
        is_before_a_gap = at in matching and at + 1 in left_out
        header = range(bisect_left(kept, header.start), bisect_left(kept, header.stop))
        return Piece(f"{text} …" if is_before_a_gap else text, before, header)

    return list(map(moved, kept))


def text_of(pieces: Sequence[Piece], shown: range) -> str:
    """A row comes with its table's header. An ellipsis stands where the passage has more."""
    if not shown:
        return ""
    first = pieces[shown.start]
    text = first.text + "".join(
        each.before + each.text for each in pieces[shown.start + 1 : shown.stop]
    )
    header = [pieces[at].text for at in first.header if at < shown.start]
    if shown.start and not header:
        text = f"…{text}" if first.before != "\n" else text
    if shown.stop < len(pieces) and not text.endswith(" …"):
        text += " …"
    return "\n".join([*header, text])


def _prose_pieces(lines: Sequence[str]) -> Iterator[Piece]:
    sentences = ""  # the lines so far of a paragraph or a list item
    for line in lines:
        if sentences and line and _goes_on(sentences, line):
            last_line = sentences.rpartition("\n")[2]
            is_wrapped = not any(map(_looks_like_code.search, (last_line, line)))
            sentences += f" {line.lstrip()}" if is_wrapped else f"\n{line}"
        else:
            yield from _sentences(sentences)
            sentences = line
    yield from _sentences(sentences)


def _goes_on(above: str, line: str) -> bool:
    """Whether the line break falls within a sentence."""
    last_line = above.rpartition("\n")[2]
    if _starts_an_item.match(line) or last_line.endswith((".", "!", "?", ":", "。")):
        return False
    return len(last_line) >= _WRAPPED_LINE or (line[0].islower() and " " in last_line.strip())


def _sentences(text: str) -> Iterator[Piece]:
    start, before = 0, "\n"
    for end in _sentence_end.finditer(text):
        gap_start, gap_end = end.span(end.lastindex or 0)
        if not _abbreviation.search(text, max(gap_start - 8, 0), gap_start):
            yield Piece(text[start:gap_start], before)
            start, before = gap_end, "\n" if "\n" in end[0] else " " * (gap_end > gap_start)
    if text[start:]:
        yield Piece(text[start:], before)


def _in_parts(piece: Piece) -> list[Piece]:
    """Text with no end of a sentence in it must still fit in a reply."""
    if len(piece.text) <= _LONGEST_PIECE:
        return [piece]
    first, *others = textwrap.wrap(piece.text, _LONGEST_PIECE // 3, replace_whitespace=False)
    return [Piece(first, piece.before), *(Piece(other, " ") for other in others)]
