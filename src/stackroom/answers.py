"""The requests that a library answers from its index. Each is tried again if that is replaced."""

import re
from dataclasses import replace

from stackroom import audit_log
from stackroom.corrections.spots import Spot, with_words
from stackroom.errors import PartError
from stackroom.notes import health_notes
from stackroom.query import reading
from stackroom.query.excerpts import Wanted
from stackroom.query.question import Question
from stackroom.request import SearchRequest
from stackroom.results import Results, Status
from stackroom.sources.skips import SkipKind
from stackroom.storage.database import retried_if_replaced
from stackroom.wiring import Pipeline

# Each pair of neighbouring characters in Chinese or Japanese, or a word in any other script.
_word = re.compile(r"(?=([\u3040-\u9fff]{2}))|([^\W_\u3040-\u9fff]+)")


@retried_if_replaced
def search(pipeline: Pipeline, request: SearchRequest) -> Results:
    pipeline.waiting.before_search()
    with pipeline.priority.searching():
        index = pipeline.indexes.get()
        # Taken first, so that a file which is indexed during the search does not go unmentioned.
        health = pipeline.monitor.health(index)

        def notes() -> list[str]:
            embedded = pipeline.monitor.embedded(index)  # the search may have loaded the embedder
            return health_notes(replace(health, embedded=embedded), pipeline.folders)

        results, found = pipeline.search.run(index, request, notes)

    causes = found.faults or list(filter(None, [health.text_fault, health.vector_fault]))
    query = request.query if pipeline.settings.log_queries else None
    if causes or query:
        event = "degraded_search" if causes else "search"
        audit_log.record(event, causes=causes or None, query=query)
    return results


@retried_if_replaced
def read(pipeline: Pipeline, source: str, wanted: Wanted) -> str:
    pipeline.waiting.before_search()
    with pipeline.priority.searching():
        return reading.read(pipeline.indexes.get(), pipeline.documents, source, wanted)


@retried_if_replaced
def correct(pipeline: Pipeline, query: str, source: str, spot: Spot | None) -> str:
    """Returns the source as hits print it."""
    pipeline.waiting.before_search()
    index = pipeline.indexes.get()
    document = pipeline.documents.find(index, source)
    if spot:
        spot = with_words(spot, index.catalog, document)
    pipeline.corrections.add(index, query, document, spot)
    return document.source


@retried_if_replaced
def highlights(pipeline: Pipeline, query: str, text: str) -> list[tuple[int, int]]:
    question = Question.parse(query, pipeline.indexes.get().keywords.snapshot())
    spans = (found.span(found.lastindex or 0) for found in _word.finditer(text))
    return [(start, end) for start, end in spans if question.matched(text[start:end])]


@retried_if_replaced
def status(pipeline: Pipeline) -> Status:
    index = pipeline.indexes.get()
    last_notes = []
    try:
        pipeline.vectors.open(index)
    except PartError as error:
        last_notes.append(f"Only keywords are searched: {error}.")
    health = pipeline.monitor.health(index)
    skipped = [
        entry for entry in index.catalog.skipped() if pipeline.visibility.shows(entry.source)
    ]
    unlisted = [entry.source for entry in skipped if entry.skip is SkipKind.UNAVAILABLE]
    unavailable = tuple(dict.fromkeys([*health.unavailable_folders, *unlisted]))
    pipeline.warn_of_idle_patterns(index)
    notes = health_notes(replace(health, unavailable_folders=unavailable), pipeline.folders)
    return Status(
        files=health.files,
        chunks=health.passages,
        embedded=health.embedded or 0,
        skipped={entry.source: entry.reason or "" for entry in skipped},
        notes=(*notes, *last_notes),
        location=str(pipeline.index_folder) if pipeline.indexes.parent else None,
        text_fault=health.text_fault,
        vector_fault=health.vector_fault,
    )
