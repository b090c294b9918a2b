"""Checks passages against the disk: one is shown only if its file still says it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import BinaryIO

from stackroom.caveats import Caveat, NotSearched, Omission, Verdict
from stackroom.documents.documents import Documents
from stackroom.errors import PartError, UnreadableError
from stackroom.readers.segments import LARGEST_WHOLE_FILE
from stackroom.search.parse.question import Question
from stackroom.search.retrieve.candidates import Candidate
from stackroom.sources.contents import Content, open_source, stamp
from stackroom.storage.catalog.passage_maker import PassageMaker
from stackroom.storage.catalog.records import DocumentRecord, Names, segment_of
from stackroom.storage.index import Index

_PARSE_SECONDS = 2


@dataclass
class Checked:
    """The documents that have been checked against the disk during one request."""

    dropped: set[int] = field(default_factory=set)  # deleted, changed, hidden, or a mere quotation
    left_out: list[str] = field(default_factory=list)  # of those, the ones that may still answer
    gave_up: bool = False  # on replacing them

    @contextmanager
    def noting_faults(self, document: DocumentRecord) -> Iterator[None]:
        """Goes around a look at the document's file. One that has been deleted needs no note."""
        try:
            yield
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, UnreadableError, PartError):
            self.left_out.append(document.source)

    def still_valid(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return [each for each in candidates if each.document.id not in self.dropped]

    def caveats(self) -> list[Caveat]:
        left_out = list(dict.fromkeys(self.left_out))
        caveats: list[Caveat] = [NotSearched.of(Omission.CHANGED, left_out)] if left_out else []
        if self.gave_up and self.dropped:
            caveats.append(Verdict.TOO_MANY_CHANGES)
        return caveats


@dataclass
class Freshness:
    documents: Documents
    passages: PassageMaker

    def of(
        self, index: Index, group: Sequence[Candidate], question: Question, checked: Checked
    ) -> list[Candidate]:
        """As `check`, for the passages that the gate shows. A fault is noted, and gives none."""
        hidden = index.hidden_segments()
        shown = [candidate for candidate in group if segment_of(candidate.id) not in hidden]
        with checked.noting_faults(group[0].document):
            return self.check(index, shown, question) if shown else []
        return []

    def is_unchanged(self, document: DocumentRecord) -> bool:
        """Whether its file still has the content that was indexed."""
        with (
            suppress(OSError, UnreadableError),
            open_source(self.documents.folders, document.file) as (stream, status),
        ):
            if stamp(status) == document.stamp:
                return True
            if document.is_member or status.st_size <= LARGEST_WHOLE_FILE:
                content = self.documents.content(document, stream, status, is_hurried=True)
                return content.digest == document.digest
        return False

    def check(self, index: Index, group: list[Candidate], question: Question) -> list[Candidate]:
        """One document's passages as they are now; none if it no longer answers the question.

        It neither waits for the indexer nor writes to the index. Raises `OSError` if the file
        cannot be opened, and `UnreadableError` if it has changed and is too slow to read again.
        """
        document = group[0].document
        with open_source(self.documents.folders, document.file) as (stream, status):
            if stamp(status) == document.stamp:
                return group
            now = document if document.is_member else document._replace(modified=status.st_mtime)
            group = [candidate._replace(document=now) for candidate in group]
            if self.documents.is_streamed(document, status.st_size):
                return _in_unchanged_segments(index, group, stream)
            content = self.documents.content(document, stream, status, is_hurried=True)
        if content.digest == document.digest:
            return group
        if len(content.data) > LARGEST_WHOLE_FILE:
            raise UnreadableError("changed")
        return self._read_again(group, content, question)

    def _read_again(
        self, group: list[Candidate], content: Content, question: Question
    ) -> list[Candidate]:
        best = group[0]
        parsed = self.documents.parse(best.document.source, content, _PARSE_SECONDS)
        names = Names.of(best.document.source, parsed)
        document = best.document._replace(tags=names.tags, dated=names.dated, digest=content.digest)
        passages = self.passages.of_document(document.source, parsed)
        by_key = {passage.key: passage for passage in reversed(passages)}  # the first of equals
        if best.passage.key in by_key:  # it may have moved to other lines
            return [
                candidate._replace(document=document, passage=by_key[candidate.passage.key])
                for candidate in group
                if candidate.passage.key in by_key
            ]
        successor = max(passages, key=question.coverage, default=None)
        if successor is None:
            return []
        if question.words and question.coverage(successor) <= question.coverage(best.passage) / 2:
            return []
        return [best._replace(document=document, passage=successor, shown=None)]


def _in_unchanged_segments(
    index: Index, group: list[Candidate], stream: BinaryIO
) -> list[Candidate]:
    """The candidates whose segments are unchanged on disk, so a growing file stays findable."""
    unchanged = set()
    for id in {segment_of(candidate.id) for candidate in group}:
        segment = index.catalog.segment(id)
        if segment and segment.extent and segment.extent.read_if_unchanged(stream):
            unchanged.add(id)
    if not unchanged:
        raise UnreadableError("changed")
    return [candidate for candidate in group if segment_of(candidate.id) in unchanged]
