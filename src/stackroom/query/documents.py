"""Finds a document by the name that a request gives, and gets its text as it is on the disk now."""

import unicodedata
from dataclasses import dataclass

from stackroom import audit_log
from stackroom.document import Document
from stackroom.errors import NotIndexedError, UnreadableError
from stackroom.printable import one_line
from stackroom.readers.parser import Parser, Refusal
from stackroom.sources.contents import Content
from stackroom.sources.folders import Folders
from stackroom.sources.visibility import Visibility
from stackroom.storage.index import Index
from stackroom.storage.parsed import ParsedTexts
from stackroom.storage.records import DocumentRecord


@dataclass
class Documents:
    folders: Folders
    visibility: Visibility
    parser: Parser
    texts: ParsedTexts

    def look_up(self, index: Index, given: str) -> DocumentRecord | None:
        """The catalog's entry for a name as a person or a model gives it, hidden or not."""
        source = self.folders.as_source(given)
        spellings = source, *(unicodedata.normalize(form, source) for form in ("NFC", "NFD"))
        found = [document for document in map(index.catalog.document, spellings) if document]
        visible = [document for document in found if self.visibility.shows(document.source)]
        return next(iter(visible or found), None)

    def find(self, index: Index, given: str) -> DocumentRecord:
        """The searchable document of this name. A hidden one is treated as a missing one."""
        document = self.look_up(index, given)
        if not document or not self.visibility.shows(document.source):
            cause = "hidden" if document else "not indexed"
            audit_log.record("refusal", cause=cause, source=document and document.source)
            advice = self.visibility.fault or "Search first, and pass a source as printed"
            raise NotIndexedError(f"{one_line(given)!r} is not in the index. {advice.rstrip('.')}")
        if document.skip:
            raise NotIndexedError(f"{document.source} is not in the index: {document.reason}")
        return document

    def cached(self, source: str, digest: bytes) -> Document | None:
        known = self.texts.get(self.texts.key(source, digest))
        return known if isinstance(known, Document) else None

    def parse(self, source: str, content: Content, seconds: float | None = None) -> Document:
        """Raises `UnreadableError`. `seconds` shortens the time limit."""
        if not content.data:
            raise UnreadableError("empty")
        parsed = self.cached(source, content.digest) or self.parser.parse(
            source, content.data, seconds
        )
        if isinstance(parsed, Refusal):
            raise UnreadableError(parsed.reason)
        return parsed
