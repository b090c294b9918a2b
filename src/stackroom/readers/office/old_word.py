"""Looks in a DOC file for what anydoc would misread or leave out.

Deleted and hidden text is made struck text, which a read marks. Text boxes, comments, headers and
footers are read here. The rest is marked as not read. The offsets are from Microsoft's [MS-DOC].
"""

import io
import re
import struct
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import olefile

from stackroom.readers.inline import collapse_spaces

# The numbers of a run's settings.
_DELETED, _HIDDEN, _STRUCK = 0x0800, 0x083C, 0x0837
_INSERTED, _PICTURE = 0x0801, 0x6A03
_SYMBOL, _FONT, _SCRIPT, _HEIGHT = 0x6A09, 0x4A4F, 0x2A48, 0x4845
# A setting's top three bits give the size of its value; 0 is for one that states its own.
_VALUE_SIZES = (1, 1, 2, 4, 2, 2, 0, 3)
_PAGE_BYTES = 512
_FLAGS, _IS_ENCRYPTED, _HAS_SECOND_TABLE = 0x0A, 0x0100, 0x0200
_STORY_LENGTHS, _RUN_PAGES, _FONT_TABLE, _PIECES = 0x4C, 0xFA, 0x112, 0x1A2
# In their order. Those with no label are the body and the notes, which anydoc reads.
_STORIES = ("", "", "Header or footer", "", "Comment", "", "Text box", "Text box")
_HAS_SINGLE_BYTES = 1 << 30
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*")
_CONTROL = re.compile("[\0-\x1f]")
_PPT_COMMENT = b"\x0f\0\xe0\x2e"  # the start of such a record
_FONT_NAME = 40  # where it starts in a font's entry
_SYMBOL_FONTS = ("Symbol", "Wingdings", "Webdings")
_FORM_FIELDS = ("FORMCHECKBOX", "FORMDROPDOWN")

_OF_SYMBOLS = "signs in a symbol font, so that μ may be missing or read as m"
_OF_EXPONENTS = "the raising of numbers, so that 10^6 may read as 106"
_OF_FORMS = "the ticks and choices of a form"
_OF_CHANGES = "which text is only a tracked insertion, and not yet accepted"
_OF_OBJECTS = "pictures or embedded objects"
_OF_COMMENTS = "comments"


class Seen(NamedTuple):
    data: bytes  # the file, with deleted and hidden text struck
    unread: Sequence[str] = ()
    further_lines: Sequence[str] = ()


def as_seen(data: bytes) -> Seen:
    """Of a PPT, only the pictures and objects are noticed."""
    file = io.BytesIO(data)
    with olefile.OleFileIO(file, write_mode=True) as streams:
        has_pictures = streams.exists("Pictures") and streams.get_size("Pictures")
        has_objects = any(path[0] == "ObjectPool" for path in streams.listdir())
        unread = {_OF_OBJECTS} if has_pictures or has_objects else set()
        if not streams.exists("WordDocument"):
            return Seen(data, sorted(unread | ({_OF_COMMENTS} if _PPT_COMMENT in data else set())))
        main = bytearray(streams.openstream("WordDocument").read())
        (flags,) = struct.unpack_from("<H", main, _FLAGS)
        table_name = "1Table" if flags & _HAS_SECOND_TABLE else "0Table"
        if flags & _IS_ENCRYPTED or not streams.exists(table_name):
            return Seen(data)
        table = streams.openstream(table_name).read()
        unread |= _mend(main, table)
        streams.write_stream("WordDocument", bytes(main))
        return Seen(file.getvalue(), sorted(unread), list(_further_stories(main, table)))


def _further_stories(main: bytearray, table: bytes) -> Iterator[str]:
    """All text is stored in one run: the body, and then each other kind of story in turn."""
    text = b"".join(_text_pieces(main, _part(main, table, _PIECES)))
    ends = accumulate(struct.unpack_from(f"<{len(_STORIES)}I", main, _STORY_LENGTHS), initial=0)
    for label, (start, end) in zip(_STORIES, pairwise(ends), strict=True):
        story = text[2 * start : 2 * end].decode("utf-16-le", "replace") if label else ""
        for paragraph in dict.fromkeys(_FIELD_CODE.sub("", story).split("\r")):
            words = collapse_spaces(_CONTROL.sub(" ", paragraph))
            if words:
                yield f"[{label}: {words}]"


def _text_pieces(main: bytearray, pieces: bytes) -> Iterator[bytes]:
    """In UTF-16. The list of pieces may follow lists of settings, each of which starts with a 1."""
    while pieces[:1] == b"\1":
        pieces = pieces[3 + int.from_bytes(pieces[1:3], "little") :]
    count = (len(pieces) - 9) // 12
    starts = struct.unpack_from(f"<{count + 1}I", pieces, 5)
    for number, (start, end) in enumerate(pairwise(starts)):
        (offset,) = struct.unpack_from("<I", pieces, 5 + 4 * (count + 1) + 8 * number + 2)
        if offset & _HAS_SINGLE_BYTES:
            offset = (offset - _HAS_SINGLE_BYTES) // 2
            yield (
                main[offset : offset + end - start].decode("cp1252", "replace").encode("utf-16-le")
            )
        else:
            yield bytes(main[offset : offset + 2 * (end - start)])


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
        elif setting == _INSERTED and value:
            unread.add(_OF_CHANGES)
        elif setting == _PICTURE and main[text_start : text_start + 1] == b"\1":
            unread.add(_OF_OBJECTS)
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
