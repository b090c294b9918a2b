"""Makes the text of documents and the names of files safe to print.

Neither may forge a line of a reply, hide words from the person reading it, or drive a terminal.
"""

import os
import re
from collections.abc import Sequence

# The zero-width joiner and non-joiner are not here, since Persian, Indic scripts and emoji need
# them.
_INVISIBLE_RANGES = (
    "\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f"  # controls, other than the tab and line breaks
    "\xad\u180e\u200b\ufeff"  # the soft hyphen, and spaces of no width
    "\u061c\u200e\u200f\u202a-\u202e"  # marks and overrides of the direction of writing
    "\u2060-\u206f\ufff9-\ufffb"  # invisible operators and formatting
    "\ud800-\udfff"  # lone surrogates, which cannot be encoded
    "\U000e0000-\U000e007f\U000e0100-\U000e01ef"  # tags and variation selectors, which hide text
)
# What some programs take for the end of a line, besides the line feed.
_OTHER_BREAK_RANGES = "\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029"

_INVISIBLE = re.compile(f"[{_INVISIBLE_RANGES}]")
_OTHER_BREAK = re.compile(f"[{_OTHER_BREAK_RANGES}]")
_UNSAFE_IN_NAME = re.compile(
    rf"[{_INVISIBLE_RANGES}{_OTHER_BREAK_RANGES}\t\n]"
    r"|\\(?=x[0-9a-f]{2})"  # a backslash that would be taken for one of our escapes
    r"|\((?=score=)"  # the bracket that ends the name in the line of a hit
)
# A run of the escapes that `escape_name` writes.
_ESCAPED_BYTES = re.compile(r"(?:\\x[0-9a-f]{2})+")
# `one_line` looks at this many times its limit, to allow for the spaces that it removes.
_READ_AHEAD = 4


def visible(text: str) -> str:
    """The same lines without the characters that cannot be seen. Only a line feed ends a line."""
    if text.isascii() and text.replace("\n", "").isprintable():
        return text  # the usual case, which is far quicker to tell this way
    text = _INVISIBLE.sub("", text)
    return _OTHER_BREAK.sub(" ", text)


def one_line(text: str, limit: int = 200) -> str:
    """The visible text on one line of at most `limit` characters, ending in "…" if it is cut."""
    words = visible(text[: limit * _READ_AHEAD]).split()
    line = " ".join(words)
    if len(line) <= limit:
        return line
    return line[: limit - 1] + "…"


def escape_name(name: str) -> str:
    r"""A file's name as it is printed, with `\xNN` for each byte that cannot be shown safely.

    No two names print alike, so a printed name can be given back to read the file.
    """
    return _UNSAFE_IN_NAME.sub(_escape, name)


def _escape(unsafe: re.Match[str]) -> str:
    return "".join(f"\\x{byte:02x}" for byte in os.fsencode(unsafe[0]))


def unescape_name(printed: str) -> str:
    """The name that `escape_name` was given."""
    return _ESCAPED_BYTES.sub(_unescape, printed)


def _unescape(escapes: re.Match[str]) -> str:
    hex_digits = escapes[0].replace("\\x", "")
    return os.fsdecode(bytes.fromhex(hex_digits))


def some_of(names: Sequence[str], most: int) -> str:
    """The first few, as in "a, b and 7 more"."""
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def counted(number: int, noun: str) -> str:
    """A number with its noun: "1 file" or "1,200 files"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"
