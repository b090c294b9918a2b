"""Turns the bytes of a text file into text."""

import codecs
import re
from contextlib import suppress
from itertools import islice

import cchardet

from stackroom.errors import UnreadableError

_NOT_TEXT = "binary data, not text; if it is UTF-16 with no byte order mark, save it as UTF-8"

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# ISO-2022-JP, common in Japanese mail, uses only ASCII bytes. This sequence switches to Japanese.
_JAPANESE_ESCAPE = b"\x1b$B"
# Files that go by the name on the left often use the extra characters of the one on the right.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
}
_WINDOWS_SIGNS = "‘’“”•–—…€£©®™°·\xa0".encode("cp1252")
# The detector reads under 1 MB a second, so it is shown no more than this.
_DETECTOR_LINES = 300
_DETECTOR_BYTES = 32_000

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
    text = _to_text(data, declared).removeprefix("\ufeff").rstrip(_PADDING)
    is_all_padding = data.startswith(b"\0") and not text
    if is_all_padding or _looks_binary(text):
        raise UnreadableError(_NOT_TEXT)
    return with_line_feeds(without_colours(text))


def without_colours(text: str) -> str:
    """Removes the colour codes of saved terminal output, whose digits would stick to the words."""
    return _COLOUR_CODE.sub("", text) if "\x1b" in text else text


def with_line_feeds(text: str) -> str:
    """Turns the line ends of Windows and of old Macs into line feeds."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _to_text(data: bytes, declared: str | None) -> str:
    # Valid UTF-8 is never left to the detector, which takes "会议 notes" for Cyrillic.
    if not _is_japanese_in_ascii(data):
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8")

    # As in a browser, a byte order mark outranks a label. So do bytes that do not fit the label.
    if declared and not data.startswith(_BYTE_ORDER_MARKS):
        with suppress(LookupError, ValueError):
            codec = _codec_name(declared)
            if not codec.startswith("utf"):
                return data.decode(codec)

    detected = _detect(data)
    try:
        return data.decode(_codec_name(detected), "replace")
    except LookupError:  # Python lacks a few rare ones, such as VISCII; the ASCII still reads
        return data.decode("utf-8", "replace")


def _is_japanese_in_ascii(data: bytes) -> bool:
    return b"\x1b" in data and _JAPANESE_ESCAPE in data and data.isascii()


def _detect(data: bytes) -> str:
    """The encoding that cchardet finds. It is shown the lines in which encodings differ."""
    lines = (line for line in data.splitlines(keepends=True) if not line.isascii())
    sample = b"".join(islice(lines, _DETECTOR_LINES))
    if not sample:
        return "iso2022_jp"
    detected = cchardet.detect(sample, max_bytes=_DETECTOR_BYTES)["encoding"] or "UTF-8"
    # What Windows saves in the West must stay readable, and cchardet gets three in four English
    # files wrong: it has no model of their punctuation, and often says UTF-8 for lack of a better.
    has_no_utf8 = detected == "UTF-8" and sample.decode(errors="ignore").isascii()
    return "cp1252" if has_no_utf8 or sample.translate(None, _WINDOWS_SIGNS).isascii() else detected


def _codec_name(label: str) -> str:
    name = codecs.lookup(label).name
    return _SUPERSETS.get(name, name)


def _looks_binary(text: str) -> bool:
    sample = text[:_BINARY_SAMPLE_LENGTH]
    encoded = sample.encode(errors="replace")
    controls = len(encoded) - len(encoded.translate(None, _CONTROL_CHARACTERS))
    # One alone is taken for a stray, however short the text.
    return controls > 1 and controls > len(sample) * _BINARY_SHARE
