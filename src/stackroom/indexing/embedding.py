"""Fills a backend from the catalog, a batch at a time, embedding only what no store has yet."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from stackroom.errors import PartError
from stackroom.indexing.scheduler import Outcome
from stackroom.parts import part_errors
from stackroom.storage.catalog.records import PassageRecord, embedded_text, segment_of
from stackroom.storage.locks import taking_turns
from stackroom.storage.vectors.vector_index import VectorIndex
from stackroom.storage.vectors.vectors import as_stored
from stackroom.system import locations
from stackroom.system.threads import Threads, release_free_memory

_MOST_PASSAGES = 2000
_MOST_SEGMENTS = 500
_FEWEST_TO_EMBED = 4
_AWAITED_BATCH_SECONDS = 1.5
_BACKGROUND_BATCH_SECONDS = 0.5
_WAIT_FOR_TURN_SECONDS = 3


@dataclass
class _Batch:
    deleted: list[int]  # segments
    passages: dict[int, PassageRecord] = field(default_factory=dict)
    vectors: dict[bytes, NDArray[np.float32]] = field(default_factory=dict)
    to_embed: set[bytes] = field(default_factory=set)  # the keys that have no vector yet
    done: dict[int, int] = field(default_factory=dict)  # for each segment, after this batch


class EmbeddingJob:
    def __init__(
        self, threads: Threads, pause: Callable[[], None], closed: threading.Event
    ) -> None:
        self._threads = threads
        self._pause = pause
        self._closed = closed
        self._texts_in_a_batch = _FEWEST_TO_EMBED  # it follows the embedder's speed
        self._has_just_refilled = False

    def step(self, vectors: VectorIndex, is_awaited: bool) -> Outcome:
        """While nobody waits for it, it works in shorter batches, and at low priority."""
        _ = vectors.calibration  # worked out here, so that no search has to
        if vectors.backlog.has_begun() and self._is_complete(vectors):
            vectors.backlog.mark_used()
            return Outcome.DONE
        # All processes with this embedder take turns, so that no text is embedded twice.
        is_shared = vectors.store.database.folder is not None
        lease = f"{locations.key(vectors.embedder.name)}-embed" if is_shared else None
        with taking_turns(lease, self._closed, _WAIT_FOR_TURN_SECONDS) as has_turn:
            if not has_turn:
                return Outcome.BLOCKED
            self._begin_if_new(vectors)
            while vectors.searched:
                vectors.backlog.move_ahead(vectors.searched.popleft())
            batch = self._choose(vectors)
            self._embed(vectors, batch, is_awaited)
            self._store(vectors, batch)
        release_free_memory()
        return Outcome.MORE

    def _is_complete(self, vectors: VectorIndex) -> bool:
        """A backend that should be complete and is not has lost vectors, and will be refilled."""
        catalog = vectors.index.catalog
        version = catalog.totals().version
        expected = vectors.backlog.expected_count()
        if expected is None:
            return False
        with part_errors("backend"):
            held = vectors.backend.count()
        if held == expected:
            self._has_just_refilled = False
            return True
        if catalog.totals().version != version or not vectors.backlog.is_done():
            return False  # another process is at work
        if self._has_just_refilled:
            self._has_just_refilled = False
            raise PartError(f"the backend holds {held:,} vectors after it was given {expected:,}")
        self._has_just_refilled = True
        vectors.backlog.end()
        return False

    def _begin_if_new(self, vectors: VectorIndex) -> None:
        with vectors.index.database.locked(vectors.place):
            if not vectors.backlog.has_begun():
                with part_errors("backend"):
                    vectors.backend.delete_all()
                vectors.backlog.begin()

    def _choose(self, vectors: VectorIndex) -> _Batch:
        """The most urgent passages, up to the point where enough of them need embedding."""
        batch = _Batch(vectors.backlog.leftovers())
        for waiting in vectors.backlog.next(_MOST_SEGMENTS):
            self._pause()
            segment, done = waiting.segment, waiting.done
            room = _MOST_PASSAGES - len(batch.passages)
            passages = vectors.index.catalog.passages_of(segment, done, room)
            batch.vectors |= vectors.store.get([passage.key for passage in passages.values()])
            batch.done[segment] = done
            for id, passage in passages.items():
                batch.passages[id] = passage
                batch.done[segment] += 1
                if passage.key not in batch.vectors:
                    batch.to_embed.add(passage.key)
                if len(batch.to_embed) >= self._texts_in_a_batch:
                    return batch
            if len(batch.passages) >= _MOST_PASSAGES:
                break
        return batch

    def _embed(self, vectors: VectorIndex, batch: _Batch, is_awaited: bool) -> None:
        documents = vectors.index.catalog.documents_by_segment(list(batch.done))
        texts: dict[bytes, str] = {}
        for id, passage in batch.passages.items():
            document = documents.get(segment_of(id))  # it may have been removed by now
            if document and passage.key in batch.to_embed and passage.key not in texts:
                texts[passage.key] = embedded_text(passage, document)
        if not texts:
            return

        # A thread cannot take its priority back, so each batch has a thread of its own.
        started = time.monotonic()
        embedded = self._threads.start(
            "embed",
            lambda: vectors.embedder.embed_passages(list(texts.values())),
            low_priority=not is_awaited,
        ).result()
        seconds = _AWAITED_BATCH_SECONDS if is_awaited else _BACKGROUND_BATCH_SECONDS
        fitting = int(len(texts) * seconds / max(time.monotonic() - started, 1e-3))
        largest = min(self._texts_in_a_batch * 4, _MOST_PASSAGES)
        self._texts_in_a_batch = max(min(fitting, largest), _FEWEST_TO_EMBED)

        vectors.check_dimensions(embedded)
        fresh = dict(zip(texts, as_stored(embedded), strict=True))
        vectors.store.put(fresh)
        batch.vectors |= fresh

    def _store(self, vectors: VectorIndex, batch: _Batch) -> None:
        """A segment that is removed from here on becomes a leftover, for a later batch."""
        with vectors.index.database.locked(vectors.place):
            present = vectors.index.catalog.documents_by_segment(list(batch.done))
            ids = [id for id in batch.passages if segment_of(id) in present]
            with part_errors("backend"):
                if batch.deleted:
                    vectors.backend.delete(batch.deleted)
                if ids:
                    matrix = np.stack([batch.vectors[batch.passages[id].key] for id in ids])
                    vectors.backend.upsert(ids, [segment_of(id) for id in ids], matrix)
            vectors.backlog.strike(batch.deleted, batch.done)
