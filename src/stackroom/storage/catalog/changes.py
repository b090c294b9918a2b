"""Writes the catalog. Every function here runs inside a transaction that its caller has begun."""

import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from sqlite3 import Connection
from typing import NamedTuple

from stackroom.containers.members import ByteRange
from stackroom.document import Attachment, Page
from stackroom.readers.segments import Extent
from stackroom.sources.skips import Skip
from stackroom.storage.catalog import backlog, queue
from stackroom.storage.catalog.catalog import (
    DOCUMENT_BY_ID,
    FILE_BY_SOURCE,
    PASSAGE_RANGE,
    TEXT_RANGE,
    passages_from,
)
from stackroom.storage.catalog.details import Details
from stackroom.storage.catalog.passage_texts import packed_groups, section_of, unpacked
from stackroom.storage.catalog.records import (
    DocumentRecord,
    FileRecord,
    Names,
    PassageRecord,
    Tier,
    first_passage_of,
)
from stackroom.text.dates import own_date

_PASSAGES_IN_A_SEGMENT = 1024


class Text(NamedTuple):
    """All that is stored of a document that was read whole."""

    names: Names
    passages: list[PassageRecord]
    details: Details
    signature: bytes
    scanned_pages: int
    is_recognised: bool
    has_gaps: bool  # other than its scans
    attachments: Sequence[Attachment]
    pages: Sequence[Page]


class Work(NamedTuple):
    """How a document's passages are queued for keywords and vectors."""

    tier: Tier
    modified: float
    is_forced: bool = False


class MemberFacts(NamedTuple):
    stamp: str  # of its container, when the member was last seen there
    modified: float
    digest: bytes
    text_key: bytes | None
    byte_range: ByteRange | None


class NewSegment(NamedTuple):
    number: int
    passages: Sequence[PassageRecord]
    tier: Tier
    modified: float
    extent: Extent | None = None
    details: Details = Details()
    signature: bytes | None = None  # in the first segment, of the whole document
    attachments: str = ""  # the names of those that its passages come from, one to a line


def put_file(connection: Connection, file: FileRecord) -> None:
    """Adds the file or changes its facts. Its documents stay as they are."""
    assignments = ", ".join(f"{name} = excluded.{name}" for name in FileRecord._fields[1:])
    connection.execute(
        f"""INSERT INTO files ({", ".join(FileRecord._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (source) DO UPDATE SET {assignments}""",
        file,
    )


def stored_file(connection: Connection, source: str) -> FileRecord | None:
    row = connection.execute(FILE_BY_SOURCE, (source,)).fetchone()
    return FileRecord(*row) if row else None


def remove_file(connection: Connection, source: str) -> bool:
    """Removes it with its documents, and says whether it was searchable."""
    sql = "SELECT 1 FROM documents WHERE file = ? AND skip IS NULL"
    was_searchable = connection.execute(sql, (source,)).fetchone() is not None
    connection.execute("DELETE FROM files WHERE source = ?", (source,))
    queue.remove(connection, source)
    return was_searchable


def remove_document(connection: Connection, source: str) -> bool:
    """Says whether it was searchable."""
    sql = "SELECT 1 FROM documents WHERE source = ? AND skip IS NULL"
    was_searchable = connection.execute(sql, (source,)).fetchone() is not None
    connection.execute("DELETE FROM documents WHERE source = ?", (source,))
    return was_searchable


def remove_members(connection: Connection, file: str) -> None:
    """For a file that is not a container, in case it was one."""
    connection.execute("DELETE FROM documents WHERE file = ? AND source != file", (file,))


def is_still_stored(connection: Connection, document: DocumentRecord) -> bool:
    return bool(connection.execute(DOCUMENT_BY_ID, (document.id,)).fetchone() == document)


