"""Fills a backend from the catalog, one batch at a time, embedding only what the vector store lacks."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import PartError
from stackroom.index.meaning import VectorSide
from stackroom.index.records import Record, file_of, text_to_embed
from stackroom.parts import part_errors

_MOST_IN_A_BATCH = 2000


class Filler:
    def __init__(self, give_way: Callable[[], None]) -> None:
        self._give_way = give_way
        self._batch = 4  # passages to embed at a time; it follows the embedder's speed
        self._refilled = False

    def step(self, side: VectorSide, seconds: float) -> bool:
        """Works for about this long, and says whether there may be more to do."""
        with side.turns.take():
            expected = side.backlog.settled_count()
            with part_errors("backend"):
                held = None if expected is None else side.backend.count()
            if expected is not None and held == expected:
                self._refilled = False
                return False
            if expected is not None and self._refilled:
                self._refilled = False
                raise PartError(
                    f"the backend holds {held:,} vectors after it was given {expected:,}"
                )
            if expected is not None or not side.backlog.is_open():  # it has lost some, or is new
                self._refilled = expected is not None
                side.backlog.end()  # so that after a crash here it is emptied again
                with part_errors("backend"):
                    side.backend.delete_all()
                side.backlog.begin()
            self._fill(side, seconds)
            return True

    def _fill(self, side: VectorSide, seconds: float) -> None:
        if deleted := side.backlog.leftovers():
            with part_errors("backend"):
                side.backend.delete(deleted)
        catalog = side.store.catalog
        passages: dict[int, Record] = {}
        wanted: dict[bytes, int] = {}
        vectors: dict[bytes, NDArray[np.float32]] = {}
        done: dict[int, int] = {}
        for file, start in side.backlog.next(_MOST_IN_A_BATCH):
            self._give_way()
            records = catalog.passages_of(file, start, _MOST_IN_A_BATCH - len(passages))
            vectors |= side.vectors.get([record.key for record in records.values()])
            done[file] = start
            for id, record in records.items():
                if len(wanted) >= self._batch:
                    break
                passages[id], done[file] = record, done[file] + 1
                if record.key not in vectors:
                    wanted[record.key] = id
            if len(wanted) >= self._batch or len(passages) >= _MOST_IN_A_BATCH:
                break
        files = catalog.files(
            list(done)
        )  # any that has gone by now is a leftover, and its passages are dropped here
        passages = {id: record for id, record in passages.items() if file_of(id) in files}
        texts = {
            key: text_to_embed(passages[id], files[file_of(id)].source, files[file_of(id)].title)
            for key, id in wanted.items()
            if id in passages
        }
        if texts:
            fresh = dict(zip(texts, self._embed(side, list(texts.values()), seconds), strict=True))
            side.vectors.put(fresh)
            vectors |= fresh
        if ready := [id for id, record in passages.items() if record.key in vectors]:
            matrix = np.stack([vectors[passages[id].key] for id in ready])
            with part_errors("backend"):
                side.backend.upsert(ready, [file_of(id) for id in ready], matrix)
        side.backlog.strike(deleted, done)

    def _embed(
        self, side: VectorSide, texts: list[str], seconds: float
    ) -> list[NDArray[np.float32]]:
        started = time.monotonic()
        vectors = side.embedder.embed_passages(texts)
        side.check_width(vectors)
        fitting = int(len(texts) * seconds / max(time.monotonic() - started, 1e-3))
        self._batch = max(4, min(fitting, self._batch * 4, _MOST_IN_A_BATCH))
        return list(
            vectors.astype(np.float16).astype(np.float32)
        )  # as stored, so that a refill changes no score
