"""Turns the bytes of a text file into text."""

import logging
import re
from functools import cache
from typing import Any

from stackroom.errors import UnreadableError

_NOT_TEXT = "binary data, not text; if it is UTF-16 with no byte order mark, save it as UTF-8"

# Files that go by the name on the left often use the further characters of the one on the right.
_SUPERSETS = {
    "iso88591": "cp1252",
    "latin1": "cp1252",
    "shiftjis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euckr": "cp949",
    "windows874": "cp874",
    "tis620": "cp874",
    "iso88599": "cp1254",
    "iso88598i": "iso8859-8",
    "ksc56011987": "cp949",
}
# The detector takes English with a curly apostrophe for this code page of Nordic DOS.
_NEVER_GUESSED = ["ibm865"]

# What old programs leave at the end of a text file: zeros, and the end-of-file sign of DOS.
_PADDING = "\0\x1a"
# Control characters that text has no use for: all but white space and the escape character.
_CONTROL_CHARACTERS = bytes([*range(0x09), *range(0x0E, 0x1B), *range(0x1C, 0x20)])
# Data is binary if control characters make up more than this share of its first characters.
_BINARY_SHARE = 0.02
_BINARY_SAMPLE_LENGTH = 8192
# A terminal's code to set a colour or to clear the line.
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]{0,40}[mK]")


def decode(data: bytes, declared: str | None = None) -> str:
    """The text in these bytes, with line feeds for line ends. Binary data is refused.

    `declared` is the encoding that a mail part or an HTML page names. It counts only if the bytes
    are not UTF-8, since files are often saved again under their old label.
    """
    label = (declared or "utf-8").lower()
    # ISO 2022, common in Japanese mail, has only ASCII bytes, and so would pass for UTF-8.
    encodings = [label] if "2022" in label else ["utf-8", label]
    decoded = _decoder()(data, user_encodings=encodings, exclude_encodings=_NEVER_GUESSED)
    text = (decoded.unicode_markup or "").rstrip(_PADDING)
    is_all_padding = data.startswith(b"\0") and not text
    if is_all_padding or _looks_binary(text):
        raise UnreadableError(_NOT_TEXT)
    return with_line_feeds(without_colours(text))


@cache
def _decoder() -> Any:
    """Beautiful Soup's, which is slow to import, and which a search may not need."""
    from bs4.dammit import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # its warning names no file

    class Decoder(UnicodeDammit):
        def find_codec(self, charset: str) -> str | None:
            return super().find_codec(_SUPERSETS.get(re.sub("[-_]", "", charset.lower()), charset))

    return Decoder


def without_colours(text: str) -> str:
    """Removes the colour codes of saved terminal output, whose digits would stick to the words."""
    return _COLOUR_CODE.sub("", text) if "\x1b" in text else text


def with_line_feeds(text: str) -> str:
    """Turns the line ends of Windows and of old Macs into line feeds."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _looks_binary(text: str) -> bool:
    sample = text[:_BINARY_SAMPLE_LENGTH]
    encoded = sample.encode(errors="replace")
    controls = len(encoded) - len(encoded.translate(None, _CONTROL_CHARACTERS))
    # One alone is taken for a stray, however short the text.
    return controls > 1 and controls > len(sample) * _BINARY_SHARE
