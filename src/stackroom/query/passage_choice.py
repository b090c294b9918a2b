"""Once a document has been picked, picks the passages of it that answer."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from stackroom.errors import PartError
from stackroom.query import prose
from stackroom.query.candidates import Candidate, QueryVector, Wording
from stackroom.query.focus import Focus
from stackroom.query.question import Question
from stackroom.query.retrieval import Retrieved, Retriever
from stackroom.readers.formats import is_code
from stackroom.storage.catalog.records import DocumentRecord, first_passage_of
from stackroom.storage.index import Index


@dataclass
class Finding:
    """What becomes one hit."""

    ranked: Candidate  # the passage by which the document got its place
    passages: list[Candidate]  # to show, best first; their scores compare only with one another
    questions: Sequence[Question]  # by which those were chosen
    same_in: tuple[str, ...] = ()  # the sources of its copies


class PassageChooser:
    """For one search. It remembers the vectors of the shortened queries."""

    def __init__(self, index: Index, retriever: Retriever, found: Retrieved) -> None:
        self._index = index
        self._retriever = retriever
        self._found = found
        self._vectors: dict[str, QueryVector | None] = {}

    def as_ranked(self, group: list[Candidate]) -> Finding:
        return Finding(group[0], group, [wording.question for wording in self._found.wordings])

    def choose(self, group: list[Candidate]) -> Finding:
        """`group` are the document's candidates, as the whole query has ranked them."""
        finding = self.as_ranked(group)
        best, document = group[0], group[0].document
        segments = self._index.shown_segments(document.id)
        openings = self._index.catalog.passages_of(segments[0], limit=1) if segments else {}
        if not openings or self._found.question.identifier:
            return finding

        first = first_passage_of(segments[0])
        focuses = [Focus(each.question, document, openings[first]) for each in self._found.wordings]
        if focuses[0].is_just_the_name() and not is_code(document.source):
            return self._introduction(finding, document)
        if document.passages == 1:
            return finding

        opening_leads = any(candidate.id == first for candidate in group[:2])
        wordings = [
            self._focused(focus, wording, opening_leads)
            for focus, wording in zip(focuses, self._found.wordings, strict=True)
        ]
        if wordings == self._found.wordings:
            return finding
        within = replace(self._found, wordings=wordings, candidates=[])
        self._retriever.rank_within(self._index, within, segments, document.passages)
        passages = [replace(candidate, pinned=best.pinned) for candidate in within.candidates]
        return Finding(best, passages or group, [wording.question for wording in wordings])

    def _introduction(self, finding: Finding, document: DocumentRecord) -> Finding:
        opening = prose.opening_of(self._index, document)
        if not opening:
            return finding
        return Finding(finding.ranked, [replace(opening, pinned=finding.ranked.pinned)], [])

    def _focused(self, focus: Focus, wording: Wording, opening_leads: bool) -> Wording:
        """Embedding again takes time, so that is done only where the names are seen to mislead."""
        text = focus.without_pointers()
        if text:
            question = Question.parse(text, self._index.keywords.snapshot())
            return Wording(question, self._embed(text, wording))
        shortened = focus.without_names()
        if not shortened:
            return wording
        vector = self._embed(shortened.text, wording) if opening_leads else wording.vector
        return Wording(shortened, vector)

    def _embed(self, text: str, whole: Wording) -> QueryVector | None:
        if whole.vector and text not in self._vectors:
            with suppress(PartError):
                self._vectors[text] = self._retriever.embed(self._index, text)
        return self._vectors.get(text, whole.vector)
