"""Keeps the text of documents and file names from forging a line of a reply or driving a terminal."""

import os
import re

# Controls, direction overrides, zero-width and tag characters, and lone surrogates. The two joiners stay, since
# Persian, Indic scripts and emoji need them.
_INVISIBLE = (
    "\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f"
    "\ud800-\udfff\ufeff\ufff9-\ufffb\U000e0000-\U000e007f\U000e0100-\U000e01ef"
)
_OTHER_BREAKS = "\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029"
_invisible, _other_break = re.compile(f"[{_INVISIBLE}]"), re.compile(f"[{_OTHER_BREAKS}]")
_unsafe_in_name = re.compile(
    rf"[{_INVISIBLE}{_OTHER_BREAKS}\t\n]|\\(?=x[0-9a-f]{{2}})|\((?=score=)"
)
_escaped_bytes = re.compile(r"(?:\\x[0-9a-f]{2})+")


def visible(text: str) -> str:
    """The same lines, with nothing in them that a person could not see. Only a line feed ends a line."""
    if (
        text.isascii() and text.replace("\n", "").isprintable()
    ):  # the usual case, and far quicker to tell
        return text
    return _other_break.sub(" ", _invisible.sub("", text))


def one_line(text: str, limit: int = 200) -> str:
    text = " ".join(visible(text[: limit * 4]).split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def escape_name(name: str) -> str:
    r"""A file name as it is printed: what cannot be shown safely becomes `\xNN`. No two names print alike."""
    return _unsafe_in_name.sub(
        lambda found: "".join(f"\\x{byte:02x}" for byte in os.fsencode(found[0])), name
    )


def unescape_name(printed: str) -> str:
    return _escaped_bytes.sub(
        lambda found: os.fsdecode(bytes.fromhex(found[0].replace("\\x", ""))), printed
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
