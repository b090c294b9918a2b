"""Pages that are only pictures, and how the text that OCR recognises takes their place.

A reader lists such a page in `Document.scanned_pages`, and ends it with a line that says so.
"""

from dataclasses import replace
from importlib.util import find_spec

from stackroom.document import Document, Page
from stackroom.readers.inline import NOT_READ, gaps_in, not_read
from stackroom.system import programs

_A_SCAN = "a scan or picture, whose text has not been recognised"
UNRECOGNISED = not_read(_A_SCAN)
_RECOGNISED = "[Recognised by OCR, so it may have mistakes:]"
_FAILED = "a scan that OCR failed on; "
_NO_TEXT = "[A picture, in which no text was recognised.]"


def ocr_advice(is_switched_on: bool) -> str | None:
    """The sentence that says how to get OCR; None if it is there."""
    if find_spec("rapidocr") is None:
        return f"To read scans and pictures, add OCR with `{programs.install_command('ocr')}`."
    return None if is_switched_on else "To read scans and pictures, switch the setting ocr on."


def took_ocr(parsed: object) -> bool:
    """Whether it is a document that would be slow to make again."""
    if not isinstance(parsed, Document):
        return False
    return bool(parsed.recognised_pages) or has_been_looked_at(parsed)


def has_been_looked_at(document: Document) -> bool:
    """Whether OCR has been run on some page of it, and has failed on none."""
    is_done = bool(document.recognised_pages) or _NO_TEXT in document.text
    return is_done and f"{NOT_READ}{_FAILED}" not in document.text


def has_inner_scan(document: Document) -> bool:
    """Whether it holds a scan that OCR does not reach, such as an attachment."""
    return not document.scanned_pages and any(gap.what == _A_SCAN for gap in document.gaps)


def picture_document(frames: int = 1) -> Document:
    """A picture that has not been looked at yet. Only one of several frames has pages."""
    numbers = range(1, frames + 1)
    return Document(
        "\n".join([UNRECOGNISED] * frames),
        "\n" * (frames - 1),
        pages=[Page(number) for number in numbers if frames > 1],
        scanned_pages=list(numbers),
        gaps=gaps_in([UNRECOGNISED] * frames),
    )


def with_recognised(document: Document, page: int, lines: list[str]) -> Document:
    """What the page already had as text, such as a stamp, is not added again."""
    start = document.pages[page - 1].line if document.pages else 1
    known = document.text.split("\n")[start - 1 : _last_line(document, page)]
    new = [line for line in lines if line not in known]
    if not new:
        return _with_ending(document, page, _NO_TEXT, [])
    document = _with_ending(document, page, _RECOGNISED, new)
    return replace(document, recognised_pages=[*document.recognised_pages, page])


def with_failure(document: Document, page: int, reason: str) -> Document:
    return _with_ending(document, page, not_read(_FAILED + reason), [])


def _last_line(document: Document, page: int) -> int:
    if page < len(document.pages):
        return document.pages[page].line - 1
    return document.text.count("\n") + 1


def _with_ending(document: Document, page: int, mark: str, lines: list[str]) -> Document:
    """Replaces the page's last line by a mark, which is not searched, and these lines."""
    last = _last_line(document, page)
    shown, searched = document.text.split("\n"), document.searchable.split("\n")
    shown[last - 1 : last] = [mark, *lines]
    searched[last - 1 : last] = ["", *lines]

    def moved(line: int) -> int:
        return line + len(lines) if line > last else line

    return replace(
        document,
        text="\n".join(shown),
        plain="\n".join(searched),
        pages=[each._replace(line=moved(each.line)) for each in document.pages],
        headings=[each._replace(line=moved(each.line)) for each in document.headings],
        gaps=gaps_in(shown),
        scanned_pages=[each for each in document.scanned_pages if each != page],
    )
