"""Takes over what earlier releases stored, and erases the rest, since it may hold secrets.

The slow things are kept: recognised text, with its secrets withheld, and vectors. Of an old index,
only its list of keys stays, so that its vectors are not dropped before its successor asks for them.
"""

import json
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from stackroom.document import Document
from stackroom.errors import StorageError
from stackroom.readers.ocr import scans
from stackroom.storage import parsed
from stackroom.storage.database import FILE
from stackroom.storage.generations import (
    current_generation,
    new_generation,
    open_if_present,
    setting_up,
)
from stackroom.storage.index import FORMAT, About, indexes_folder
from stackroom.storage.parsed import ParsedTexts
from stackroom.storage.upkeep import cleaning
from stackroom.storage.vectors import vectors
from stackroom.system import locations
from stackroom.withholding.documents import without_secrets
from stackroom.withholding.key_files import is_key_file_content

_LAST_FORMAT = 2  # of the indexes and the parsed text that are taken over
_JUST_KEYS = "-keys"  # ends the name of the folder that stands in for an old index
_COPY_KEYS = """
CREATE TABLE passages AS SELECT key FROM old.passages;
CREATE TABLE files AS SELECT text_key FROM old.files;
CREATE TABLE documents AS SELECT text_key FROM old.documents;
PRAGMA main.journal_mode = WAL
"""


def erase_old_text(texts: ParsedTexts, closed: threading.Event) -> None:
    """Of every earlier index and cache. Call it before any file is read. Raises `StorageError`."""
    for parent in locations.subfolders(parsed.stores_folder()):
        format = int(parent.name[0]) if parent.name[0].isdigit() else parsed.FORMAT
        if format == _LAST_FORMAT:
            _adopt_recognised_text(parent, texts, closed)
        if format < parsed.FORMAT:
            shutil.rmtree(parent, ignore_errors=True)
    for parent, about in _old_indexes():
        if not parent.name.endswith(_JUST_KEYS):
            if about.format == _LAST_FORMAT:
                _keep_keys(parent, about, closed)
            shutil.rmtree(parent, ignore_errors=True)
    for parent in locations.subfolders(vectors.stores_folder()):
        if "-" not in parent.name:  # format 1, whose keys were made another way
            shutil.rmtree(parent, ignore_errors=True)


def erase_old_vectors(successor: About, closed: threading.Event) -> None:
    """Call it once an index is whole. The vectors that are left over include those of secrets."""
    predecessors = predecessors_of(successor)
    for parent in predecessors:
        shutil.rmtree(parent, ignore_errors=True)
    if predecessors:
        cleaning.erase_unused_vectors(closed)


def predecessors_of(successor: About) -> list[Path]:
    """The old indexes of the same folders and settings."""
    settings = json.loads(json.dumps(successor.settings))
    return [
        parent
        for parent, about in _old_indexes()
        if sorted(about.folders) == sorted(successor.folders) and about.settings == settings
    ]


def _old_indexes() -> Iterator[tuple[Path, About]]:
    for parent in locations.subfolders(indexes_folder()):
        about = About.read(parent)
        if about and about.format < FORMAT:
            yield parent, about


def _keep_keys(parent: Path, about: About, closed: threading.Event) -> None:
    """If that fails, the vectors still last for a week."""
    stand_in = parent.with_name(parent.name + _JUST_KEYS)
    with suppress(sqlite3.Error, OSError), setting_up(stand_in, closed):
        old = current_generation(parent)
        if old:
            with new_generation(stand_in) as new, closing(sqlite3.connect(new / FILE)) as keys:
                about.write(new)
                keys.execute("ATTACH ? AS old", (str(old / FILE),))
                keys.executescript(_COPY_KEYS)


def _adopt_recognised_text(parent: Path, texts: ParsedTexts, closed: threading.Event) -> None:
    old_store = open_if_present(parent, closed)
    if not old_store:
        return
    with closing(old_store):
        for key, document in parsed.documents_in(old_store):
            if scans.took_ocr(document) and texts.get(key) is None:
                _adopt(key, without_secrets(document), texts)


def _adopt(key: bytes, document: Document, texts: ParsedTexts) -> None:
    if is_key_file_content("", document.text, may_be_data=False):
        return
    texts.update({key: document})
    if texts.get(key) is None:
        raise StorageError("the text that OCR recognised cannot be carried over yet")
