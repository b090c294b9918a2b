"""Gives space back: indexes that nobody uses, and vectors and parsed text that no index needs."""

import os
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from stackroom.errors import StorageError
from stackroom.storage import parsed
from stackroom.storage.catalog.backlog import Backlog
from stackroom.storage.database import Database
from stackroom.storage.generations import current_generation, open_if_present
from stackroom.storage.index import (
    FORMAT,
    KEYWORDS,
    About,
    Index,
    indexes_folder,
    lease_on,
)
from stackroom.storage.vectors import vectors
from stackroom.storage.vectors.vector_index import VectorIndex
from stackroom.system import locations

DAY = 24 * 3600
# How long unneeded text and vectors are kept: an undo, a branch or a rebuild may want them back.
GRACE_SECONDS = 7 * DAY
SUPERSEDED_SECONDS = 7 * DAY
ABANDONED_SECONDS = 90 * DAY
_QUICK_TO_VERIFY = 20_000  # passages; a larger index is verified daily, and not at every start
_LAST_MAINTAINED = "maintained"


class Uselessness(Enum):
    """Why a store can be removed."""

    OTHER_FORMAT = auto()  # or too damaged to tell
    FOLDER_GONE = auto()
    SUPERSEDED = auto()  # idle for a week, while another index has served one of its folders
    ABANDONED = auto()


class Stored(NamedTuple):
    """An index or a vector store on disk."""

    folder: Path
    last_used: float
    about: About | None = None
    uselessness: Uselessness | None = None


class Dropped(NamedTuple):
    vectors: int
    texts: int


def survey_indexes() -> list[Stored]:
    indexes = []
    for parent in locations.subfolders(indexes_folder()):
        with suppress(FileNotFoundError):
            indexes.append(Stored(parent, parent.stat().st_mtime, About.read(parent)))
    return [index._replace(uselessness=_uselessness(index, indexes)) for index in indexes]


def survey_vector_stores() -> list[Stored]:
    stores = []
    for parent in locations.subfolders(vectors.stores_folder()):
        last_used = parent.stat().st_mtime
        is_abandoned = last_used < time.time() - ABANDONED_SECONDS
        stores.append(
            Stored(parent, last_used, None, Uselessness.ABANDONED if is_abandoned else None)
        )
    return stores


def _uselessness(index: Stored, everything: Sequence[Stored]) -> Uselessness | None:
    idle_seconds = time.time() - index.last_used
    if not index.about or index.about.format != FORMAT:
        cause = Uselessness.OTHER_FORMAT
    elif idle_seconds > SUPERSEDED_SECONDS and any(_supersedes(o, index) for o in everything):
        cause = Uselessness.SUPERSEDED
    elif not all(map(os.path.isdir, index.about.folders)):
        cause = Uselessness.FOLDER_GONE
    elif idle_seconds > ABANDONED_SECONDS:
        cause = Uselessness.ABANDONED
    else:
        return None
    return None if _is_watched(index.folder) else cause


def _supersedes(newer: Stored, older: Stored) -> bool:
    if not newer.about or not older.about or newer.about.format != FORMAT:
        return False
    share_a_folder = not set(newer.about.folders).isdisjoint(older.about.folders)
    return share_a_folder and newer.last_used > older.last_used


def _is_watched(parent: Path) -> bool:
    lease = lease_on(parent, "watch")
    is_free = lease.take()
    lease.release()
    return not is_free


def expire_superseded_indexes() -> None:
    """One whose folder is gone is left to `clean`, since its disk may only be unplugged."""
    indexes = survey_indexes()
    for index in indexes:
        is_idle = index.last_used < time.time() - SUPERSEDED_SECONDS
        if index.uselessness and is_idle and any(_supersedes(o, index) for o in indexes):
            shutil.rmtree(index.folder, ignore_errors=True)


