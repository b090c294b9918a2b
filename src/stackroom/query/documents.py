"""Finds a document by the name that a request gives, and gets its text as it is on the disk now."""

import os
import unicodedata
from dataclasses import dataclass
from typing import BinaryIO

from stackroom import audit_log
from stackroom.containers.lookup import MemberFinder
from stackroom.document import Document
from stackroom.errors import NotIndexedError, RequestError, UnreadableError
from stackroom.printable import counted, one_line, some_of
from stackroom.query.selection import Selector
from stackroom.query.suggestions import nearest_sources
from stackroom.readers.parser import Parser, Refusal
from stackroom.sources.contents import Content, digest_of, read_content
from stackroom.sources.folders import Folders
from stackroom.sources.stamps import stamp
from stackroom.sources.visibility import Visibility
from stackroom.storage.index import Index
from stackroom.storage.parsed import ParsedTexts
from stackroom.storage.records import DocumentRecord

_NAMED = 8
_HOW_TO_FIND_ONE = "Search first, and pass a source as printed; or read / to see what there is"


@dataclass
class Documents:
    folders: Folders
    visibility: Visibility
    parser: Parser
    texts: ParsedTexts
    selector: Selector

    def look_up(self, index: Index, given: str) -> DocumentRecord | None:
        """The catalog's entry for a name as a person or a model gives it, hidden or not."""
        source = self.folders.as_source(given)
        spellings = source, *(unicodedata.normalize(form, source) for form in ("NFC", "NFD"))
        found = [document for document in map(index.catalog.document, spellings) if document]
        visible = [document for document in found if self.visibility.shows(document.source)]
        return next(iter(visible or found), None)

    def find(self, index: Index, given: str) -> DocumentRecord:
        """The searchable document of this source, or the only one of this name.

        A hidden one is treated as a missing one.
        """
        document = self.look_up(index, given)
        if not document or not self.visibility.shows(document.source):
            document = self._by_name(index, given, hidden=document)
        if document.skip:
            advice = self.selector.ocr_advice if document.scanned_pages else None
            reason = ". ".join(filter(None, [document.reason, advice])).rstrip(".")
            raise NotIndexedError(f"{document.source} is not in the index: {reason}")
        return document

    def _by_name(self, index: Index, given: str, hidden: DocumentRecord | None) -> DocumentRecord:
        name = self.folders.as_source(given)
        inventory = self.selector.inventory(index)
        fitting = self.selector.links(index).sources_named(name) or inventory.sources_titled(name)
        document = index.catalog.document(fitting[0]) if len(fitting) == 1 else None
        if document:
            return document
        if fitting:
            raise RequestError(
                f"{one_line(given)!r} fits {counted(len(fitting), 'file')}; "
                f"give one of {some_of(fitting, _NAMED)}"
            )

        cause = "hidden" if hidden else "not indexed"
        audit_log.record("refusal", cause=cause, source=hidden and hidden.source)
        missing = f"{one_line(given)!r} is not in the index"
        above = self.selector.skipped(index).holding(name)
        if above:
            raise NotIndexedError(f"{missing}, since {above.source} is not: {above.reason}")
        nearest = nearest_sources(inventory, name)
        advice = f"The nearest are {', '.join(nearest)}" if nearest else _HOW_TO_FIND_ONE
        raise NotIndexedError(f"{missing}. {(self.visibility.fault or advice).rstrip('.')}")

    def current(
        self, document: DocumentRecord, stream: BinaryIO, status: os.stat_result
    ) -> Document:
        """What its open file says now. Raises `OSError` or `UnreadableError`."""
        is_unchanged = stamp(status) == document.stamp
        cached = self.cached(document.source, document.digest) if is_unchanged else None
        return cached or self.parse(document.source, self.content(document, stream, status))

    def is_streamed(self, document: DocumentRecord, size: int) -> bool:
        """`size` is that of its file now."""
        return not document.is_member and self.parser.is_streamed(document.source, size)

    def content(
        self,
        document: DocumentRecord,
        stream: BinaryIO,
        status: os.stat_result,
        is_hurried: bool = False,
        finder: MemberFinder | None = None,
    ) -> Content:
        """Its bytes, from its open file. Raises `OSError` or `UnreadableError`."""
        limits = self.parser.limits
        if not document.is_member:
            return read_content(stream, status, limits.max_file_mb)
        finder = finder or MemberFinder(document.file, status.st_size, limits)
        data = finder.content(stream, document.source, document.byte_range, is_hurried)
        return Content(data, digest_of(data), None, document.modified)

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
