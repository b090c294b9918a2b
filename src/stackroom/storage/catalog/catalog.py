"""Reads the catalog: the record of what is indexed, and of what was skipped."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from stackroom.document import Place
from stackroom.readers.segments import Extent
from stackroom.sources.skips import SkipKind
from stackroom.storage.catalog import signatures
from stackroom.storage.catalog.passage_texts import group_of, unpacked
from stackroom.storage.catalog.records import (
    DocumentRecord,
    FileRecord,
    PassageRecord,
    SegmentRecord,
    first_passage_of,
)
from stackroom.storage.database import Database

_DOCUMENT_COLUMNS = """documents.id, documents.source, title, aliases, tags, documents.passages,
    skip, reason, file,
    coalesce(documents.stamp, files.stamp), coalesce(documents.modified, files.modified),
    coalesce(documents.digest, files.digest), coalesce(documents.text_key, files.text_key),
    dated, scanned_pages, documents.is_recognised, attached, byte_offset, byte_size"""
_WITH_FILES = "documents JOIN files ON files.source = documents.file"
_DOCUMENTS = f"SELECT {_DOCUMENT_COLUMNS} FROM {_WITH_FILES}"
DOCUMENT_BY_ID = f"{_DOCUMENTS} WHERE documents.id = ?"
_PASSAGES = """SELECT id, first_line, last_line, first_column, page, page_kind, label,
    key, layout, is_recognised FROM passages"""
_TEXTS = "SELECT id, packed FROM passage_texts"
TEXT_RANGE = f"{_TEXTS} WHERE id >= ? AND id < ?"
PASSAGE_RANGE = f"{_PASSAGES} WHERE id >= ? AND id < ? LIMIT ?"
FILE_BY_SOURCE = f"SELECT {', '.join(FileRecord._fields)} FROM files WHERE source = ?"
_NO_LIMIT = -1


class Totals(NamedTuple):
    version: int  # rises with every change, so that what was worked out from the catalog can expire
    documents: int  # that are searchable
    passages: int
    reopened: int  # how many times a folder has stopped being unavailable
    skips_version: int  # as `version`, but only for what is skipped


def at_or_below(source: str) -> tuple[str, tuple[str, ...]]:
    """An SQL condition with its values: this source, and all in a folder of that name.

    The empty source stands for everything.
    """
    if not source:
        return "1", ()
    # "0" is the character after "/".
    return "(source = ? OR (source >= ? AND source < ?))", (source, f"{source}/", f"{source}0")


def passages_from(
    rows: Sequence[Any], texts: Mapping[int, tuple[str, str]]
) -> dict[int, PassageRecord]:
    """One that has been removed since its row was read has no text, and is left out."""
    return {
        row[0]: PassageRecord(Place(*row[1:7]), *texts[row[0]], *row[7:])
        for row in rows
        if row[0] in texts
    }


def _document_from(row: Sequence[Any]) -> DocumentRecord:
    document = DocumentRecord(*row)
    return document if document.skip is None else document._replace(skip=SkipKind(document.skip))


class Catalog:
    def __init__(self, database: Database) -> None:
        self.database = database

    def totals(self) -> Totals:
        return Totals(*self.database.rows("SELECT * FROM totals")[0])

    def file(self, source: str) -> FileRecord | None:
        rows = self.database.rows(FILE_BY_SOURCE, source)
        return FileRecord(*rows[0]) if rows else None

    def stamps(self, below: str) -> dict[str, str | None]:
        """The stamp of each file at or below a source."""
        condition, values = at_or_below(below)
        rows = self.database.rows(f"SELECT source, stamp FROM files WHERE {condition}", *values)
        return dict(rows)

    def document(self, source: str) -> DocumentRecord | None:
        found = self._documents("documents.source = ?", source)
        return found[0] if found else None

    def searchable(self) -> list[DocumentRecord]:
        rows = self.database.rows(f"{_DOCUMENTS} WHERE skip IS NULL")
        return list(map(DocumentRecord._make, rows))

    def searchable_among(self, ids: Sequence[int]) -> list[DocumentRecord]:
        sql = f"{_DOCUMENTS} WHERE documents.id IN ({{}}) AND skip IS NULL"
        return list(map(DocumentRecord._make, self.database.rows_in(sql, ids)))

    def journal_end(self) -> int:
        """The number of the latest change to a document."""
        return int(self.database.value("SELECT coalesce(max(number), 0) FROM journal"))

    def changed_since(self, number: int) -> list[int] | None:
        """The documents added, changed or removed; None if the journal does not go back so far."""
        sql = "SELECT number, document FROM journal WHERE number >= ? ORDER BY number"
        rows = self.database.rows(sql, number)
        if not rows or rows[0][0] != number:
            return None
        return list({document for _, document in rows[1:]})

    def skipped(self, *kinds: SkipKind) -> list[DocumentRecord]:
        """What was skipped for these kinds of reason or, without any, for whatever reason."""
        numbers = ", ".join(str(kind.value) for kind in kinds or SkipKind)
        return sorted(self._documents(f"skip IN ({numbers})"), key=lambda found: found.source)

    def with_digest(self, digest: bytes) -> list[DocumentRecord]:
        files = self._documents("files.digest = ? AND skip IS NULL", digest)
        return files + self._documents("documents.digest = ? AND skip IS NULL", digest)

    def last_message(self, mailbox: str) -> DocumentRecord | None:
        found = self._documents("file = ? ORDER BY byte_offset DESC LIMIT 1", mailbox)
        return found[0] if found else None

    def members_from(self, container: str, offset: int) -> list[str]:
        """The sources of all its documents or, past the offset 0, of a mailbox's later ones."""
        sql = "SELECT source FROM documents WHERE file = ?"
        if offset:
            sql += f" AND byte_offset >= {offset:d}"
        return [source for (source,) in self.database.rows(sql, container)]

    def next_for_ocr(self) -> DocumentRecord | None:
        """One that waits for OCR. Pictures, of which there may be very many, come last."""
        for skip in (SkipKind.UNREADABLE, None, SkipKind.UNSUPPORTED):
            found = self._documents("scanned_pages > 0 AND skip IS ? LIMIT 1", skip)
            if found:
                return found[0]
        return None

    def with_gaps(self) -> set[int]:
        return {id for (id,) in self.database.rows("SELECT id FROM documents WHERE has_gaps")}

    def scanned_pages(self) -> dict[str, int]:
        """How many wait for OCR, by source."""
        sql = "SELECT source, scanned_pages FROM documents WHERE scanned_pages > 0"
        return dict(self.database.rows(sql))

    def _documents(self, condition: str, *values: object) -> list[DocumentRecord]:
        rows = self.database.rows(f"{_DOCUMENTS} WHERE {condition}", *values)
        return [_document_from(row) for row in rows]

    def documents_by_segment(self, segments: Sequence[int]) -> dict[int, DocumentRecord]:
        """The document of each of these segments. One that has been removed is left out."""
        sql = f"""SELECT segments.id, {_DOCUMENT_COLUMNS} FROM {_WITH_FILES}
            JOIN segments ON segments.document = documents.id WHERE segments.id IN ({{}})"""
        return {row[0]: _document_from(row[1:]) for row in self.database.rows_in(sql, segments)}

    def segments_dated(self, dates: Sequence[str]) -> set[int]:
        """Of the documents whose own date starts as one of these does. `_` is any character."""
        sql = """SELECT segments.id FROM documents JOIN segments ON document = documents.id
            WHERE dated != '' AND dated LIKE ?"""
        return {id for date in dates for (id,) in self.database.rows(sql, f"{date}%")}

    def details(self, table: Literal["properties", "links", "days"]) -> dict[int, str]:
        """The lines of each document that has any."""
        sql = f"SELECT document, group_concat(lines, '') FROM {table} GROUP BY document"
        return dict(self.database.rows(sql))

    def sizes(self) -> dict[int, int | None]:
        """In bytes, by document. That of an archive's member is not known."""
        sql = f"""SELECT documents.id, CASE documents.source WHEN file THEN size ELSE byte_size END
            FROM {_WITH_FILES}"""
        return dict(self.database.rows(sql))

    def links_ending_in(self, name: str) -> list[tuple[int, str]]:
        """The documents with such a link, each with a line for all of its links."""
        return self.database.rows(
            "SELECT document, lines FROM links WHERE instr(lines, ?)", f"{name}\n"
        )

    def documents_that_may_hold(self, text: str) -> set[int]:
        """One that is read in segments has no signature, and may hold anything."""
        condition, values = signatures.may_hold("bits", text)
        sql = f"SELECT document FROM signatures WHERE bits IS NULL OR ({condition})"
        return {document for (document,) in self.database.rows(sql, *values)}

    def segment_ids(self, documents: Sequence[int]) -> list[int]:
        sql = "SELECT id FROM segments WHERE document IN ({}) ORDER BY document, number"
        return [segment for (segment,) in self.database.rows_in(sql, documents)]

    def leading_segments(self, segments: Sequence[int]) -> dict[int, int]:
        """For each, the one that stands for its whole: an attachment's own, or else the first."""
        sql = """SELECT own.id, CASE own.attachments WHEN '' THEN first.id ELSE own.id END
            FROM segments AS own JOIN segments AS first USING (document)
            WHERE first.number = 0 AND own.id IN ({})"""
        return dict(self.database.rows_in(sql, segments))

    def segments_after(self, segment: int) -> list[tuple[int, str, str, str]]:
        """In order, each id with its document's source and tags, and the attachments it is of."""
        sql = """SELECT segments.id, source, tags, attachments
            FROM segments CROSS JOIN documents ON documents.id = document
            WHERE segments.id > ? ORDER BY segments.id"""
        return self.database.rows(sql, segment)

    def count_passages_of(self, segments: Sequence[int]) -> list[tuple[int, int]]:
        """For each of these segments that still exists, its document and its number of passages."""
        sql = "SELECT document, passages FROM segments WHERE id IN ({})"
        return self.database.rows_in(sql, segments)

    def segments(self, document: int) -> list[SegmentRecord]:
        return self._segments("document = ? ORDER BY number", document)

    def segment(self, segment: int) -> SegmentRecord | None:
        found = self._segments("id = ?", segment)
        return found[0] if found else None

    def _segments(self, condition: str, value: int) -> list[SegmentRecord]:
        rows = self.database.rows(
            f"SELECT id, number, extent FROM segments WHERE {condition}", value
        )
        try:
            return [
                SegmentRecord(id, number, extent and Extent.from_json(extent))
                for id, number, extent in rows
            ]
        except (ValueError, TypeError) as error:
            raise self.database.discard(error) from error

    def passages(self, ids: Sequence[int]) -> dict[int, PassageRecord]:
        rows = self.database.rows_in(f"{_PASSAGES} WHERE id IN ({{}})", ids)
        groups = self.database.rows_in(
            f"{_TEXTS} WHERE id IN ({{}})", list(set(map(group_of, ids)))
        )
        return passages_from(rows, self._unpacked(groups))

    def _unpacked(self, groups: Sequence[tuple[int, bytes]]) -> dict[int, tuple[str, str]]:
        try:
            return unpacked(groups)
        except (ValueError, TypeError) as error:
            raise self.database.discard(error) from error

    def sections_of(self, ids: Sequence[int]) -> dict[int, object]:
        """For each passage, a number for its page or, in a document without pages, its trail."""
        sql = "SELECT id, section FROM passages WHERE id IN ({})"
        return dict(self.database.rows_in(sql, ids))

    def passages_holding(self, text: str) -> list[int]:
        """It reads every passage, so it is for what the keywords cannot find."""
        holding: list[int] = []
        last = -1
        while groups := self.database.rows(f"{_TEXTS} WHERE id > ? ORDER BY id LIMIT 200", last):
            holding += (id for id, (_, own) in self._unpacked(groups).items() if text in own)
            last = groups[-1][0]
        return holding

    def passages_of(
        self, segment: int, start: int = 0, limit: int = _NO_LIMIT
    ) -> dict[int, PassageRecord]:
        first = first_passage_of(segment) + start
        end = first_passage_of(segment + 1)
        rows = self.database.rows(PASSAGE_RANGE, first, end, limit)
        groups = self.database.rows(TEXT_RANGE, group_of(first), first + len(rows)) if rows else []
        return passages_from(rows, self._unpacked(groups))

    def fact(self, name: str) -> Any:
        """A small value that the index remembers, or None."""
        stored = self.database.value("SELECT value FROM facts WHERE name = ?", name)
        return None if stored is None else json.loads(stored)

    def set_fact(self, name: str, value: object) -> None:
        if self.fact(name) != value:
            with self.database.writing() as connection:
                row = name, json.dumps(value)
                connection.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", row)