def drop_unused(grace: float, closed: threading.Event) -> Dropped:
    """Drops the vectors and the parsed text that no index has needed for `grace` seconds."""
    vector_keys, text_keys = _needed_keys(closed)
    dropped_vectors = dropped_texts = 0
    for store in databases_in(vectors.stores_folder(), closed):
        dropped_vectors += _drop_unused_rows(store, "vectors", vector_keys, grace)
    for store in databases_in(parsed.stores_folder(), closed):
        dropped_texts += _drop_unused_rows(store, "texts", text_keys, grace)
    return Dropped(dropped_vectors, dropped_texts)


def erase_unused_vectors(closed: threading.Event) -> None:
    """At once, and from the free pages too."""
    vector_keys, _ = _needed_keys(closed)
    for store in databases_in(vectors.stores_folder(), closed):
        if _drop_unused_rows(store, "vectors", vector_keys, grace=0):
            store.erase_deleted_rows()


def _needed_keys(closed: threading.Event) -> tuple[set[bytes], set[bytes]]:
    """Of the vectors, and of the parsed text."""
    vector_keys: set[bytes] = set()
    text_keys: set[bytes] = set()
    for catalog in databases_in(indexes_folder(), closed):
        with suppress(StorageError):  # what a damaged index needs is covered by the grace
            vector_keys.update(key for (key,) in catalog.rows("SELECT key FROM passages"))
            for table in ("files", "documents"):
                text_keys.update(key for (key,) in catalog.rows(f"SELECT text_key FROM {table}"))
    return vector_keys, text_keys


def _drop_unused_rows(store: Database, table: str, needed: set[bytes], grace: float) -> int:
    """The table `unused` remembers since when each row has not been needed."""
    now = time.time()
    known = dict(store.rows("SELECT key, since FROM unused"))
    keys = (key for (key,) in store.rows(f"SELECT key FROM {table}"))
    unused = {key: known.get(key, now) for key in keys if key not in needed}
    expired = [(key,) for key, since in unused.items() if since <= now - grace]
    waiting = [(key, since) for key, since in unused.items() if since > now - grace]
    with store.writing() as connection:
        connection.executemany(f"DELETE FROM {table} WHERE key = ?", expired)
        connection.execute("DELETE FROM unused")
        connection.executemany("INSERT INTO unused VALUES (?, ?)", waiting)
    store.shrink()
    return len(expired)


def databases_in(folder: Path, closed: threading.Event) -> Iterator[Database]:
    """Opens the stores of one kind, one after the other."""
    for parent in locations.subfolders(folder):
        database = open_if_present(parent, closed)
        if database:
            with closing(database):
                yield database


def drop_abandoned_backends(index: Index) -> None:
    """Forgets the backends that no process has filled for long, with their files."""
    long_ago = time.time() - ABANDONED_SECONDS
    sql = "SELECT name FROM targets WHERE name != ? AND used < ?"
    for (name,) in index.database.rows(sql, KEYWORDS, long_ago):
        Backlog(index.database, name).end()
    generation = index.database.folder
    if generation and generation == current_generation(generation.parent):
        places = {name.split()[0] for (name,) in index.database.rows("SELECT name FROM targets")}
        for files in generation.glob("vectors-*"):
            if files.name not in places and files.stat().st_mtime < long_ago:
                shutil.rmtree(files, ignore_errors=True)


def is_quick_to_verify(index: Index) -> bool:
    return index.catalog.totals().passages < _QUICK_TO_VERIFY


def maintain(index: Index, vectors: VectorIndex | None, closed: threading.Event) -> None:
    """Looks for damage and cleans up, once a day, in whichever process gets to it first."""
    last_time = index.catalog.fact(_LAST_MAINTAINED)
    if not index.database.folder or (last_time and last_time > time.time() - DAY):
        return
    index.catalog.set_fact(_LAST_MAINTAINED, time.time())
    expire_superseded_indexes()
    if last_time is None:  # the index has only just been made
        return
    index.verify()
    if vectors:
        vectors.verify()
    drop_abandoned_backends(index)
    drop_unused(GRACE_SECONDS, closed)