def mark_for_rereading(connection: Connection, document: DocumentRecord) -> None:
    """Takes it off the list for OCR, and clears its file's stamp so that it is read again."""
    sql = "UPDATE documents SET scanned_pages = 0, text_key = NULL WHERE id = ?"
    connection.execute(sql, (document.id,))
    sql = "UPDATE files SET stamp = NULL, text_key = NULL WHERE source = ?"
    connection.execute(sql, (document.file,))


def is_text_needed(connection: Connection, file: FileRecord) -> bool:
    """Whether some document of this index still has the parsed text that this file had."""
    sql = """SELECT 1 FROM files WHERE digest = :digest AND text_key = :text_key
        UNION ALL SELECT 1 FROM documents WHERE digest = :digest AND text_key = :text_key"""
    return connection.execute(sql, file._asdict()).fetchone() is not None


def put_skipped(connection: Connection, file: FileRecord, skip: Skip) -> None:
    earlier = stored_file(connection, file.source)
    put_file(connection, file)
    remove_members(connection, file.source)
    if not earlier or earlier.modified != file.modified:  # so that lists of skips see the change
        remove_document(connection, file.source)
    _put_skipped_document(connection, file.source, file.source, skip)


def _put_skipped_document(connection: Connection, source: str, file: str, skip: Skip) -> None:
    sql = "SELECT skip, reason, scanned_pages FROM documents WHERE source = ?"
    if connection.execute(sql, (source,)).fetchone() != skip:
        connection.execute("DELETE FROM documents WHERE source = ?", (source,))
        connection.execute(
            """INSERT INTO documents (source, file, dated, skip, reason, scanned_pages)
            VALUES (?, ?, ?, ?, ?, ?)""",
            (source, file, own_date(source), *skip),
        )


def put_result(
    connection: Connection, source: str, file: str, result: Text | Skip, work: Work
) -> None:
    """Stores a document that was read whole, or why it could not be."""
    if isinstance(result, Skip):
        _put_skipped_document(connection, source, file, result)
        return
    document = put_document(connection, source, file, result.names)
    columns = "(scanned_pages, is_recognised, has_gaps, attached)"
    attached = "\n".join(each.name for each in result.attachments)
    facts = result.scanned_pages, result.is_recognised, result.has_gaps, attached
    connection.execute(
        f"UPDATE documents SET {columns} = (?, ?, ?, ?) WHERE id = ? AND {columns} != (?, ?, ?, ?)",
        (*facts, document, *facts),
    )
    runs = list(_in_segments(result))
    modified = min(work.modified, time.time())
    for number, (attachments, passages) in enumerate(runs):
        segment = NewSegment(number, passages, work.tier, modified, attachments=attachments)
        if number == 0:
            segment = segment._replace(details=result.details, signature=result.signature)
        put_segment(connection, document, segment, work.is_forced)
    remove_segments_from(connection, document, len(runs))


def _in_segments(text: Text) -> Iterator[tuple[str, list[PassageRecord]]]:
    """An attachment gets segments of its own, under its name, so that a scope can hide it."""

    def attachments_of(passage: PassageRecord) -> str:
        above = text.pages[passage.place.page - 1].line - 1 if passage.place.page else 0
        first, last = above + passage.place.first_line, above + passage.place.last_line
        names = (a.name for a in text.attachments if a.first_line <= last and first <= a.last_line)
        return "\n".join(names)

    groups = groupby(text.passages, attachments_of) if text.attachments else [("", text.passages)]
    for attachments, group in groups:
        passages = list(group)
        for start in range(0, len(passages), _PASSAGES_IN_A_SEGMENT):
            yield attachments, passages[start : start + _PASSAGES_IN_A_SEGMENT]


def set_member_facts(connection: Connection, source: str, facts: MemberFacts) -> None:
    connection.execute(
        """UPDATE documents SET stamp = ?, modified = ?, digest = ?, text_key = ?,
            byte_offset = ?, byte_size = ? WHERE source = ?""",
        (*facts[:-1], *(facts.byte_range or (None, None)), source),
    )


