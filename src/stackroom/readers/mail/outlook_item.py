"""The properties of something that Outlook has saved. The layout is that of Microsoft's [MS-OXMSG].

Such a file is a folder of streams. A text has a stream of its own, and the numbers and times share
one. Recipients, attachments and attached items are subfolders of the same kind.
"""

import datetime
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import olefile

from stackroom.errors import UnreadableError
from stackroom.text.decoding import decode

_EPOCH = datetime.datetime(1601, 1, 1, tzinfo=datetime.UTC)
_CODE_PAGES = 0x3FFD, 0x3FDE  # of its texts, and of its body
_ODD_CODE_PAGES = {50220: "iso-2022-jp", 51932: "euc-jp", 20866: "koi8-r", 54936: "gb18030"}
_FIRST_NAMED = 0x8000
_ENTRY_BYTES = 16


@dataclass
class Item:
    """The file itself, or one of its subfolders."""

    streams: olefile.OleFileIO
    folder: str = ""
    parent: "Item | None" = None

    def data(self, number: int, kind: str = "0102") -> bytes:
        return self._stream(f"{self.folder}__substg1.0_{self._stored_as(number):04X}{kind}")

    def text(self, number: int, code_page: str | None = None) -> str:
        """One odd byte costs only itself."""
        text = self.data(number, "001F").decode("utf-16-le", "replace")
        with suppress(UnreadableError):
            text = text or decode(self.data(number, "001E"), code_page or self.code_pages[0])
        return text.replace("\0", "")

    def number(self, number: int) -> int:
        return self._numbers.get(self._stored_as(number), 0) & 0xFFFFFFFF

    def time(self, number: int) -> datetime.datetime | None:
        """Outlook writes the year 4501 for "none"."""
        ticks = self._numbers.get(self._stored_as(number), 0)
        with suppress(OverflowError):
            time = _EPOCH + datetime.timedelta(seconds=ticks // 10_000_000)
            return time if ticks and time.year < 4500 else None
        return None

    def parts(self, prefix: str) -> Iterator["Item"]:
        """The subfolders whose names start with this."""
        depth = self.folder.count("/")
        for path in self.streams.listdir(streams=False, storages=True):
            folder = "/".join(path) + "/"
            if len(path) == depth + 1 and folder.startswith(self.folder + prefix):
                yield Item(self.streams, folder, self)

    @cached_property
    def code_pages(self) -> list[str | None]:
        """Of its texts and of its body. Each stands in for the other."""
        numbers = [number for number in map(self.number, _CODE_PAGES) if number]
        if not numbers:
            return self.parent.code_pages if self.parent else [None, None]
        return [_name_of_code_page(numbers[0]), _name_of_code_page(numbers[-1])]

    @cached_property
    def _numbers(self) -> dict[int, int]:
        """The stream's header differs in length, but its entries always end with it."""
        stream = self._stream(f"{self.folder}__properties_version1.0")
        entries = struct.iter_unpack("<2xH4xQ", stream[len(stream) % _ENTRY_BYTES :])
        return dict(entries)

    def _stored_as(self, number: int) -> int:
        """Each file says under which numbers it keeps the fields of events, tasks and contacts."""
        return self._named.get(number, 0) if number >= _FIRST_NAMED else number

    @cached_property
    def _named(self) -> dict[int, int]:
        entries = struct.iter_unpack(
            "<IHH", self._stream("__nameid_version1.0/__substg1.0_00030102")
        )
        return {name: _FIRST_NAMED + at for name, kind, at in entries if not kind & 1}

    def _stream(self, path: str) -> bytes:
        return bytes(self.streams.openstream(path).read()) if self.streams.exists(path) else b""


def _name_of_code_page(number: int) -> str:
    if 28590 < number < 28606:
        return f"iso-8859-{number - 28590}"
    return _ODD_CODE_PAGES.get(number, f"cp{number}")
