"""Scans and pictures that wait for OCR, and how the text that it recognises takes their place.

A reader lists each in `Document.scans`, and writes a line for it that says that it is not read.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec

from stackroom.document import Document, Page, Recognised, Scan
from stackroom.readers.inline import NOT_READ, gaps_in, not_read
from stackroom.system import programs

UNRECOGNISED = not_read("a scan or picture, whose text has not been recognised")
_RECOGNISED = "[Recognised by OCR, so it may have mistakes:]"
_FAILED = "a scan that OCR failed on; "
_NO_TEXT = "[A picture, in which no text was recognised.]"
_ENDS_IN_FIGURES = re.compile(r"\d[.,]\d+\W* \W*\d[\d.,]*\W*$|\d[.,]\d\d\W*$")
_FEWEST_ROWS = 3


def ocr_advice(is_switched_on: bool) -> str | None:
    """The sentence that says how to get OCR; None if it is there."""
    if find_spec("rapidocr") is None:
        return f"To read scans and pictures, add OCR with `{programs.install_command('ocr')}`."
    return None if is_switched_on else "To read scans and pictures, switch the setting ocr on."


def took_ocr(parsed: object) -> bool:
    """Whether it is a document that would be slow to make again."""
    return isinstance(parsed, Document) and (_RECOGNISED in parsed.text or _NO_TEXT in parsed.text)


def has_been_looked_at(document: Document) -> bool:
    """Whether OCR has been run on some part of it, and has failed on none."""
    return took_ocr(document) and not has_failed_on([document.text])


def has_failed_on(lines: Iterable[str]) -> bool:
    return any(f"{NOT_READ}{_FAILED}" in line for line in lines)


def picture_document(frames: int = 1) -> Document:
    """A picture that has not been looked at yet. Only one of several frames has pages."""
    numbers = range(1, frames + 1)
    return Document(
        "\n".join([UNRECOGNISED] * frames),
        "\n" * (frames - 1),
        pages=[Page(number) for number in numbers if frames > 1],
        scans=[Scan(number, number) for number in numbers],
        gaps=gaps_in([UNRECOGNISED] * frames),
    )


def with_recognised(document: Document, scan: Scan, found: Document) -> Document:
    """What the page already had as text, such as a stamp, is not added again."""
    lines = found.text.removesuffix("\n").split("\n")
    known = document.lines_of_page(scan.page) if document.pages and not scan.within else []
    if not found.blocks:
        lines = [line for line in lines if line and line not in known]
    if not lines:
        return _in_place_of(document, scan, _NO_TEXT, [])
    document = _in_place_of(document, scan, _RECOGNISED, lines)
    blocks = found.with_lines_moved(lambda line: line + scan.line).blocks
    return replace(
        document,
        blocks=sorted([*document.blocks, *blocks]),
        recognised=[*document.recognised, Recognised(scan.line + 1, scan.line + len(lines))],
    )


def with_failure(document: Document, scan: Scan, reason: str) -> Document:
    return _in_place_of(document, scan, not_read(_FAILED + reason), [])


def with_text_of_last_release(document: Document, earlier: Document) -> Document:
    """Takes over the text of whole pages. Tables are recognised again, since they had no cells."""
    for scan in reversed(document.scans):  # so that the lines of those still to come stay
        is_a_page = not scan.region and not scan.within and scan.page <= max(len(earlier.pages), 1)
        lines = earlier.lines_of_page(scan.page) if is_a_page else []
        found = lines[lines.index(_RECOGNISED) + 1 :] if _RECOGNISED in lines else []
        has_a_table = sum(bool(_ENDS_IN_FIGURES.search(line)) for line in found) >= _FEWEST_ROWS
        if (found or _NO_TEXT in lines) and not has_a_table:
            document = with_recognised(document, scan, Document("\n".join(found)))
    return document


def _in_place_of(document: Document, scan: Scan, mark: str, lines: list[str]) -> Document:
    """Replaces the scan's line by a mark, which is not searched, and these lines."""
    shown, searched = document.text.split("\n"), document.searchable.split("\n")
    shown[scan.line - 1 : scan.line] = [mark, *lines]
    searched[scan.line - 1 : scan.line] = ["", *lines]
    others = [each for each in document.scans if each.line != scan.line]
    document = replace(document, text="\n".join(shown), plain="\n".join(searched), scans=others)
    moved = document.with_lines_moved(lambda line: line + len(lines) * (line > scan.line))
    return replace(moved, gaps=gaps_in(shown))
