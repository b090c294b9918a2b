"""The corrections as one library sees them: on its visible files, under their present names."""

import datetime
import os
from contextlib import suppress
from typing import NamedTuple

from stackroom.corrections.ledger import Correction, Ledger, gist
from stackroom.corrections.spots import Spot
from stackroom.errors import StorageError
from stackroom.sources.folders import Folders
from stackroom.sources.gate.gate import Gate
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index


class Rule(NamedTuple):
    """A correction whose file is in this library's folders."""

    correction: Correction
    source: str
    document: DocumentRecord | None = None  # None if it is gone, or no longer searchable
    first_segment: int | None = None  # by which a filter is tested

    @property
    def question(self) -> str:
        return self.correction.question


class _Resolved(NamedTuple):
    version: object  # of the index and the ledger that the rules were made from
    rules: list[Rule]  # oldest first, hidden ones included


class Corrections:
    def __init__(self, folders: Folders, gate: Gate) -> None:
        self._ledger = Ledger()
        self._folders = folders
        self._gate = gate
        self._resolved = _Resolved(None, [])

    def current(self, index: Index) -> list[Rule]:
        """The rules on visible files, newest first."""
        view = self._gate.view()
        return [rule for rule in reversed(self._all_rules(index)) if view.knows_of(rule.source)]

    def add(self, index: Index, question: str, document: DocumentRecord, spot: Spot | None) -> None:
        """It takes the place of an earlier answer to the same question."""
        blank = Correction(question, path="", added=str(datetime.date.today()), spot=spot)
        new = self._pointing_at(index, blank, document)
        replaced = self._corrections_of(index, question)

        def is_replaced(old: Correction) -> bool:
            return old in replaced or (old.question, old.path) == (new.question, new.path)

        self._ledger.change(lambda stored: [*(old for old in stored if not is_replaced(old)), new])

    def remove(self, index: Index, question: str) -> bool:
        """Says whether there was one."""
        unwanted = self._corrections_of(index, question)
        if unwanted:
            self._ledger.change(lambda stored: [old for old in stored if old not in unwanted])
        return bool(unwanted)

    def follow_files(self, index: Index) -> None:
        """Writes down each file's name and content, to follow it through its next change."""
        with suppress(StorageError):  # searches report it
            updated = {
                rule.correction: self._pointing_at(index, rule.correction, rule.document)
                for rule in self._all_rules(index)
                # One that was made on other folders may be on a disk that is only unplugged.
                if rule.document and self._folders.source(rule.correction.path) is not None
            }
            if any(old != new for old, new in updated.items()):
                self._ledger.change(lambda stored: [updated.get(old, old) for old in stored])

    def _pointing_at(self, index: Index, old: Correction, document: DocumentRecord) -> Correction:
        path = self._folders.path(document.source)
        if not document.digest:  # a large file has none until it has been read to its end
            return old._replace(path=path)
        twins = index.catalog.with_digest(document.digest)
        copies = sorted(self._folders.path(twin.source) for twin in twins if twin.id != document.id)
        return old._replace(path=path, digest=document.digest.hex(), copies=tuple(copies))

    def _corrections_of(self, index: Index, question: str) -> set[Correction]:
        wanted = gist(question)
        return {rule.correction for rule in self.current(index) if gist(rule.question) == wanted}

    def _all_rules(self, index: Index) -> list[Rule]:
        corrections = self._ledger.read()
        if not corrections:
            return []
        resolved = self._resolved
        version = index.version(), corrections
        if version != resolved.version:
            rules = (self._rule(index, correction) for correction in corrections)
            resolved = self._resolved = _Resolved(version, [rule for rule in rules if rule])
        return resolved.rules

    def _rule(self, index: Index, correction: Correction) -> Rule | None:
        source = self._folders.source(correction.path)
        document = index.catalog.document(source) if source else None
        if not document and not os.path.lexists(correction.path):
            document = self._renamed(index, correction)
        segments = index.catalog.segment_ids([document.id]) if document else []
        if document and segments:
            return Rule(correction, document.source, document, segments[0])
        return Rule(correction, source) if source else None

    def _renamed(self, index: Index, lost: Correction) -> DocumentRecord | None:
        try:
            digest = bytes.fromhex(lost.digest)
        except ValueError:
            return None
        twins = index.catalog.with_digest(digest) if digest else []
        new = [twin for twin in twins if self._folders.path(twin.source) not in lost.copies]
        old_names = lost.path.split("/")[::-1]

        def names_kept(twin: DocumentRecord) -> list[bool]:
            pairs = zip(twin.source.split("/")[::-1], old_names, strict=False)
            return [name == old_name for name, old_name in pairs]

        # When a whole folder moves, the copies move too; the file kept most of its path.
        return max(new, key=names_kept, default=None)
