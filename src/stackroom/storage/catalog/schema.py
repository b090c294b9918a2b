"""The catalog's tables. docs/architecture.md explains them."""

from stackroom.sources.skips import SkipKind
from stackroom.storage.catalog.records import PASSAGE_BITS

_JOURNAL_ROWS = 2000

# A segment is never changed, and its id is never used again. So the stores that are derived from
# the catalog only ever add and delete, and the triggers queue both in the same transaction.
SCHEMA = f"""
CREATE TABLE files (
    source TEXT PRIMARY KEY,
    stamp TEXT,
    modified REAL NOT NULL,
    size INTEGER NOT NULL,
    digest BLOB NOT NULL,
    text_key BLOB,
    rest_until REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX files_by_digest ON files (digest);

CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL UNIQUE,
    file TEXT NOT NULL,
    title TEXT NOT NULL DEFAULT '',
    aliases TEXT NOT NULL DEFAULT '',
    tags TEXT NOT NULL DEFAULT '',
    dated TEXT NOT NULL DEFAULT '',
    passages INTEGER NOT NULL DEFAULT 0,
    skip INTEGER,
    reason TEXT,
    scanned_pages INTEGER NOT NULL DEFAULT 0,
    is_recognised INTEGER NOT NULL DEFAULT 0,
    has_gaps INTEGER NOT NULL DEFAULT 0,
    attached TEXT NOT NULL DEFAULT '',
    -- A member of a container has these of its own. Any other document has those of its file.
    stamp TEXT, modified REAL, digest BLOB, text_key BLOB,
    -- Where a message lies in its mailbox.
    byte_offset INTEGER, byte_size INTEGER
);
CREATE INDEX documents_by_file ON documents (file, byte_offset);
CREATE INDEX members_by_digest ON documents (digest) WHERE digest IS NOT NULL;
CREATE INDEX with_gaps ON documents (id) WHERE has_gaps;
CREATE INDEX scanned_documents ON documents (skip, scanned_pages) WHERE scanned_pages > 0;
CREATE INDEX dated_documents ON documents (dated) WHERE dated != '';
CREATE INDEX skipped_documents ON documents (skip) WHERE skip IS NOT NULL;

CREATE TABLE segments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL,
    number INTEGER NOT NULL,
    passages INTEGER NOT NULL,
    tier INTEGER NOT NULL,
    modified REAL NOT NULL,
    extent TEXT,
    attachments TEXT NOT NULL,
    UNIQUE (document, number)
);

CREATE TABLE properties (segment INTEGER PRIMARY KEY, document INTEGER, lines TEXT);
CREATE TABLE links (segment INTEGER PRIMARY KEY, document INTEGER, lines TEXT);
CREATE TABLE days (segment INTEGER PRIMARY KEY, document INTEGER, lines TEXT);
CREATE TABLE signatures (segment INTEGER PRIMARY KEY, document INTEGER, bits BLOB);

CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    first_line INTEGER, last_line INTEGER, first_column INTEGER,
    page INTEGER, page_kind TEXT, label TEXT,
    key BLOB, layout TEXT, is_recognised INTEGER, section INTEGER
);
CREATE TABLE passage_texts (id INTEGER PRIMARY KEY, packed BLOB);

CREATE TABLE queue (
    source TEXT PRIMARY KEY,
    stamp TEXT NOT NULL,
    modified REAL NOT NULL,
    bytes_to_read INTEGER NOT NULL,
    cause INTEGER NOT NULL,
    is_forced INTEGER NOT NULL,
    is_slow INTEGER NOT NULL,
    tier INTEGER NOT NULL,
    not_before REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX queue_order ON queue (is_slow, tier, modified);
CREATE INDEX queue_by_cause ON queue (cause, tier, modified);

CREATE TABLE targets (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, used REAL);
CREATE TABLE backlog (
    segment INTEGER, target INTEGER, tier INTEGER, modified REAL, done INTEGER, missing INTEGER,
    PRIMARY KEY (segment, target)
) WITHOUT ROWID;
CREATE INDEX backlog_order ON backlog (target, tier, modified, missing);
CREATE TABLE leftovers (
    target INTEGER, segment INTEGER, PRIMARY KEY (target, segment)
) WITHOUT ROWID;

CREATE TABLE totals (
    version INTEGER, documents INTEGER, passages INTEGER, reopened INTEGER, skips_version INTEGER
);
INSERT INTO totals VALUES (0, 0, 0, 0, 0);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE journal (number INTEGER PRIMARY KEY, document INTEGER);

CREATE TRIGGER journal_kept_short AFTER INSERT ON journal BEGIN
    DELETE FROM journal WHERE number = new.number - {_JOURNAL_ROWS};
END;

CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN
    DELETE FROM documents WHERE file = old.source;
END;
CREATE TRIGGER file_touched AFTER UPDATE ON files
WHEN new.modified != old.modified OR new.digest != old.digest OR new.stamp IS NOT old.stamp BEGIN
    INSERT INTO journal (document) SELECT id FROM documents WHERE source = new.source;
    UPDATE totals SET version = version + 1;
END;

CREATE TRIGGER document_added AFTER INSERT ON documents BEGIN
    INSERT INTO journal (document) VALUES (new.id);
    UPDATE totals SET version = version + 1, documents = documents + (new.skip IS NULL),
        skips_version = skips_version + (new.skip IS NOT NULL);
END;
CREATE TRIGGER document_changed AFTER UPDATE ON documents BEGIN
    INSERT INTO journal (document) VALUES (new.id);
    UPDATE totals SET version = version + 1;
END;
CREATE TRIGGER document_removed AFTER DELETE ON documents BEGIN
    INSERT INTO journal (document) VALUES (old.id);
    DELETE FROM segments WHERE document = old.id;
    UPDATE totals SET version = version + 1, documents = documents - (old.skip IS NULL),
        skips_version = skips_version + (old.skip IS NOT NULL),
        reopened = reopened + (old.skip IS {SkipKind.UNAVAILABLE.value});
END;

CREATE TRIGGER segment_added AFTER INSERT ON segments BEGIN
    INSERT INTO backlog SELECT new.id, id, new.tier, new.modified, 0, new.passages FROM targets
        WHERE new.passages > 0;
    UPDATE documents SET passages = passages + new.passages WHERE id = new.document;
    UPDATE totals SET version = version + 1, passages = passages + new.passages;
END;
CREATE TRIGGER segment_removed AFTER DELETE ON segments BEGIN
    DELETE FROM passages
        WHERE id >= old.id << {PASSAGE_BITS} AND id < (old.id + 1) << {PASSAGE_BITS};
    DELETE FROM passage_texts
        WHERE id >= old.id << {PASSAGE_BITS} AND id < (old.id + 1) << {PASSAGE_BITS};
    DELETE FROM properties WHERE segment = old.id;
    DELETE FROM links WHERE segment = old.id;
    DELETE FROM days WHERE segment = old.id;
    DELETE FROM signatures WHERE segment = old.id;
    DELETE FROM backlog WHERE segment = old.id;
    INSERT OR IGNORE INTO leftovers SELECT id, old.id FROM targets;
    UPDATE documents SET passages = passages - old.passages WHERE id = old.document;
    UPDATE totals SET version = version + 1, passages = passages - old.passages;
END
"""
