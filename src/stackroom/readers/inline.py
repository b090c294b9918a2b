"""Small changes to a run of text, which several readers make."""

import re
from collections.abc import Iterable

from stackroom.document import Gap

NOT_READ = "[Not read: "
_GAP = re.compile(re.escape(NOT_READ) + r"([^\]]*)")
_MINUS_SIGNS = ("-", "−")
_WORDS_OF_A_LINE = re.compile(r"\S(?:.*\S)?")
_TRACKED_TWICE = re.compile(r"((\[Tracked \w+: )[^\[\]]*)\]( *)\2")
_BETWEEN_STRUCK = re.compile(r"(?<=[^\s~])~~( *)~~(?=[^\s~])")


def collapse_spaces(text: str) -> str:
    """The text on one line, with single spaces between its words and none around them."""
    return " ".join(text.split())


def starts_like_a_number(text: str) -> bool:
    return text[:1].isdigit() or text.startswith(_MINUS_SIGNS)


def as_superscript(text: str) -> str:
    """Puts `^` before a raised number, so that ten to the sixth does not read as 106.

    Raised letters, as in "1st", need no sign.
    """
    return f"^{text}" if starts_like_a_number(text) else text


def struck_out(text: str) -> str:
    """Marks crossed-out text as Markdown does, so that it does not read as if it still applied."""
    return _WORDS_OF_A_LINE.sub(r"~~\g<0>~~", text)


def join_struck(text: str) -> str:
    """Makes one of the marks that `struck_out` has put on neighbouring pieces."""
    return _BETWEEN_STRUCK.sub(r"\1", text) if "~~" in text else text


def tracked(kind: str, text: str) -> str:
    """Marks an insertion or deletion that is only proposed, so that it does not read as agreed."""
    return f"[Tracked {kind}: {text}]" if text.strip() else text * (kind == "insertion")


def join_tracked(text: str) -> str:
    """Makes one of the marks on neighbouring pieces, since Word often records a word in parts."""
    count = text.count("[Tracked ")
    while count:
        text, count = _TRACKED_TWICE.subn(r"\1\3", text)
    return text


def tick(is_ticked: bool) -> str:
    return "☒" if is_ticked else "☐"


def not_read(what: object) -> str:
    """Stands in the place of a part that a person would see, but that gives no text."""
    return f"{NOT_READ}{what}]"


def gaps_in(lines: Iterable[str]) -> list[Gap]:
    """The marks that `not_read` has put in the lines that a reader has just written."""
    marked = ((number, line) for number, line in enumerate(lines, 1) if NOT_READ in line)
    return [Gap(number, what) for number, line in marked for what in _GAP.findall(line)]
