"""Once a document has been picked, picks the passages of it that answer, or else its opening."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from stackroom.document import LineKind
from stackroom.errors import PartError
from stackroom.readers.formats import is_code, is_markdown
from stackroom.search.parse.query import ParsedQuery, QueryParser, QueryVector, Wording
from stackroom.search.parse.question import Question
from stackroom.search.retrieve.candidates import Candidate, Pin
from stackroom.search.retrieve.retriever import DEPTH, Retriever
from stackroom.search.score.scorer import Scorer
from stackroom.search.select.naming import is_just_the_name, without_naming_words
from stackroom.storage.catalog.records import DocumentRecord, PassageRecord, opening_text
from stackroom.storage.index import Index

_PASSAGES_LOOKED_AT = 6
_SHORTEST_PROSE = 15  # letters
_comment = re.compile(r"^%%.*?%%", re.MULTILINE | re.DOTALL)
_not_prose = re.compile(
    r"""[\s\-=*_#>+]*  # a rule, or a bare marker
    | [\s\-]*[\w-]+::\s.*  # a property, as Logseq and Dataview write it
    | .{0,120}\.(png|jpe?g|gif|svg|webp|excalidraw|canvas|base|pdf|mp[34])(\s\S*|\))?\s*  # embedded
    """,
    re.VERBOSE | re.IGNORECASE,
)
# At the very top of a note, what is left of its front matter.
_front_matter = re.compile(r"\A([\w -]+:( .*)?(\n|\Z)([ \t-].*(\n|\Z))*\n*)+")
_LAST_LINE_OF_FRONT_MATTER = 12  # at which a passage may begin, after a title, tags and aliases


class Finding(NamedTuple):
    """What becomes one hit."""

    ranked: Candidate  # the passage by which the document got its place
    passages: Sequence[Candidate]  # to show, best first; their scores compare only with one another
    wordings: Sequence[Wording] = ()  # by which those were chosen; none for an opening
    same_in: tuple[str, ...] = ()  # the sources of its identical copies
    versions: tuple[str, ...] = ()  # of those that have these passages too, but differ elsewhere

    @property
    def sources(self) -> tuple[str, ...]:
        return self.ranked.document.source, *self.same_in, *self.versions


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
        if self.query.questions[0].identifier or best.pin is Pin.PASSAGE:
            return finding
        if is_just_the_name(finding.wordings[0].question, document) and not is_code(
            document.source
        ):
            first = opening_of(self.index, document)
            return Finding(best, [first]) if first else finding
        if document.passages == 1:
            return finding

        opening = opening_text(passage for _, passage in self.index.shown_passages(document.id))
        questions = [
            without_naming_words(self.index, each, document, opening) for each in finding.wordings
        ]
        vectors = [
            self.parser.threads.soon(self._vector_for, question, whole)
            for question, whole in zip(questions, finding.wordings, strict=True)
        ]
        wordings = list(map(Wording, questions, (vector.result() for vector in vectors)))
        ranked = _led_by_the_body(self.rank_within(document, wordings))
        return Finding(best, ranked or finding.passages, wordings)

    def _vector_for(self, shortened: Question, whole: Wording) -> QueryVector | None:
        text = shortened.text
        if whole.vector and text != whole.question.text and text not in self._vectors:
            with suppress(PartError):
                self._vectors[text] = self.parser.embed(self.index, text)
        return self._vectors.get(text, whole.vector)


def _led_by_the_body(ranked: Sequence[Candidate]) -> Sequence[Candidate]:
    """Front matter leads only if the question's words stand nowhere else."""
    if not ranked or not ranked[0].signals.get("front matter"):
        return ranked
    body = (each for each in ranked if not each.signals.get("front matter"))
    leader = next(
        (each for each in body if any(match.passage_bm25 for match in each.matches)), ranked[0]
    )
    return [leader, *(each for each in ranked if each is not leader)]


def opening_of(index: Index, document: DocumentRecord) -> Candidate | None:
    """Its first passage with prose, or else its very first. `shown` holds just that prose."""
    segments = index.shown_segments(document.id)
    if not segments:
        return None
    count = _PASSAGES_LOOKED_AT if is_markdown(document.source) else 1
    passages = index.catalog.passages_of(segments[0], limit=count)
    candidates = [Candidate(id, document, passage) for id, passage in passages.items()]
    short_ones = []
    for candidate in candidates if is_markdown(document.source) else ():
        prose = _prose_in(candidate.passage, is_first=candidate.id == candidates[0].id)
        if prose.text.strip():
            candidate = candidate._replace(shown=prose)
            if sum(map(str.isalpha, prose.text)) >= _SHORTEST_PROSE:
                return candidate
            short_ones.append(candidate)
    return next(iter(short_ones or candidates), None)


def _prose_in(passage: PassageRecord, is_first: bool) -> PassageRecord:
    """The passage without its code, comments, properties and embedded files."""
    lines = [(kind, line) for kind, line in passage.lines() if kind is not LineKind.CODE]
    text = "\n".join(line for _, line in lines)
    if is_first and 1 < passage.place.first_line <= _LAST_LINE_OF_FRONT_MATTER:
        text = _front_matter.sub("", text)
    kept = set(_comment.sub("", text).split("\n"))
    lines = [
        (k, line)
        for k, line in lines
        if not line or (line in kept and not _not_prose.fullmatch(line))
    ]
    return passage._replace(
        text="\n".join(line for _, line in lines), layout="".join(kind for kind, _ in lines)
    )