def put_document(connection: Connection, source: str, file: str, names: Names) -> int:
    """Returns its id. If its names have changed it loses its segments, whose keywords hold them."""
    sql = "SELECT id, title, aliases, tags, dated, skip FROM documents WHERE source = ?"
    stored = connection.execute(sql, (source,)).fetchone()
    if stored and stored[1:] == (*names, None):
        return int(stored[0])
    connection.execute("DELETE FROM documents WHERE source = ?", (source,))
    if source == file:
        remove_members(connection, file)
    added = connection.execute(
        """INSERT INTO documents (source, file, title, aliases, tags, dated)
        VALUES (?, ?, ?, ?, ?, ?)""",
        (source, file, *names),
    )
    assert added.lastrowid
    return added.lastrowid


def set_tags(connection: Connection, source: str, tags: str) -> int | None:
    """For a large note, whose tags are found as it is read. Returns its id, if it is searchable."""
    connection.execute(
        "UPDATE documents SET tags = :tags WHERE source = :source AND tags != :tags",
        {"tags": tags, "source": source},
    )
    sql = "SELECT id FROM documents WHERE source = ? AND skip IS NULL"
    row = connection.execute(sql, (source,)).fetchone()
    return row[0] if row else None


def put_segment(connection: Connection, document: int, segment: NewSegment, forced: bool) -> None:
    id = _put_passages(connection, document, segment, forced)
    for table, lines in segment.details._asdict().items():
        if lines:
            row = id, document, lines
            connection.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", row)
        else:
            connection.execute(f"DELETE FROM {table} WHERE segment = ?", (id,))
    if segment.number == 0:
        signed = id, document, segment.signature
        connection.execute("INSERT OR REPLACE INTO signatures VALUES (?, ?, ?)", signed)


def _put_passages(connection: Connection, document: int, segment: NewSegment, forced: bool) -> int:
    """Returns its id. A segment whose passages are as before keeps its id, keywords and vectors.

    If the change is `forced`, the keywords and the backends are given those passages again.
    """
    extent = segment.extent and segment.extent.to_json()
    sql = "SELECT id FROM segments WHERE document = ? AND number = ?"
    for (stored,) in connection.execute(sql, (document, segment.number)).fetchall():
        if _passages_of(connection, stored) == list(segment.passages):
            connection.execute("UPDATE segments SET extent = ? WHERE id = ?", (extent, stored))
            if forced:
                backlog.requeue(connection, stored)
            return int(stored)
        connection.execute("DELETE FROM segments WHERE id = ?", (stored,))
    number, tier, modified = segment.number, segment.tier, segment.modified
    added = connection.execute(
        """INSERT INTO segments (document, number, passages, tier, modified, extent, attachments)
        VALUES (?, ?, ?, ?, ?, ?, ?)""",
        (document, number, len(segment.passages), tier, modified, extent, segment.attachments),
    )
    assert added.lastrowid
    first = first_passage_of(added.lastrowid)
    rows = (
        (id, *each.place, each.key, each.layout, each.is_recognised, section_of(each))
        for id, each in enumerate(segment.passages, first)
    )
    connection.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    groups = packed_groups(first, segment.passages)
    connection.executemany("INSERT INTO passage_texts VALUES (?, ?)", groups)
    return added.lastrowid


def remove_segments_from(connection: Connection, document: int, number: int) -> None:
    sql = "DELETE FROM segments WHERE document = ? AND number >= ?"
    connection.execute(sql, (document, number))


def _passages_of(connection: Connection, segment: int) -> list[PassageRecord]:
    """Empty if they are damaged, so that they are replaced."""
    bounds = first_passage_of(segment), first_passage_of(segment + 1)
    try:
        texts = unpacked(connection.execute(TEXT_RANGE, bounds))
    except (ValueError, TypeError):
        return []
    rows = connection.execute(PASSAGE_RANGE, (*bounds, -1)).fetchall()
    return list(passages_from(rows, texts).values())
