"""Cuts a parsed document into the passages that the catalog stores."""

import threading
from contextlib import AbstractContextManager, nullcontext

from stackroom.document import Document, Passage
from stackroom.errors import StackroomError, UnreadableError
from stackroom.parts import Chunker
from stackroom.printable import one_line
from stackroom.readers.segments import Segment
from stackroom.storage.catalog.records import PassageRecord, passage_records


class PassageMaker:
    """Raises `UnreadableError` if the chunker fails on a document, which then costs only itself."""

    def __init__(self, chunker: Chunker, is_built_in: bool) -> None:
        self._chunker = chunker
        # Nothing says that someone else's chunker is safe to share between threads.
        self._lock: AbstractContextManager[object] = (
            nullcontext() if is_built_in else threading.Lock()
        )

    def of_document(self, source: str, document: Document) -> list[PassageRecord]:
        return passage_records(source, document, self._chunk(document))

    def of_segment(self, source: str, segment: Segment) -> list[PassageRecord]:
        records = self.of_document(source, segment.document)
        placed = ((record, segment.in_file(record.place)) for record in records)
        return [record._replace(place=place) for record, place in placed if place]

    def _chunk(self, document: Document) -> list[Passage]:
        try:
            with self._lock:
                return list(self._chunker.chunk(document))
        except StackroomError:
            raise
        except Exception as error:
            raise UnreadableError(
                f"the chunker failed on it ({one_line(repr(error), 80)})"
            ) from error
