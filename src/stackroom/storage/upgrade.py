"""What is taken over from the indexes and vector stores of format 1, and when those are removed.

In format 1, a document without a title was embedded under its file's name, but the vector's key
left the name out. Such a vector may have been made for another file, so it is not taken over.
"""

import shutil
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from stackroom import locations
from stackroom.errors import StorageError
from stackroom.storage import vectors
from stackroom.storage.database import FILE, copy_database
from stackroom.storage.generations import current_generation, new_generation, setting_up
from stackroom.storage.index import About, indexes_folder

_OLD_FORMAT = 1
_PREFIX = f"{vectors.FORMAT}-"
_UNTITLED_KEYS = """SELECT key FROM passages JOIN files ON files.id = passages.id >> 24
    WHERE title = ''"""


def old_index_folder(identity: str) -> Path:
    return indexes_folder() / locations.key(_OLD_FORMAT, identity)


def adopt_vectors(parent: Path, closed: threading.Event) -> None:
    """Begins a vector store as a copy of the same embedder's store of format 1, if there is one."""
    old = _old_generation(parent.with_name(parent.name.removeprefix(_PREFIX)))
    if not old or parent.exists():
        return
    # If the copy fails, the text is embedded again.
    with suppress(sqlite3.Error, OSError, StorageError), setting_up(parent, closed):
        if current_generation(parent):
            return
        with new_generation(parent) as folder:
            copy_database(old, folder)
            with closing(sqlite3.connect(folder / FILE)) as connection, connection:
                doubtful = _rows_of_old_indexes(_UNTITLED_KEYS)
                connection.executemany("DELETE FROM vectors WHERE key = ?", doubtful)
                connection.execute("DELETE FROM unused")


def adopt_old_store(old_store: Path, closed: threading.Event) -> None:
    adopt_vectors(old_store.with_name(_PREFIX + old_store.name), closed)


def old_vector_keys() -> Iterator[bytes]:
    """The keys of the vectors that indexes of format 1 will need when they are upgraded."""
    return (key for (key,) in _rows_of_old_indexes("SELECT key FROM passages"))


def remove_predecessors(folders: Sequence[str], closed: threading.Event) -> None:
    """Call it once an index is whole. It removes those of format 1 on the same folders."""
    for parent, about in _old_indexes():
        if sorted(about.folders) == sorted(folders):
            remove_index(parent, closed)


def remove_index(parent: Path, closed: threading.Event) -> None:
    """Removes an index of any format.

    Only the old indexes can tell which old vectors are right, so those are taken over first.
    """
    for old_store in old_vector_stores():
        adopt_old_store(old_store, closed)
    shutil.rmtree(parent, ignore_errors=True)
    if not _old_indexes():
        for old_store in old_vector_stores():
            shutil.rmtree(old_store, ignore_errors=True)


def old_vector_stores() -> list[Path]:
    return [
        store for store in locations.subfolders(vectors.stores_folder()) if "-" not in store.name
    ]


def _old_indexes() -> list[tuple[Path, About]]:
    described = ((parent, About.read(parent)) for parent in locations.subfolders(indexes_folder()))
    return [(parent, about) for parent, about in described if about and about.format == _OLD_FORMAT]


def _old_generation(parent: Path) -> Path | None:
    """Format 1 marked the generations that were damaged, not the one in use."""
    for file in sorted(parent.glob(f"*/{FILE}")):
        if not file.with_name("damaged").exists():
            return file.parent
    return None


def _rows_of_old_indexes(sql: str) -> Iterator[tuple[bytes]]:
    for parent, _ in _old_indexes():
        generation = _old_generation(parent)
        if generation:
            with suppress(sqlite3.Error), closing(sqlite3.connect(generation / FILE)) as connection:
                yield from connection.execute(sql)
