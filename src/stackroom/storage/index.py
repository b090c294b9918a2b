"""One index: a catalog, and the keywords that are derived from it."""

import json
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from stackroom.storage.catalog.backlog import Backlog, forget_target
from stackroom.storage.catalog.catalog import Catalog
from stackroom.storage.catalog.queue import Queue
from stackroom.storage.catalog.records import PassageRecord
from stackroom.storage.catalog.schema import SCHEMA
from stackroom.storage.database import FILE, Database
from stackroom.storage.generations import SelfHealing
from stackroom.storage.keywords import keyword_files, keyword_queries, keywords
from stackroom.storage.locks import Lease
from stackroom.system import locations

# Part of every index's folder name, so an index of another format is never opened. After a release,
# raise it with any change to the tables, to what readers and chunkers give, or to the terms.
FORMAT = 3
KEYWORDS = "keywords"  # their name as a target
_ABOUT = "about.json"
_WITH_KEYWORDS = f"{SCHEMA}; INSERT INTO targets (name, used) VALUES ('{KEYWORDS}', 0)"


class About(NamedTuple):
    """What an index was made for. It is kept beside the catalog, for `clean` and `forget`."""

    format: int
    folders: Sequence[str]
    settings: Mapping[str, object] = {}  # those that shape the index, if they are not the default

    @classmethod
    def read(cls, parent: Path) -> "About | None":
        """Every format has this file. None if it cannot be read."""
        for file in parent.glob(f"*/{_ABOUT}"):
            try:
                stored = json.loads(file.read_bytes())
                return cls(stored["format"], stored["folders"], stored.get("settings", {}))
            except (OSError, ValueError, LookupError, TypeError):
                continue
        return None

    def write(self, generation: Path) -> None:
        (generation / _ABOUT).write_text(json.dumps(self._asdict()), "utf-8")


# It gives the segments in a catalog that may not be seen now.
FindHidden = Callable[[Catalog], frozenset[int]]


class Index:
    def __init__(self, database: Database, find_hidden: FindHidden = lambda _: frozenset()) -> None:
        self.database = database
        self.catalog = Catalog(database)
        self.queue = Queue(database)
        self.hidden_segments = partial(find_hidden, self.catalog)
        self.keywords = keywords.Keywords(database, self.hidden_segments)
        self.keyword_backlog = Backlog(database, KEYWORDS)

    def version(self) -> object:
        """A value that changes whenever the documents do, also across generations."""
        return self.database.id, self.catalog.totals().version

    def shown_segments(self, document: int) -> list[int]:
        """A document's, in order, without those of its hidden attachments."""
        hidden = self.hidden_segments()
        return [each for each in self.catalog.segment_ids([document]) if each not in hidden]

    def shown_passages(self, document: int) -> Iterator[tuple[int, PassageRecord]]:
        """Each with its id, in order. Only one segment is held in memory at a time."""
        for segment in self.shown_segments(document):
            yield from self.catalog.passages_of(segment).items()

    def verify(self) -> None:
        """Looks for damage that no search has run into yet. A damaged index is discarded."""
        self.database.verify()
        self.keywords.verify()

    def verify_keyword_count(self) -> None:
        """Once the keywords have no work left, they must hold as many passages as the catalog."""
        version = self.catalog.totals().version
        expected = self.keyword_backlog.expected_count()
        held = self.keywords.count_passages()
        if expected not in (None, held) and self.catalog.totals().version == version:
            raise self.database.discard("its keywords do not match its catalog")

    def close(self) -> None:
        self.keywords.close()
        self.database.close()


def indexes_folder() -> Path:
    return locations.cache() / "indexes"


def index_folder(identity: str) -> Path:
    """`identity` stands for the folders and the settings that shape the index."""
    return indexes_folder() / locations.key(FORMAT, SCHEMA, keyword_queries.VERSION, identity)


def lease_on(parent: Path | None, work: str) -> Lease:
    """The lease on some work for the index in this folder, or for one in memory."""
    return Lease(f"{parent.name}-{work}" if parent else None)


def open_index(
    parent: Path | None, about: About, find_hidden: FindHidden, closed: threading.Event
) -> SelfHealing[Index]:
    """Without a `parent` folder, the index lives in memory."""

    def furnish(generation: Path, original: Path | None) -> None:
        about.write(generation)
        if not original:
            keywords.create(generation)
            return
        for name in keywords.FOLDERS:
            keyword_files.copy_index(original / name, generation / name)
        with closing(sqlite3.connect(generation / FILE)) as connection, connection:
            forget_backends(connection)

    return SelfHealing(
        parent, _WITH_KEYWORDS, partial(Index, find_hidden=find_hidden), closed, furnish
    )


def forget_backends(connection: sqlite3.Connection, kept_places: Collection[str] = ()) -> None:
    """In a copy of a catalog. Each backend is then emptied, and filled from the stored vectors."""
    names = connection.execute("SELECT name FROM targets WHERE name != ?", (KEYWORDS,)).fetchall()
    for (name,) in names:
        if name.split()[0] not in kept_places:
            forget_target(connection, name)
