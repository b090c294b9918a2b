"""Whatever is read as it stands: notes, source code, and data or markup in plain text."""

from stackroom.document import Document
from stackroom.readers.decoding import decode


class TextReader:
    suffixes = ("", ".txt", ".text", ".log")

    def read(self, data: bytes) -> Document:
        return Document(decode(data))
