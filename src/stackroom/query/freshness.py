"""The disk is the truth: a passage is shown only if its file still says it."""

from dataclasses import dataclass, replace

from stackroom.errors import UnreadableError
from stackroom.index.records import records
from stackroom.parts import Chunker
from stackroom.query.question import Question
from stackroom.query.ranking import Candidate
from stackroom.readers.loader import Loader

_QUICK_TO_READ = 500_000  # bytes


@dataclass
class Freshness:
    loader: Loader
    chunker: Chunker

    def check(self, passages: list[Candidate], question: Question) -> list[Candidate]:
        """One file's passages as they are now. It neither waits for the indexer nor writes to the index.

        Raises `OSError` if the file cannot be opened, and `UnreadableError` if it changed and is slow to read again.
        """
        file = passages[0].file
        if self.loader.stamp(file.source) == file.stamp:
            return passages
        content = self.loader.content(file.source)
        now = file._replace(modified=content.modified)
        if content.digest == file.digest:
            return [replace(passage, file=now) for passage in passages]
        if len(content.data) > _QUICK_TO_READ:
            raise UnreadableError("changed")
        document = self.loader.parse(file.source, content.data, seconds=2)
        now = now._replace(tags="\n".join(document.tags))
        current = {record.key: record for record in reversed(records(document, self.chunker))}
        if passages[0].record.key in current:
            return [
                replace(p, file=now, record=current[p.record.key])
                for p in passages
                if p.record.key in current
            ]
        best = max(reversed(current.values()), key=question.coverage, default=None)
        if best is None or (
            question.words and question.coverage(best) <= question.coverage(passages[0].record) / 2
        ):
            return []
        return [replace(passages[0], file=now, record=best)]
