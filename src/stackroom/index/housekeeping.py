"""Gives space back: vectors that no index needs, and indexes that nobody uses."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from stackroom import locations
from stackroom.errors import StorageError
from stackroom.index.backlog import Backlog
from stackroom.index.database import Database, usable_folder
from stackroom.index.locks import Lease
from stackroom.index.store import FORMAT, Store

DAY = 24 * 3600
GRACE = (
    7 * DAY
)  # for a vector whose text has gone: an undo, a branch or a rebuild may bring it back
ABANDONED = 90 * DAY


class Kept(NamedTuple):
    """An index or a vector store on disk, and why it can go, if it can."""

    folder: Path
    holds: str
    useless: str | None


def survey() -> Iterator[Kept]:
    for parent in sorted((locations.cache() / "indexes").glob("*")):
        try:
            about = json.loads(((usable_folder(parent) or parent) / "about.json").read_bytes())
        except (OSError, ValueError):
            about = {"format": None, "folders": ["(unknown)"]}
        causes = {
            "damaged, or made by another version": about["format"] != FORMAT,
            "its folder is gone": not all(map(os.path.isdir, about["folders"])),
            "not used for 90 days": _is_abandoned(parent),
        }
        watch = Lease(f"{parent.name}.watch")
        useless = next(filter(causes.get, causes), None) if watch.hold() else None
        watch.release()
        yield Kept(parent, ", ".join(about["folders"]), useless)
    for parent in sorted((locations.cache() / "vectors").glob("*")):
        yield Kept(
            parent,
            "one embedder's vectors",
            "not used for 90 days" if _is_abandoned(parent) else None,
        )


def _is_abandoned(parent: Path) -> bool:
    return parent.stat().st_mtime < time.time() - ABANDONED


def drop_unused_vectors(grace: float = GRACE) -> int:
    live: set[bytes] = set()
    for database in _databases("indexes"):
        with suppress(StorageError):  # what a damaged index needs is covered by the grace period
            live.update(key for (key,) in database.rows("SELECT key FROM passages"))
    dropped, now = 0, time.time()
    for database in _databases("vectors"):
        since = dict(database.rows("SELECT key, since FROM unused"))
        unused = {
            key: since.get(key, now)
            for (key,) in database.rows("SELECT key FROM vectors")
            if key not in live
        }
        expired = [(key,) for key, first in unused.items() if first <= now - grace]
        with database.writing() as connection:
            connection.executemany("DELETE FROM vectors WHERE key = ?", expired)
            connection.execute("DELETE FROM unused")
            connection.executemany(
                "INSERT INTO unused VALUES (?, ?)",
                (u for u in unused.items() if u[1] > now - grace),
            )
        database.shrink()
        dropped += len(expired)
    return dropped


def _databases(kind: str) -> Iterator[Database]:
    for folder in filter(None, map(usable_folder, (locations.cache() / kind).glob("*"))):
        with closing(Database(folder)) as database:
            yield database


def tidy(store: Store) -> None:
    """Forgets the backends that no process has filled for long, with their copies of the vectors."""
    sql = "SELECT name FROM targets WHERE name != 'keywords' AND used < ?"
    for (name,) in store.database.rows(sql, time.time() - ABANDONED):
        Backlog(store.database, name).end()
    if folder := store.database.folder:
        in_use = {name.split()[0] for (name,) in store.database.rows("SELECT name FROM targets")}
        for copy in folder.glob("vectors-*"):
            if copy.name not in in_use and _is_abandoned(copy):
                shutil.rmtree(copy, ignore_errors=True)
        drop_unused_vectors()
