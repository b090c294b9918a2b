"""Removes every trace of a file's or a folder's text from what Stackroom stores.

Deleting rows is not enough: their bytes stay in free pages, and their words in the keywords' files.
So each index that could have held the text is written anew without it.
"""

import os
import shutil
import sqlite3
import sys
import threading
import time
import unicodedata
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from stackroom.errors import PartError, StorageError
from stackroom.sources.folders import Folders
from stackroom.storage import parsed
from stackroom.storage.catalog.backlog import Backlog
from stackroom.storage.catalog.catalog import Catalog, at_or_below
from stackroom.storage.database import CURRENT, FILE, Database, copy_database, disk_error
from stackroom.storage.generations import (
    current_generation,
    new_generation,
    open_if_present,
    remove_old_generations,
    setting_up,
)
from stackroom.storage.index import FORMAT, About, Index, forget_backends, indexes_folder
from stackroom.storage.keywords import keywords
from stackroom.storage.keywords.keyword_writer import KeywordWriter
from stackroom.storage.upkeep import cleaning
from stackroom.storage.vectors import vectors
from stackroom.system import locations

_FACT = "servers"
_SECONDS_TO_LET_GO = 10
_SECONDS_BETWEEN_TRIES = 0.2


class ServedCollection(NamedTuple):
    """All that it takes to find a collection again, but for the server's key."""

    backend: str
    url: str | None  # None for the supervised server
    name: str
    owner: str
    embedder: str


def remember_collection(catalog: Catalog, place: str, collection: ServedCollection) -> None:
    with suppress(StorageError):  # an index that cannot be written gives it no vectors either
        catalog.set_fact(_FACT, {**(catalog.fact(_FACT) or {}), place: list(collection)})


def collections_of(catalog: Catalog) -> dict[str, ServedCollection]:
    """By their places, with which the names of their targets start."""
    return {place: ServedCollection(*row) for place, row in (catalog.fact(_FACT) or {}).items()}


# It deletes these segments from a collection or, given None, the whole collection.
EraseOnServer = Callable[[ServedCollection, list[int] | None], None]


class Forgotten(NamedTuple):
    indexes: int  # that covered the path
    files: int  # the most that any of them held there
    server_faults: list[str]  # why vectors are still on a server


def forget(path: Path, erase_on_server: EraseOnServer) -> Forgotten:
    """`path` is absolute, and need not exist any more."""
    closed = threading.Event()
    removed_files, server_faults = [], []
    for parent in locations.subfolders(indexes_folder()):
        about = About.read(parent)
        if about is None:  # nothing says what it holds
            shutil.rmtree(parent, ignore_errors=True)
            continue
        as_stored = _with_spelling_of(about.folders, path)
        if not any(_overlap(as_stored, Path(folder)) for folder in about.folders):
            continue
        is_covered = all(Path(folder).is_relative_to(as_stored) for folder in about.folders)
        is_usable = about.format == FORMAT and current_generation(parent) is not None
        removed_files.append(_forget_in_index(parent, about, as_stored, closed) if is_usable else 0)
        faults = (
            _forget_on_servers(parent, is_covered, erase_on_server, closed) if is_usable else []
        )
        server_faults += faults
        if not is_usable or (is_covered and not faults):  # else it says where to try again
            shutil.rmtree(parent, ignore_errors=True)
        _wait_until_old_generations_go(parent, closed)
    _erase_what_no_index_needs(closed)
    return Forgotten(len(removed_files), max(removed_files, default=0), server_faults)


def _comparable(name: str) -> str:
    """macOS and Windows take a name in any case, and macOS may store an accent apart."""
    composed = unicodedata.normalize("NFC", name)
    return composed if sys.platform == "linux" else composed.casefold()


def _with_spelling_of(folders: Sequence[str], path: Path) -> Path:
    """The path, with the names that it shares with one of these folders spelt as there."""
    for folder in map(Path, folders):
        pairs = list(zip(folder.parts, path.parts, strict=False))
        if all(_comparable(stored) == _comparable(given) for stored, given in pairs):
            return Path(*folder.parts[: len(pairs)], *path.parts[len(pairs) :])
    return path


