"""Lays a passage out for a reply, and divides it into pieces that may be shown on their own.

A piece is a sentence, a list item, a table's row or a line of code.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stackroom.readers.formats import is_line_based, is_table
from stackroom.readers.tables import find_header_row
from stackroom.search.retrieve.candidates import Candidate

_sentence_end = re.compile(r"(?<=[.!?])[\"'”’)]?(\s+)(?![a-z])|(?<=[。！？])()(?=\S)")
# As in "Dr. Ames", "No. 5", "J. Doe", "e.g. Rome" and "3. März", where the sentence goes on.
_abbreviation = re.compile(r"(\b[A-Z][a-z]{0,3}|\b[a-z]|\b\d\d?|\b(vs|cf|ca|approx|incl))\.\Z")
_starts_an_item = re.compile(r"\s*([-+*•|>#]|\(?\w{1,3}[.)]\s|```|~~~)")
_looks_like_code = re.compile(r"[={}<>\[\]|\\\t]|\w\(|--\w|^\s{4}|^\w+: ")
_WRAPPED_LINE = 40  # characters; a shorter line was broken on purpose
_LONGEST_PIECE = 1000
_MOST_CAPTION_ROWS = 4


class Piece(NamedTuple):
    text: str
    before: str  # a space, a line break or nothing
    header: range = range(0)  # for a table's row, the pieces of its caption and header


def pieces_of(candidate: Candidate) -> list[Piece]:
    passage, source = candidate.shown or candidate.passage, candidate.document.source
    text = passage.text
    if is_line_based(source):
        indent = passage.place.column - 1 if passage.place.column < _WRAPPED_LINE else 0
        lines = textwrap.dedent(" " * indent + text.expandtabs(4)).split("\n")
        pieces = [Piece(line.rstrip(), "\n") for line in lines if line.strip()]
    else:
        pieces = list(_prose_pieces(text))
    short_pieces = [part for piece in pieces for part in _in_parts(piece)]
    return _with_headers(short_pieces, is_table(source))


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
    if shown.stop < len(pieces):
        text += " …"
    return "\n".join([*header, text])


def _prose_pieces(text: str) -> Iterator[Piece]:
    is_fenced = False
    sentences = ""  # the lines so far of a paragraph or a list item
    for line in map(str.rstrip, text.expandtabs(4).split("\n")):
        is_fence = line.lstrip().startswith(("```", "~~~"))
        is_fenced ^= is_fence
        is_whole_line = is_fenced or is_fence or line.lstrip().startswith("|")
        if sentences and line and not is_whole_line and _goes_on(sentences, line):
            is_wrapped = not any(
                map(_looks_like_code.search, (sentences.rpartition("\n")[2], line))
            )
            sentences += f" {line.lstrip()}" if is_wrapped else f"\n{line}"
            continue
        yield from _sentences(sentences)
        sentences = "" if is_whole_line else line
        if is_whole_line and line:
            yield Piece(line, "\n")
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


def _with_headers(pieces: list[Piece], is_one_table: bool) -> list[Piece]:
    def is_row(at: int) -> bool:
        return at < len(pieces) and (is_one_table or pieces[at].text.lstrip().startswith("|"))

    start = 0
    for end in range(len(pieces) + 1):
        if is_row(end):
            continue
        if end > start:
            top = [re.split("[|,;]|  ", piece.text) for piece in pieces[start:end]]
            header_at = find_header_row(top[: _MOST_CAPTION_ROWS + 1])
            has_a_caption = start > 0 and len(pieces[start - 1].text) < 2 * _WRAPPED_LINE
            header = range(start - has_a_caption, start + header_at + 1)
            pieces[start:end] = [piece._replace(header=header) for piece in pieces[start:end]]
        start = end + 1
    return pieces
