"""Reads the old formats of Word and PowerPoint, and RTF, with anydoc.

Only its `to_document` is called. Its functions for Markdown have an option that uses a server.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress

import anydoc

from stackroom.document import Document
from stackroom.errors import UnreadableError
from stackroom.readers.builder import DocumentBuilder
from stackroom.readers.inline import collapse_spaces, join_struck, not_read, struck_out, tick
from stackroom.readers.inner import add_picture
from stackroom.readers.limits import Limits
from stackroom.readers.office import old_word, rtf
from stackroom.readers.office.numbering import numeral
from stackroom.readers.office.package import COMPOUND_FILE_SIGNATURE, NEEDS_PASSWORD
from stackroom.readers.symbol_fonts import symbol

_PRIVATE = re.compile("[\uf000-\uf0ff]")
_NUMERALS = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def read_old_office(data: bytes, limits: Limits) -> Document:
    seen = old_word.Seen(data)
    if data.startswith(b"{\\rtf"):
        seen = old_word.Seen(rtf.as_seen(data))
    elif data.startswith(COMPOUND_FILE_SIGNATURE):
        with suppress(OSError, ValueError, IndexError, struct.error):  # anydoc may still manage it
            seen = old_word.as_seen(data)
    parsed = parse(seen.data)
    builder = DocumentBuilder(limits)
    builder.add_paragraph("\n".join(map(not_read, seen.unread)))
    Blocks(parsed).add(builder, parsed.blocks)
    builder.add_paragraph("\n".join(seen.further_lines))
    for asset in parsed.assets:
        add_picture(builder, asset.data)
    return builder.build()


def parse(data: bytes) -> anydoc.Document:
    try:
        return anydoc.to_document(data)
    except anydoc.EncryptedError:
        raise UnreadableError(NEEDS_PASSWORD) from None


class Blocks:
    """Turns anydoc's blocks into text, with each note where it is cited."""

    def __init__(self, document: anydoc.Document) -> None:
        self._notes = {note.id: note for note in document.notes}

    def add(self, builder: DocumentBuilder, blocks: Sequence[anydoc.Block]) -> None:
        for block in blocks:
            if block.kind == "heading":
                builder.add_heading(block.level or 1, self._text(block))
            elif block.table and block.table.kind == "data":
                builder.add_table(self.rows(block.table))
            else:
                builder.add_paragraph(self._text(block))

    def rows(self, table: anydoc.Table) -> list[list[str]]:
        """A merged cell's text stands in its first column, on every row that it spans."""
        rows: list[list[str]] = []
        for slots in table.grid:
            row = []
            for column, slot in enumerate(slots):
                if slot.cell:
                    row.append(self.texts(slot.cell.blocks))
                else:
                    row.append(
                        rows[slot.origin_row or 0][column] if slot.origin_col == column else ""
                    )
            rows.append(row)
        return rows

    def texts(self, blocks: Sequence[anydoc.Block]) -> str:
        return "\n".join(filter(None, map(self._text, blocks)))

    def _text(self, block: anydoc.Block) -> str:
        if block.list:
            return "\n".join(self._items(block.list))
        if block.table:
            return "\n".join(" ".join(row) for row in self.rows(block.table))
        if block.blocks:
            return self.texts(block.blocks)
        return block.text or join_struck(self._inline(block.content or ()))

    def _items(self, items: anydoc.List) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            label = f"{numeral(number, _NUMERALS.get(items.marker, '1'))}."
            if items.marker == "bullet":
                label = "-"
            yield f"{item.marker_label or label} {self.texts(item.blocks)}"

    def _inline(self, content: Sequence[anydoc.Inline]) -> str:
        return "".join(map(self._piece, content))

    def _piece(self, piece: anydoc.Inline) -> str:
        match piece.kind:
            case "link":
                return self._inline(piece.content or ())
            case "line_break":
                return "\n"
            case "checkbox":
                return tick(bool(piece.checked))
            case "image" if piece.alt:
                return f" [Picture: {collapse_spaces(piece.alt)}] "
            case "note_ref" if piece.note_id in self._notes:
                note = self._notes.pop(piece.note_id)  # or one that cites itself would never end
                return f" [{note.kind.title()}: {collapse_spaces(self.texts(note.blocks))}]"
        # The font of a private character is not known here.
        text = _PRIVATE.sub(lambda found: symbol(ord(found[0]), ""), piece.text or "")
        return struck_out(text) if piece.style and piece.style.strike else text
