"""Once a document has been picked, picks the passages of it that answer."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from stackroom.errors import PartError
from stackroom.readers.formats import is_code
from stackroom.search.parse.query import ParsedQuery, QueryParser, QueryVector, Wording
from stackroom.search.parse.question import Question
from stackroom.search.retrieve.candidates import Candidate, Pin
from stackroom.search.retrieve.retriever import DEPTH, Retriever
from stackroom.search.score.scorer import Scorer
from stackroom.search.select.focus import Focus
from stackroom.search.select.opening import opening_of
from stackroom.storage.catalog.records import DocumentRecord, first_passage_of
from stackroom.storage.index import Index


class Finding(NamedTuple):
    """What becomes one hit."""

    ranked: Candidate  # the passage by which the document got its place
    passages: Sequence[Candidate]  # to show, best first; their scores compare only with one another
    wordings: Sequence[Wording] = ()  # by which those were chosen; none for an opening
    same_in: tuple[str, ...] = ()  # the sources of its copies


@dataclass
class PassageChooser:
    """For one search. It remembers the vectors of the shortened queries."""

    index: Index
    query: ParsedQuery
    parser: QueryParser
    retriever: Retriever
    scorer: Scorer
    _vectors: dict[str, QueryVector | None] = field(default_factory=dict)

    def rank_within(
        self, document: DocumentRecord, wordings: Sequence[Wording], depth: int = DEPTH
    ) -> list[Candidate]:
        pool = self.retriever.within(self.index, self.query, wordings, document, depth)
        return self.scorer.weigh(pool)

    def choose(self, finding: Finding) -> Finding:
        """Ranks its passages again, without the words that only name its document."""
        best, document = finding.ranked, finding.ranked.document
        segments = self.index.shown_segments(document.id)
        openings = self.index.catalog.passages_of(segments[0], limit=1) if segments else {}
        if not openings or self.query.questions[0].identifier or best.pin is Pin.PASSAGE:
            return finding

        first = first_passage_of(segments[0])
        focuses = [Focus(each.question, document, openings[first]) for each in finding.wordings]
        if focuses[0].is_just_the_name() and not is_code(document.source):
            opening = opening_of(self.index, document)
            return Finding(best, [opening]) if opening else finding
        if document.passages == 1:
            return finding

        opening_leads = any(candidate.id == first for candidate in finding.passages[:2])
        wordings = [
            self._focused(focus, wording, opening_leads)
            for focus, wording in zip(focuses, finding.wordings, strict=True)
        ]
        if wordings == finding.wordings:
            return finding
        return Finding(best, self.rank_within(document, wordings) or finding.passages, wordings)

    def _focused(self, focus: Focus, wording: Wording, opening_leads: bool) -> Wording:
        """Embedding again takes time, so that is done only where the names are seen to mislead."""
        text = focus.without_pointers()
        if text:
            question = Question.parse(text, self.index.keywords.snapshot())
            return Wording(question, self._embed(text, wording))
        shortened = focus.without_names()
        if not shortened:
            return wording
        vector = self._embed(shortened.text, wording) if opening_leads else wording.vector
        return Wording(shortened, vector)

    def _embed(self, text: str, whole: Wording) -> QueryVector | None:
        if whole.vector and text not in self._vectors:
            with suppress(PartError):
                self._vectors[text] = self.parser.embed(self.index, text)
        return self._vectors.get(text, whole.vector)
