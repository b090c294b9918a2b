"""Explains where a file ranks for a question, or why it cannot rank at all."""

import os
from collections.abc import Iterable
from contextlib import suppress

from stackroom.app.pipeline import Pipeline
from stackroom.errors import PartError
from stackroom.parts import FileFilter
from stackroom.printable import one_line
from stackroom.request import MOST_HITS, SearchRequest
from stackroom.search.parse.query import QueryVector
from stackroom.search.parse.question import Question
from stackroom.search.retrieve.by_meaning import ask_backend
from stackroom.search.retrieve.candidates import Candidate, by_document
from stackroom.search.score.scorer import Ranking
from stackroom.search.search import Search
from stackroom.sources.gate.gate import OUT_OF_SCOPE
from stackroom.sources.skips import SkipKind
from stackroom.storage.catalog.records import DocumentRecord, segment_of
from stackroom.storage.database import retried_if_replaced
from stackroom.storage.index import Index

_DEPTH = 1000  # passages looked at on each side


@retried_if_replaced
def why(pipeline: Pipeline, query: str, given: str) -> list[str]:
    index = pipeline.indexes.get()
    known = pipeline.documents.look_up(index, given)
    source = known.source if known else pipeline.folders.as_source(given)
    if not _is_on_disk(pipeline, source):
        return [f"{one_line(given)} is not in these folders. Give it as a hit would print it."]
    view = pipeline.gate.refresh()
    skip = view.skip_for(source)
    if skip is OUT_OF_SCOPE:
        cause = view.fault or "this --scope or --team does not see it."
        return [f"{source} is out of scope: {cause}"]
    if skip and known and not known.skip:  # by a rule that is newer than the index
        return [f"{source} is ignored: {skip.reason}."]

    names = source.split("/")
    folders_above = ("/".join(names[:depth]) + "/" for depth in range(1, len(names) + 1))
    for entry in filter(None, map(index.catalog.document, (source, *folders_above))):
        if not entry.skip:
            return _ranking(pipeline, index, query, entry)
        is_by_rule = entry.skip not in (SkipKind.UNREADABLE, SkipKind.EMPTY, SkipKind.UNAVAILABLE)
        verdict = "ignored" if is_by_rule else "unreadable"
        if entry.source != source:
            verdict += f", as is all of {entry.source}"
        return [f"{source} is {verdict}: {entry.reason}."]
    return [f"{source} is not in the index; if it is a folder, name a file in it."]


def _is_on_disk(pipeline: Pipeline, source: str) -> bool:
    if "\0" in source or os.path.isabs(source) or ".." in source.split("/"):
        return False
    has_a_root = any(source.startswith(root.prefix) for root in pipeline.folders.roots)
    return has_a_root and os.path.lexists(pipeline.folders.path(source))


def _ranking(pipeline: Pipeline, index: Index, query: str, document: DocumentRecord) -> list[str]:
    where = pipeline.selector.select(index).where
    ranking = pipeline.search.run(index, SearchRequest(query, MOST_HITS)).ranking
    if not ranking.wordings:
        return [f"{document.source} is not found."]
    question, query_vector = ranking.wordings[0]
    leaders = [group[0] for group in by_document(ranking.candidates)]
    best = _best_of(document, ranking, pipeline.search, index)

    by_keywords = index.keywords.snapshot().passages.best(question.ranking, _DEPTH, where)
    by_vector = _nearest(query_vector, frozenset(index.shown_segments(document.id)), where)
    vector_rank = (
        "none (not yet embedded)" if by_vector is None else _rank(index, by_vector, document)
    )
    is_outranked = leaders and leaders[0].document.id != document.id
    return [
        f"{document.source} {_verdict(leaders, document)}.",
        f"keyword rank   {_rank(index, by_keywords, document)}",
        f"vector rank    {vector_rank}",
        f"final rank     {_rank(index, [leader.id for leader in leaders], document)}",
        *_best_passage(best, question),
        *([f"score          {_signals(best)}"] if best else []),
        *([f"first's score  {_signals(leaders[0])}"] if is_outranked else []),
        *(f"Note: {fault}." for fault in ranking.faults),
    ]


def _best_of(
    document: DocumentRecord, ranking: Ranking, search: Search, index: Index
) -> Candidate | None:
    """Its best passage. One that the search did not find is scored beside those that it did."""
    candidates = ranking.candidates
    if all(each.document.id != document.id for each in candidates):
        query = search.parser.parse(index, [ranking.wordings[0].question.text], None)
        own = search.retriever.within(index, query, ranking.wordings, document)
        candidates = search.scorer.weigh(own._replace(candidates=[*candidates, *own.candidates]))
    return next((each for each in candidates if each.document.id == document.id), None)


def _signals(candidate: Candidate) -> str:
    added = (f"{name} {value:+.3f}" for name, value in candidate.signals.items() if value)
    return f"{candidate.score:.3f}: {', '.join(added) or 'no signal'}"


def _nearest(
    query_vector: QueryVector | None, segments: frozenset[int], where: FileFilter | None
) -> list[int] | None:
    """The passages nearest to the query; None if the backend does not have these segments."""
    if not query_vector or not query_vector.vectors.backlog.has_begun():
        return None
    if segments.isdisjoint(query_vector.vectors.backlog.missing_by_segment()):
        with suppress(PartError):
            return ask_backend(query_vector, where, _DEPTH)
    return None


def _rank(index: Index, passages: Iterable[int], document: DocumentRecord) -> str:
    segments = list(dict.fromkeys(map(segment_of, passages)))
    owners = index.catalog.documents_by_segment(segments)
    order = list(dict.fromkeys(owners[segment].id for segment in segments if segment in owners))
    if document.id not in order:
        return f"none (not among {len(order)} files)"
    return str(order.index(document.id) + 1)


def _verdict(leaders: list[Candidate], document: DocumentRecord) -> str:
    if not leaders:
        return "is not found"
    first = leaders[0]
    if first.document.id == document.id:
        return "comes first, pinned by a correction" if first.pin else "comes first"
    return f"is outranked, first by {first.document.source}{' (pinned)' if first.pin else ''}"


def _best_passage(best: Candidate | None, question: Question) -> list[str]:
    matched = question.matched(best.passage.with_trail()) if best else frozenset()
    present = [word.text for word in question.words if word in matched]
    missing = [word.text for word in question.words if word not in matched]
    place = str(best.passage.place) if best else "none"
    if best and best.cosine is not None:
        place += f", cosine {best.cosine:.3f}"
    return [
        f"best passage   {place}",
        f"terms matched  {', '.join(present) or 'none'}",
        f"terms missing  {', '.join(missing) or 'none'}",
    ]
