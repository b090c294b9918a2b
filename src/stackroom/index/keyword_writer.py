"""Moves the catalog's changes into the keywords. For a large folder, a helper process does so on another core."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stackroom import children
from stackroom.errors import StackroomError
from stackroom.index.database import Database
from stackroom.index.locks import Turns
from stackroom.index.store import Store

_BATCH_PASSAGES = 8000


def write_batch(store: Store, turns: Turns, give_way: Callable[[], None]) -> bool:
    """Says whether there was anything to do."""
    queue = store.keyword_backlog
    with turns.take():
        if (expected := queue.settled_count()) is not None:
            if expected != store.keywords.snapshot().passages.searcher.num_docs:
                raise store.database.discard("its keywords do not match its catalog")
            return False
        if not queue.is_open():
            queue.begin()
        deleted, order = queue.leftovers(), [file for file, _ in queue.next(_BATCH_PASSAGES)]
        files, batch, size = store.catalog.files(order), [], 0
        for file in (files[id] for id in order if id in files):
            if size < _BATCH_PASSAGES:
                batch.append(file)
                size += file.passages
        store.keywords.update(deleted, batch, store.catalog.passages_of, give_way)
        queue.strike(deleted, {file.id: file.passages for file in batch})
        return True


@contextmanager
def helper(store: Store, wanted: bool) -> Iterator[Callable[[], bool]]:
    """Yields a test of whether a helper is at work. Whatever it leaves undone stays in the backlog."""
    process = None
    if wanted and store.database.folder and (os.cpu_count() or 1) > 1:
        with suppress(OSError):
            process = children.start(__name__, store.database.folder)
    try:
        yield lambda: process is not None and process.poll() is None
    finally:
        if process:
            process.communicate()


def _help(folder: Path) -> None:
    store, turns = (
        Store(Database(folder)),
        Turns(f"{folder.parent.name}.keywords", threading.Event()),
    )
    while store.database.is_usable():
        if not write_batch(store, turns, lambda: None):
            time.sleep(0.05)


if __name__ == "__main__":
    threading.Thread(target=lambda: (sys.stdin.buffer.read(), os._exit(0)), daemon=True).start()
    with suppress(StackroomError, OSError):  # the parent meets the same fault, and reports it
        _help(Path(sys.argv[1]))
    os._exit(0)
