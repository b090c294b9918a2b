"""Looks in a DOC file for what anydoc would misread, among the settings of its runs of text.

Deleted and hidden text is made struck text, which a read marks. The rest cannot be mended in
place, so the document opens with a warning. The offsets are those of Microsoft's [MS-DOC].
"""

import io
import struct
from collections.abc import Iterator

import olefile

# The numbers of a run's settings.
_DELETED, _HIDDEN, _STRUCK = 0x0800, 0x083C, 0x0837
_SYMBOL, _FONT, _SCRIPT, _HEIGHT = 0x6A09, 0x4A4F, 0x2A48, 0x4845
# A setting's top three bits give the size of its value; 0 is for one that states its own.
_VALUE_SIZES = (1, 1, 2, 4, 2, 2, 0, 3)
_PAGE_BYTES = 512
_FLAGS, _IS_ENCRYPTED, _HAS_SECOND_TABLE = 0x0A, 0x0100, 0x0200
_RUN_PAGES, _FONT_TABLE = 0xFA, 0x112
_FONT_NAME = 40  # where it starts in a font's entry
_SYMBOL_FONTS = ("Symbol", "Wingdings", "Webdings")
_FORM_FIELDS = ("FORMCHECKBOX", "FORMDROPDOWN")

_OF_SYMBOLS = "signs in a symbol font, so that μ may be missing or read as m"
_OF_EXPONENTS = "the raising of numbers, so that 10^6 may read as 106"
_OF_FORMS = "the ticks and choices of a form"


def as_seen(data: bytes) -> tuple[bytes, list[str]]:
    """The file with deleted and hidden text struck, and what else in it will not be read."""
    file = io.BytesIO(data)
    with olefile.OleFileIO(file, write_mode=True) as streams:
        if not streams.exists("WordDocument"):
            return data, []
        main = bytearray(streams.openstream("WordDocument").read())
        (flags,) = struct.unpack_from("<H", main, _FLAGS)
        table_name = "1Table" if flags & _HAS_SECOND_TABLE else "0Table"
        if flags & _IS_ENCRYPTED or not streams.exists(table_name):
            return data, []
        unread = _mend(main, streams.openstream(table_name).read())
        streams.write_stream("WordDocument", bytes(main))
        return file.getvalue(), sorted(unread)


def _mend(main: bytearray, table: bytes) -> set[str]:
    unread = set()
    symbol_fonts = set(_symbol_fonts(_part(main, table, _FONT_TABLE)))
    for text_start, at in _settings(main, _part(main, table, _RUN_PAGES)):
        setting, value = struct.unpack_from("<HB", main, at)
        is_a_digit = main[text_start : text_start + 1].isdigit()
        is_raised = (setting == _SCRIPT and value == 1) or (setting == _HEIGHT and 0 < value < 100)
        if setting in (_DELETED, _HIDDEN) and value:
            struct.pack_into("<HB", main, at, _STRUCK, 1)
        elif setting == _SYMBOL or (setting == _FONT and value in symbol_fonts):
            unread.add(_OF_SYMBOLS)
        elif is_a_digit and is_raised:
            unread.add(_OF_EXPONENTS)
    if any(name.encode(code) in main for name in _FORM_FIELDS for code in ("ascii", "utf-16-le")):
        unread.add(_OF_FORMS)
    return unread


def _part(main: bytearray, table: bytes, pointer: int) -> bytes:
    start, size = struct.unpack_from("<II", main, pointer)
    return table[start : start + size]


def _symbol_fonts(fonts: bytes) -> Iterator[int]:
    at, number = 4, 0
    while at < len(fonts):
        entry = fonts[at : at + fonts[at] + 1]
        if entry[_FONT_NAME:].decode("utf-16-le", "ignore").startswith(_SYMBOL_FONTS):
            yield number
        at, number = at + len(entry), number + 1


def _settings(main: bytearray, run_pages: bytes) -> Iterator[tuple[int, int]]:
    """For each setting of each run, where the run's text starts and where the setting is."""
    count = (len(run_pages) - 4) // 8
    for (number,) in struct.iter_unpack("<I", run_pages[4 * (count + 1) :]):
        page = number * _PAGE_BYTES
        runs = main[page + _PAGE_BYTES - 1]
        for run in range(runs):
            (text_start,) = struct.unpack_from("<I", main, page + 4 * run)
            start = page + 2 * main[page + 4 * (runs + 1) + run]
            if start == page:  # the run has no settings
                continue
            at = start + 1
            end = start + main[start]
            while at < end:
                yield text_start, at
                size = _VALUE_SIZES[main[at + 1] >> 5] or main[at + 2] + 1
                at += 2 + size
