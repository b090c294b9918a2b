"""Turns the bytes of a text file into text."""

import codecs
import re
from contextlib import suppress
from itertools import islice

from stackroom.errors import UnreadableError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    b"\xff\xfe": "utf-16",
    b"\xfe\xff": "utf-16",
}
# Left to choose among all encodings, the detector takes a short Western text for some rare one.
_LEGACY = """cp1252 cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp1257 cp874 cp850 cp866 iso8859_2 koi8_r mac_roman
    cp932 euc_jp gb18030 big5 cp949""".split()
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
}
_colour = re.compile(r"\x1b\[[\d;]{0,40}[mK]")
_control = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def decode(data: bytes, declared: str | None = None) -> str:
    """A `declared` encoding counts only if the bytes are not UTF-8: files are often saved again under an old label."""
    text = data.decode(_encoding(data, declared), "replace").removeprefix("\ufeff").rstrip("\0\x1a")
    if len(_control.findall(sample := text[:8192])) > max(len(sample) / 50, 1) or (
        data and not text and data[0] == 0
    ):
        raise UnreadableError("binary data, not text")
    return without_colours(text).replace("\r\n", "\n").replace("\r", "\n")


def without_colours(text: str) -> str:
    """Saved terminal output has colour codes, whose digits would stick to the words."""
    return _colour.sub("", text) if "\x1b" in text else text


def _encoding(data: bytes, declared: str | None) -> str:
    if marked := next((name for mark, name in _MARKS.items() if data.startswith(mark)), None):
        return marked
    start = data[:4096].rstrip(b"\0")
    even, odd = start[::2].count(0), start[1::2].count(0)
    if (
        max(even, odd) > 10 * min(even, odd) + len(start) / 20 + 1
    ):  # the high bytes of spaces and Latin letters
        return "utf-16-be" if even > odd else "utf-16-le"
    if data.isascii():
        return "iso2022_jp" if b"\x1b$B" in data else "ascii"
    text = data.decode(errors="replace")
    faults = text.count("\ufffd") - data.count("\ufffd".encode())
    if (
        data.startswith(codecs.BOM_UTF8)
        or faults <= len(text) - len(text.encode("ascii", "ignore")) - faults
    ):
        return "utf-8"  # with a stray byte at worst
    with suppress(LookupError, ValueError):
        name = codecs.lookup(declared or "utf-8").name
        if not name.startswith("utf") and data.decode(name := _SUPERSETS.get(name, name)):
            return name
    return _guess(data)


def _guess(data: bytes) -> str:
    import charset_normalizer

    sample = b"\n".join(
        islice((line for line in data.splitlines() if not line.isascii()), 300)
    )  # the lines that tell
    guesses = charset_normalizer.from_bytes(
        sample, cp_isolation=_LEGACY, preemptive_behaviour=False
    )
    if not (best := guesses.best()):
        return "cp1252"
    western = next((guess for guess in guesses if "cp1252" in guess.could_be_from_charset), None)
    is_as_good = (
        western and western.chaos <= best.chaos + 0.01 and western.coherence >= best.coherence - 0.1
    )
    return "cp1252" if is_as_good else best.encoding
