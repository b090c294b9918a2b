"""Finds a document by the name that a request gives, and gets its text as it is on the disk now."""

import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from stackroom.containers.lookup import MemberFinder
from stackroom.document import Document, Scan
from stackroom.documents.selection import Selector
from stackroom.documents.spellings import anchored, other_spellings
from stackroom.documents.suggestions import nearest_sources
from stackroom.errors import NotIndexedError, RequestError, UnreadableError
from stackroom.printable import counted, one_line, some_of
from stackroom.readers.ocr import scans
from stackroom.readers.parser import Parsed, Parser, Refusal
from stackroom.readers.screening import (
    attachment_source,
    fit_to_store,
    refuse_key_file,
    without_hidden_attachments,
)
from stackroom.readers.segments import read_texts
from stackroom.sources.contents import Content, digest_of, open_source, read_content, stamp
from stackroom.sources.folders import Folders
from stackroom.sources.gate.gate import Gate
from stackroom.sources.skips import WITHOUT_TEXT
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index
from stackroom.storage.parsed import ParsedTexts
from stackroom.system import audit_log

_NAMED = 8
_HOW_TO_FIND_ONE = "Search first, and pass a source as printed; or read / to see what there is"


@dataclass
class Documents:
    folders: Folders
    gate: Gate
    parser: Parser
    texts: ParsedTexts
    selector: Selector

    def look_up(self, index: Index, given: str) -> DocumentRecord | None:
        """The catalog's entry for a name as a person or a model gives it, hidden or not."""
        source = self.folders.as_source(given)
        spellings = source, *(unicodedata.normalize(form, source) for form in ("NFC", "NFD"))
        found = [document for document in map(index.catalog.document, spellings) if document]
        visible = [document for document in found if self.gate.view().knows_of(document.source)]
        return next(iter(visible or found), None)

    def find(self, index: Index, given: str, needs_text: bool = True) -> DocumentRecord:
        """The searchable document of this source, or the only one of this name.

        A hidden one is treated as a missing one. Unless it `needs_text`, a scan or a picture will
        do that has given none.
        """
        view = self.gate.view()
        document = self.look_up(index, given)
        if not document or not view.knows_of(document.source):
            document = self._by_name(index, given, hidden=document)
        skip = view.skip_for(document.source)
        is_a_picture = document.scanned_pages or document.reason == WITHOUT_TEXT.reason
        if skip or (document.skip and (needs_text or not is_a_picture)):
            advice = self.selector.ocr_advice if document.scanned_pages else None
            reasons = [skip.reason] if skip else [document.reason, advice]
            reasons += ["To look at it, pass image"] if is_a_picture and not skip else []
            reason = ". ".join(filter(None, reasons)).rstrip(".")
            raise NotIndexedError(f"{document.source} is not in the index: {reason}")
        return document

    def sources_called(self, index: Index, given: str) -> list[str]:
        """The visible ones that have this name, path or title, however it is typed."""
        links = self.selector.links(index)
        for name in dict.fromkeys(
            [self.folders.as_source(given), *other_spellings(given, self.folders)]
        ):
            fitting = links.sources_named(name) or links.inventory.sources_titled(name)
            if fitting:
                return fitting
        return []

    def name_and_anchor(self, index: Index, given: str) -> tuple[str, str]:
        """Parts `Kiln#Cooling`, unless a file has that whole name."""
        readings = list(anchored(given))
        is_a_link = given.strip().endswith("]]")
        if readings and (is_a_link or not self.sources_called(index, given)):
            known = (each for each in readings if self.sources_called(index, each[0]))
            return next(known, (given, ""))
        return given, ""

    def _by_name(self, index: Index, given: str, hidden: DocumentRecord | None) -> DocumentRecord:
        name = self.folders.as_source(given)
        inventory = self.selector.inventory(index)
        fitting = self.sources_called(index, given)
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
        raise NotIndexedError(f"{missing}. {(self.gate.view().fault or advice).rstrip('.')}")

    @contextmanager
    def open(self, document: DocumentRecord) -> Iterator[tuple[BinaryIO, os.stat_result]]:
        """Opens its file, to read text from. Raises `OSError` or `UnreadableError`."""
        with open_source(self.folders, document.file) as (stream, status):
            if self.is_streamed(document, status.st_size) and stamp(status) != document.stamp:
                opening = next(read_texts(stream, document.source, status.st_size), "")
                refuse_key_file(document.source, opening, self.gate)
                stream.seek(0)
            yield stream, status

    def current(
        self, document: DocumentRecord, stream: BinaryIO, status: os.stat_result
    ) -> Document:
        """What its open file says now. Raises `OSError` or `UnreadableError`."""
        is_unchanged = stamp(status) == document.stamp
        cached = self._cached(document.source, document.digest) if is_unchanged else None
        if cached:
            return self._as_shown(document.source, cached)
        return self.parse(document.source, self.content(document, stream, status))

    def has_hidden_attachment(self, document: DocumentRecord) -> bool:
        names = document.attached.splitlines()
        attachments = (attachment_source(document.source, name) for name in names)
        return not all(map(self.gate.view().shows, attachments))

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

    def _cached(self, source: str, digest: bytes) -> Document | None:
        known = self.texts.get(self.texts.key(source, digest))
        return known if isinstance(known, Document) else None

    def parse(self, source: str, content: Content, seconds: float | None = None) -> Document:
        """Raises `UnreadableError`. `seconds` shortens the time limit."""
        if not content.data:
            raise UnreadableError("empty")
        parsed = self._cached(source, content.digest) or self.parser.parse(
            source, content.data, seconds
        )
        if isinstance(parsed, Refusal):
            raise UnreadableError(parsed.reason)
        return self._as_shown(source, parsed)

    def with_recognised(self, source: str, data: bytes, document: Document, scan: Scan) -> Parsed:
        """Runs OCR on one of its scans. A file that is left with nothing else is refused."""
        found = self.parser.recognise(source, data, scan)
        if not isinstance(found, Refusal):
            return fit_to_store(scans.with_recognised(document, scan, found))
        document = scans.with_failure(document, scan, found.reason)
        return document if document.scans or document.searchable.strip() else found

    def _as_shown(self, source: str, parsed: Document) -> Document:
        parsed = without_hidden_attachments(source, parsed, self.gate.view().skip_for)
        refuse_key_file(source, parsed.text, self.gate)
        return parsed
