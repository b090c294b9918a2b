"""The corrections as one library sees them: those on its own visible files, under the names that they have now."""

import datetime
import os
from contextlib import suppress
from typing import NamedTuple

from stackroom.corrections.ledger import Correction, Ledger, gist
from stackroom.errors import StorageError
from stackroom.index.catalog import File
from stackroom.index.store import Store
from stackroom.sources.folders import Folders
from stackroom.sources.visibility import Visibility


class Rule(NamedTuple):
    question: str
    source: str
    file: File | None  # None if it is gone, or no longer searchable


class Corrections:
    def __init__(self, folders: Folders, visibility: Visibility) -> None:
        self._ledger, self._folders, self._visibility = Ledger(), folders, visibility
        self._resolved: tuple[object, list[tuple[Correction, File | None]], list[Rule]] = (
            None,
            [],
            [],
        )

    def current(self, store: Store) -> list[Rule]:
        """Newest first."""
        return self._resolve(store)[1]

    def add(self, store: Store, question: str, file: File) -> None:
        """It takes the place of an earlier answer to the same question."""
        new = self._pointing(
            store, Correction(question, "", added=str(datetime.date.today())), file
        )
        replaced = self._asking(store, question)
        self._ledger.change(
            lambda old: [*(c for c in old if c not in replaced and c[:2] != new[:2]), new]
        )

    def remove(self, store: Store, question: str) -> bool:
        if unwanted := self._asking(store, question):
            self._ledger.change(
                lambda old: [correction for correction in old if correction not in unwanted]
            )
        return bool(unwanted)

    def follow_files(self, store: Store) -> None:
        """Writes down each file's present name and content, so that it can be followed through the next change too."""
        with suppress(StorageError):  # searches report it
            now = {
                old: self._pointing(store, old, file)
                for old, file in self._resolve(store)[0]
                if file
                and self._folders.source(old.path)
                is not None  # else it may be on a disk that is unplugged
            }
            if any(old != new for old, new in now.items()):
                self._ledger.change(lambda all_old: [now.get(old, old) for old in all_old])

    def _pointing(self, store: Store, correction: Correction, file: File) -> Correction:
        copies = sorted(
            self._folders.path(f.source)
            for f in store.catalog.by_digest(file.digest)
            if f.id != file.id
        )
        return correction._replace(
            path=self._folders.path(file.source), digest=file.digest.hex(), copies=tuple(copies)
        )

    def _renamed(self, store: Store, lost: Correction) -> File | None:
        with suppress(ValueError):
            twins = store.catalog.by_digest(bytes.fromhex(lost.digest))
            new = [file for file in twins if self._folders.path(file.source) not in lost.copies]
            # When a whole folder moves, the copies move too; the file is the one that kept most of its path.
            old = lost.path.split("/")[::-1]
            return max(
                new,
                key=lambda file: list(map(str.__eq__, file.source.split("/")[::-1], old)),
                default=None,
            )
        return None

    def _asking(self, store: Store, question: str) -> set[Correction]:
        same = (
            pair for pair in self._resolve(store)[0] if gist(pair[0].question) == gist(question)
        )
        return {correction for correction, file in same if self._rule(correction, file)}

    def _resolve(self, store: Store) -> tuple[list[tuple[Correction, File | None]], list[Rule]]:
        if not (corrections := self._ledger.read()):
            return [], []
        known = self._resolved
        if (version := (store, store.catalog.totals().generation, corrections)) != known[0]:
            files = {c: store.catalog.file(self._folders.source(c.path) or "") for c in corrections}
            lost = [c for c, file in files.items() if not file and not os.path.lexists(c.path)]
            files |= {c: self._renamed(store, c) for c in lost}
            pairs = [(c, file if file and file.passages else None) for c, file in files.items()]
            known = self._resolved = (
                version,
                pairs,
                list(filter(None, (self._rule(*pair) for pair in reversed(pairs)))),
            )
        return known[1:]

    def _rule(self, correction: Correction, file: File | None) -> Rule | None:
        source = file.source if file else self._folders.source(correction.path)
        return (
            Rule(correction.question, source, file)
            if source and self._visibility.shows(source)
            else None
        )