def _stored_spellings(connection: sqlite3.Connection, source: str) -> set[str]:
    """The source as it was given, and each other spelling of it that the catalog holds."""
    depth, wanted = source.count("/") + 1, _comparable(source)
    rows = connection.execute("SELECT source FROM documents UNION SELECT source FROM queue")
    beginnings = {"/".join(stored.split("/")[:depth]) for (stored,) in rows}
    return {source, *(each for each in beginnings if _comparable(each) == wanted)}


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _forget_in_index(parent: Path, about: About, path: Path, closed: threading.Event) -> int:
    """Returns how many files it held at or below the path."""
    try:
        with setting_up(parent, closed):
            original = current_generation(parent)
            if not original:
                return 0
            with new_generation(parent) as generation:
                about.write(generation)
                copy_database(original, generation)
                with closing(Database(generation, closed, is_draft=True)) as draft:
                    server_places = list(collections_of(Catalog(draft)))
                removed = _delete_rows(generation, _sources_of(path, about), server_places)
                _write_keywords(generation, closed)
    except (OSError, sqlite3.Error) as error:
        raise disk_error(error) from error
    return removed


def _forget_on_servers(
    parent: Path, drops_all: bool, erase: EraseOnServer, closed: threading.Event
) -> list[str]:
    """Has each server delete all that the index no longer holds. Returns why any could not."""
    database = open_if_present(parent, closed)
    if not database:
        return []
    faults = []
    with closing(database):
        targets = [name for (name,) in database.rows("SELECT name FROM targets")]
        for place, collection in collections_of(Catalog(database)).items():
            backlogs = [Backlog(database, name) for name in targets if name.split()[0] == place]
            segments = sorted({segment for backlog in backlogs for segment in backlog.leftovers()})
            try:
                # With no backlog, nothing says what the collection holds.
                erase(collection, segments if backlogs and not drops_all else None)
            except PartError as error:
                faults.append(str(error))
            else:
                for backlog in backlogs:
                    backlog.strike(segments, done={})
    return faults


def _sources_of(path: Path, about: About) -> list[str]:
    """The path as a source of this index, and each of the index's folders that lies below it."""
    folders = Folders([Path(folder) for folder in about.folders])
    sources = [root.prefix for root in folders.roots if root.path.is_relative_to(path)]
    own = folders.source(path)
    if own is not None:
        sources.append(own)
    return [source.removesuffix("/") for source in sources]


def _delete_rows(generation: Path, sources: list[str], server_places: Collection[str]) -> int:
    """The servers stay targets, so that the catalog lists what each of them must delete."""
    with closing(sqlite3.connect(generation / FILE)) as connection:
        count_searchable = "SELECT documents FROM totals"
        (before,) = connection.execute(count_searchable).fetchone()
        for source in {each for given in sources for each in _stored_spellings(connection, given)}:
            condition, values = at_or_below(source)
            for table in ("files", "documents", "queue"):
                connection.execute(f"DELETE FROM {table} WHERE {condition}", values)
        forget_backends(connection, kept_places=server_places)
        (after,) = connection.execute(count_searchable).fetchone()
        connection.commit()
        connection.execute("VACUUM")
    return int(before - after)


def _write_keywords(generation: Path, closed: threading.Event) -> None:
    keywords.create(generation)
    with closing(Index(Database(generation, closed, is_draft=True))) as index:
        index.keyword_backlog.begin()
        with closing(KeywordWriter(index, lock=None)) as writer:
            while writer.write_batch():
                pass


def _erase_what_no_index_needs(closed: threading.Event) -> None:
    """Vectors and parsed text do not say which file they came from, so all unneeded ones go."""
    cleaning.drop_unused(0, closed)
    for folder in (parsed.stores_folder(), vectors.stores_folder()):
        for database in cleaning.databases_in(folder, closed):
            database.erase_deleted_rows()
        for parent in locations.subfolders(folder):
            with setting_up(parent, closed):
                if current_generation(parent):
                    remove_old_generations(parent)
                else:
                    shutil.rmtree(parent, ignore_errors=True)
            _wait_until_old_generations_go(parent, closed)


def _wait_until_old_generations_go(parent: Path, closed: threading.Event) -> None:
    """Windows keeps the files that are open. A server lets go of them once it sees the new ones."""
    deadline = time.monotonic() + _SECONDS_TO_LET_GO
    while old := _old_generations(parent):
        if time.monotonic() > deadline:
            raise StorageError(
                f"another process still has {old[0]} open, and it may hold the text; "
                "close the clients that use Stackroom, and run this again"
            )
        time.sleep(_SECONDS_BETWEEN_TRIES)
        with setting_up(parent, closed):
            for generation in _old_generations(parent):
                shutil.rmtree(generation, ignore_errors=True)


def _old_generations(parent: Path) -> list[Path]:
    return [each for each in locations.subfolders(parent) if not os.path.exists(each / CURRENT)]
