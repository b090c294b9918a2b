"""What an exact search looks for: any of some texts, each in any case unless it has a capital.

Kinds of space, quotation mark and apostrophe match each other.
"""

import re
import unicodedata
from collections.abc import Iterator

from stackroom.printable import visible
from stackroom.storage.catalog.signatures import caseless
from stackroom.text.typography import as_typed, utf8_as_typed

_LONGEST_LINE = 300  # as shown
_LEAD_IN = 80


class Literal:
    def __init__(self, *texts: str) -> None:
        self.texts = texts
        self._each = list(map(_OneText, texts))

    def count_lines(self, utf8: bytes) -> int:
        if len(self._each) == 1:
            return self._each[0].count_lines(utf8)
        return len(self.line_numbers(utf8.decode(errors="replace")))

    def line_numbers(self, text: str) -> list[int]:
        """Of the lines that hold any of them, from 1."""
        return sorted({number for each in self._each for number in each.line_numbers(text)})

    def shown(self, line: str) -> str:
        """The line or, if it is very long, the part around the first match."""
        line = line.rstrip()
        if len(line) > _LONGEST_LINE:
            places = (each.place_in(line) for each in self._each)
            at = min((place for place in places if place >= 0), default=0)
            start = max(min(at - _LEAD_IN, len(line) - _LONGEST_LINE), 0)
            end = start + _LONGEST_LINE
            line = f"{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"
        return visible(line).strip()


class _OneText:
    def __init__(self, text: str) -> None:
        text = as_typed(text) or text
        self._is_ascii = text.isascii()
        self._heeds_case = any(map(str.isupper, text))
        self._wanted = self._comparable(text) or text
        # It takes the rest of the line, so that a line counts once.
        pattern = f"{re.escape(self._wanted)}[^\n]*"
        self._in_text, self._in_bytes = re.compile(pattern), re.compile(pattern.encode())

    def count_lines(self, utf8: bytes) -> int:
        if self._is_ascii:  # several times as quick as decoding
            utf8 = utf8_as_typed(utf8)
            return len(self._in_bytes.findall(utf8 if self._heeds_case else utf8.lower()))
        return len(self._in_text.findall(self._comparable(utf8.decode(errors="replace"))))

    def line_numbers(self, text: str) -> Iterator[int]:
        text = self._comparable(text)
        number, counted_to = 1, 0
        for found in self._in_text.finditer(text):
            number += text.count("\n", counted_to, found.start())
            counted_to = found.start()
            yield number

    def place_in(self, line: str) -> int:
        return self._comparable(line).find(self._wanted)

    def _comparable(self, text: str) -> str:
        """It must find just what `count_lines` does, which leaves other letters as they are."""
        text = as_typed(text)
        if not self._is_ascii:
            return unicodedata.normalize("NFC", text) if self._heeds_case else caseless(text)
        return text if self._heeds_case else text.encode(errors="replace").lower().decode()
