"""Looks for damage that no search has run into, and gives space back."""

import threading
import time

from stackroom.storage.index import Index
from stackroom.storage.upkeep import cleaning
from stackroom.storage.vectors.vector_index import VectorIndex

_QUICK_TO_VERIFY = 20_000  # passages; a larger index is verified daily, and not at every start
_LAST_MAINTAINED = "maintained"


def is_quick_to_verify(index: Index) -> bool:
    return index.catalog.totals().passages < _QUICK_TO_VERIFY


def maintain(index: Index, vectors: VectorIndex | None, closed: threading.Event) -> None:
    """Does its work once a day, in whichever process gets to it first."""
    last_time = index.catalog.fact(_LAST_MAINTAINED)
    if not index.database.folder or (last_time and last_time > time.time() - cleaning.DAY):
        return
    index.catalog.set_fact(_LAST_MAINTAINED, time.time())
    cleaning.expire_superseded_indexes()
    if last_time is None:  # the index has only just been made
        return
    index.verify()
    if vectors:
        vectors.verify()
    cleaning.drop_abandoned_backends(index)
    cleaning.drop_unused(cleaning.GRACE_SECONDS, closed)
