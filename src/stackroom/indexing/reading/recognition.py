"""Runs OCR on the documents that have scans or pictures, a few at a time.

The progress is in the document's cached text, so a copy, another index or a restart goes on from
there, and nothing is recognised twice.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

from stackroom.containers.lookup import MemberFinder
from stackroom.document import Document
from stackroom.documents.documents import Documents
from stackroom.errors import UnreadableError
from stackroom.indexing.commit import Commit, Committer
from stackroom.indexing.reading.preparing import Preparer
from stackroom.sources.contents import Content, open_source, stamp
from stackroom.sources.skips import KEY_FILE, Skip
from stackroom.storage.catalog import changes
from stackroom.storage.catalog.changes import MemberFacts, Text
from stackroom.storage.catalog.records import DocumentRecord, FileRecord, Tier
from stackroom.storage.index import Index

_STEP_SECONDS = 10


@dataclass
class Recogniser:
    documents: Documents
    preparer: Preparer
    committer: Committer
    pause: Callable[[], None]

    def __post_init__(self) -> None:
        # Of the file that was last opened, by its source and stamp.
        self._finder: dict[tuple[str, str], MemberFinder] = {}

    def step(self, index: Index, document: DocumentRecord) -> None:
        """Raises `PartError` if OCR does not work at all."""
        content = self._content_as_indexed(document)
        if content is None:
            with self.committer.committing(index) as commit:
                changes.mark_for_rereading(commit.connection, document)
            return
        key = self.preparer.texts.key(document.source, content.digest)
        parsed = (
            self.preparer.texts.get(key)
            or self.preparer.with_text_of_last_release(document.source, content.data, key)
            or self.preparer.parser.parse_with_pictures(document.source, content.data)
        )
        deadline = time.monotonic() + _STEP_SECONDS
        while isinstance(parsed, Document) and parsed.scans and time.monotonic() < deadline:
            self.pause()
            parsed = self.documents.with_recognised(
                document.source, content.data, parsed, parsed.scans[0]
            )
        result = self.preparer.cut(document.source, parsed)
        with self.committer.committing(index) as commit:
            if changes.is_still_stored(commit.connection, document):
                _store(commit, document, content, key, result)
                commit.to_cache = {} if result is KEY_FILE else {key: parsed}

    def _content_as_indexed(self, document: DocumentRecord) -> Content | None:
        """A picture has not been opened before, so it has a stamp but no digest."""
        try:
            with open_source(self.documents.folders, document.file) as (stream, status):
                version, limits = (document.file, stamp(status)), self.preparer.parser.limits
                if version not in self._finder:
                    self._finder = {version: MemberFinder(document.file, status.st_size, limits)}
                finder = self._finder[version]
                content = self.documents.content(document, stream, status, finder=finder)
        except (OSError, UnreadableError):
            return None
        is_unchanged = content.digest == document.digest or stamp(status) == document.stamp
        return content if is_unchanged else None


def _store(
    commit: Commit, document: DocumentRecord, content: Content, key: bytes, result: Text | Skip
) -> None:
    source, stamp, modified = document.source, document.stamp, document.modified
    commit.put(source, document.file, result, changes.Work(Tier.ORDINARY, modified))
    if document.is_member:
        facts = MemberFacts(stamp or "", modified, content.digest, key, document.byte_range)
        changes.set_member_facts(commit.connection, source, facts)
    else:
        file = FileRecord(source, stamp, modified, len(content.data), content.digest, key)
        changes.put_file(commit.connection, file)
