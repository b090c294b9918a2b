"""The requests that a library answers. Each is tried again if the index or the rules change."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from stackroom.app import reads
from stackroom.app.pipeline import Pipeline
from stackroom.browse import viewing
from stackroom.browse.listing import list_files
from stackroom.browse.reasons import reasons_for
from stackroom.caveats import Caveat, Degraded, NeedsOcr, Verdict, Without
from stackroom.corrections.spots import Spot, with_words
from stackroom.errors import PartError, RequestError
from stackroom.indexing.waiting import Progress
from stackroom.reply.hits import listed_results, ranked_results
from stackroom.reply.occurrences import exact_results
from stackroom.reply.reads import image_of
from stackroom.reply.wording import health_notes, notes_on
from stackroom.request import SearchRequest, Wanted
from stackroom.results import Overview, PageImage, Results, Status
from stackroom.search.parse.likeness import with_words_of
from stackroom.search.parse.question import Question
from stackroom.sources.gate.gate import OUT_OF_SCOPE, View
from stackroom.sources.skips import SkipKind
from stackroom.storage.database import retried_if_replaced
from stackroom.system import audit_log

_Arguments = ParamSpec("_Arguments")
_Reply = TypeVar("_Reply")
# Each pair of neighbouring characters in Chinese or Japanese, or a word in any other script.
_word = re.compile(r"(?=([\u3040-\u9fff]{2}))|([^\W_\u3040-\u9fff]+)")


def _through_the_gate(
    answer: Callable[Concatenate[Pipeline, _Arguments], _Reply],
) -> Callable[Concatenate[Pipeline, _Arguments], _Reply]:
    """Lets a reply out only if the rules that it was made under still stand, or begins anew."""

    @retried_if_replaced
    @wraps(answer)
    def gated(
        pipeline: Pipeline, /, *arguments: _Arguments.args, **keywords: _Arguments.kwargs
    ) -> _Reply:
        while True:
            view = refresh(pipeline)
            reply = answer(pipeline, *arguments, **keywords)
            if refresh(pipeline) is view:
                return reply

    def refresh(pipeline: Pipeline) -> View:
        with pipeline.priority.searching():
            return pipeline.gate.refresh()

    return gated


@_through_the_gate
def search(pipeline: Pipeline, request: SearchRequest) -> Results:
    pipeline.waiting.before_search()
    with pipeline.priority.searching():
        index = pipeline.indexes.get()
        # Taken first, so that a file which is indexed during the search does not go unmentioned.
        health = pipeline.monitor.health(index)
        faults: list[str] = []
        if request.filters.like:
            model = pipeline.documents.find(index, request.filters.like)
            request = with_words_of(index, model, request)
        if request.is_ranked:
            answer = pipeline.search.run(index, request)
            faults += answer.ranking.faults
            embedded = pipeline.monitor.embedded(index)  # the search may have loaded the embedder
            notes = health_notes(replace(health, embedded=embedded), pipeline.folders)
            page = answer.findings[request.offset :]
            reasons = reasons_for(index, pipeline.documents, request.filters, page)
            results = ranked_results(answer, request.offset, notes, reasons)
        elif request.is_exact:
            found = pipeline.exact.run(index, request, health.is_watched)
            results = exact_results(found, request, reads.text_notes(pipeline, health))
        else:
            listing = list_files(index, request, pipeline.selector, pipeline.search.freshness)
            page = [] if listing.is_bare(request) else listing.findings
            reasons = reasons_for(index, pipeline.documents, request.filters, page)
            results = listed_results(listing, request, reads.text_notes(pipeline, health), reasons)

    causes = faults or list(filter(None, [health.text_fault, health.vector_fault]))
    query = request.query if pipeline.settings.log_queries else None
    if causes or query:
        event = "degraded_search" if causes else "search"
        audit_log.record(event, causes=causes or None, query=query)
    return results


@_through_the_gate
def read(pipeline: Pipeline, source: str, wanted: Wanted) -> str:
    wanted.check()
    pipeline.waiting.before_search()
    with pipeline.priority.searching():
        return reads.read(pipeline, pipeline.indexes.get(), source, wanted)


@_through_the_gate
def image(pipeline: Pipeline, source: str, page: int) -> PageImage:
    pipeline.waiting.before_search()
    with pipeline.priority.searching():
        document = pipeline.documents.find(pipeline.indexes.get(), source, needs_text=False)
        return image_of(viewing.view(pipeline.documents, document, page))


@_through_the_gate
def overview(pipeline: Pipeline, source: str) -> Overview:
    pipeline.waiting.before_search()
    index = pipeline.indexes.get()
    folder = reads.find_folder(pipeline, index, source)
    if folder is None:
        file = pipeline.documents.find(index, source)  # this says what is wrong, if it is no file
        raise RequestError(f"{file.source} is a file; read it, or name a folder")
    return reads.overview(pipeline, index, folder)


@retried_if_replaced
def correct(pipeline: Pipeline, query: str, source: str, spot: Spot | None) -> str:
    """Returns the source as hits print it."""
    pipeline.gate.refresh()
    pipeline.waiting.before_search()
    index = pipeline.indexes.get()
    document = pipeline.documents.find(index, source)
    if spot:
        spot = with_words(spot, index, document)
    pipeline.corrections.add(index, query, document, spot)
    return document.source


@_through_the_gate
def highlights(pipeline: Pipeline, query: str, text: str) -> list[tuple[int, int]]:
    question = Question.parse(query, pipeline.indexes.get().keywords.snapshot())
    spans = (found.span(found.lastindex or 0) for found in _word.finditer(text))
    return [(start, end) for start, end in spans if question.matched(text[start:end])]


@_through_the_gate
def status(pipeline: Pipeline) -> Status:
    index = pipeline.indexes.get()
    caveats: list[Caveat] = []
    try:
        pipeline.vectors.open(index)
    except PartError as error:
        caveats.append(Degraded(Without.VECTORS, str(error)))
    if pipeline.selector.ocr_advice and pipeline.selector.scanned_pages(index):
        caveats.append(NeedsOcr(pipeline.selector.ocr_advice))
    health = pipeline.monitor.health(index)
    view = pipeline.gate.view()
    skipped = [
        each for each in index.catalog.skipped() if view.skip_for(each.source) is not OUT_OF_SCOPE
    ]
    known = [
        each for each in skipped if each.skip is not SkipKind.PRIVATE and view.knows_of(each.source)
    ]
    unlisted = [entry.source for entry in known if entry.skip is SkipKind.UNAVAILABLE]
    unavailable = tuple(dict.fromkeys([*health.unavailable_folders, *unlisted]))
    pipeline.warn_of_idle_patterns(index)
    notes = health_notes(replace(health, unavailable_folders=unavailable), pipeline.folders)
    return Status(
        files=health.files,
        chunks=health.passages,
        embedded=health.embedded or 0,
        skipped={entry.source: entry.reason or "" for entry in skipped},
        private=len(skipped) - len(known),
        notes=(*notes, *notes_on(caveats)),
        location=str(pipeline.index_folder) if pipeline.indexes.parent else None,
        disk=pipeline.disk_use(index),
        text_fault=health.text_fault,
        vector_fault=health.vector_fault,
    )


def reindex(pipeline: Pipeline, full: bool, seconds: float, progress: Progress) -> Status:
    pipeline.gate.refresh(at_once=True)
    before = pipeline.committer.tally
    goes_on = pipeline.waiting.reindex(full, seconds, progress)
    counts = pipeline.committer.tally - before
    updated, removed = counts["updated"], counts["removed"]
    now = status(pipeline)
    audit_log.record("reindex", full=full, files=now.files, updated=updated, removed=removed)
    notes = (*now.notes, *notes_on([Verdict.STILL_INDEXING] if goes_on else []))
    return replace(now, updated=updated, removed=removed, notes=notes)
