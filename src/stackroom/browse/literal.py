"""Finds a literal text in lines: in any case, unless it has a capital."""

import re
import unicodedata
from collections.abc import Iterator

from stackroom.printable import visible
from stackroom.storage.catalog.signatures import caseless

_LONGEST_LINE = 300  # as shown
_LEAD_IN = 80


class Literal:
    def __init__(self, text: str) -> None:
        self.text = text
        self._heeds_case = any(map(str.isupper, text))
        self._wanted = self._comparable(text)
        # It takes the rest of the line, so that a line counts once.
        pattern = f"{re.escape(self._wanted)}[^\n]*"
        self._in_text = re.compile(pattern)
        self._in_bytes = re.compile(pattern.encode()) if text.isascii() else None

    def count_lines(self, utf8: bytes) -> int:
        if self._in_bytes:  # several times as quick as decoding
            return len(self._in_bytes.findall(utf8 if self._heeds_case else utf8.lower()))
        return len(self._in_text.findall(self._comparable(utf8.decode(errors="replace"))))

    def line_numbers(self, text: str) -> Iterator[int]:
        """Of the lines that hold it, from 1."""
        text = self._comparable(text)
        number, counted_to = 1, 0
        for found in self._in_text.finditer(text):
            number += text.count("\n", counted_to, found.start())
            counted_to = found.start()
            yield number

    def shown(self, line: str) -> str:
        """The line or, if it is very long, the part around the match."""
        line = line.rstrip()
        if len(line) > _LONGEST_LINE:
            at = max(self._comparable(line).find(self._wanted), 0)
            start = max(min(at - _LEAD_IN, len(line) - _LONGEST_LINE), 0)
            end = start + _LONGEST_LINE
            line = f"{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"
        return visible(line).strip()

    def _comparable(self, text: str) -> str:
        """It must find just what `count_lines` does, which leaves other letters as they are."""
        if not self.text.isascii():
            return unicodedata.normalize("NFC", text) if self._heeds_case else caseless(text)
        return text if self._heeds_case else text.encode(errors="replace").lower().decode()
