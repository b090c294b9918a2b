"""Checks passages against the disk: one is shown only if its file still says it."""

from dataclasses import dataclass, replace
from typing import BinaryIO

from stackroom.errors import UnreadableError
from stackroom.query.candidates import Candidate
from stackroom.query.documents import Documents
from stackroom.query.question import Question
from stackroom.readers.segments import LARGEST_WHOLE_FILE
from stackroom.sources.contents import Content, open_source, read_content
from stackroom.sources.stamps import stamp
from stackroom.storage.index import Index
from stackroom.storage.passages import PassageMaker
from stackroom.storage.records import Names, segment_of

_PARSE_SECONDS = 2


@dataclass
class Freshness:
    documents: Documents
    passages: PassageMaker

    def check(self, index: Index, group: list[Candidate], question: Question) -> list[Candidate]:
        """One document's passages as they are now; none if it no longer answers the question.

        It neither waits for the indexer nor writes to the index. Raises `OSError` if the file
        cannot be opened, and `UnreadableError` if it has changed and is too slow to read again.
        """
        document = group[0].document
        parser = self.documents.parser
        with open_source(self.documents.folders, document.file) as (stream, status):
            if stamp(status) == document.stamp:
                return group
            now = document._replace(modified=status.st_mtime)
            group = [replace(candidate, document=now) for candidate in group]
            if parser.is_streamed(document.source, status.st_size):
                return _in_unchanged_segments(index, group, stream)
            content = read_content(stream, status, parser.limits.max_file_mb)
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
        document = best.document._replace(tags=Names.of(parsed).tags)
        passages = self.passages.of_document(document.source, parsed)
        by_key = {passage.key: passage for passage in reversed(passages)}  # the first of equals
        if best.passage.key in by_key:  # it may have moved to other lines
            return [
                replace(candidate, document=document, passage=by_key[candidate.passage.key])
                for candidate in group
                if candidate.passage.key in by_key
            ]
        successor = max(passages, key=question.coverage, default=None)
        if successor is None:
            return []
        if question.words and question.coverage(successor) <= question.coverage(best.passage) / 2:
            return []
        return [replace(best, document=document, passage=successor, shown=None)]


def _in_unchanged_segments(
    index: Index, group: list[Candidate], stream: BinaryIO
) -> list[Candidate]:
    """So the old text of a large file stays findable while the file grows."""
    unchanged = set()
    for id in {segment_of(candidate.id) for candidate in group}:
        segment = index.catalog.segment(id)
        if segment and segment.extent and segment.extent.read_if_unchanged(stream):
            unchanged.add(id)
    if not unchanged:
        raise UnreadableError("changed")
    return [candidate for candidate in group if segment_of(candidate.id) in unchanged]
