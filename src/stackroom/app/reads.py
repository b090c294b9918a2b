"""Gives a read to the part that answers it, and has its reply worded."""

from dataclasses import replace

from stackroom.app.pipeline import Pipeline
from stackroom.browse import reading, sections
from stackroom.browse.comparing import compare
from stackroom.browse.overview import caveats_on, folder_named, overview_of
from stackroom.browse.threads import thread_of_mail
from stackroom.documents.spellings import other_spellings
from stackroom.documents.unsearched import Unsearched
from stackroom.errors import RequestError
from stackroom.indexing.health import Health
from stackroom.reply import parts
from stackroom.reply.comparisons import comparison_text
from stackroom.reply.overviews import overview_text
from stackroom.reply.reads import text_of_read
from stackroom.reply.rows import rows_text
from stackroom.reply.threads import thread_text
from stackroom.reply.wording import health_notes, notes_on
from stackroom.request import Filters, Wanted
from stackroom.results import Overview
from stackroom.storage.catalog.records import DocumentRecord
from stackroom.storage.index import Index


def read(pipeline: Pipeline, index: Index, given: str, wanted: Wanted) -> str:
    documents = pipeline.documents
    document = documents.look_up(index, given)
    if document and not document.skip and pipeline.gate.view().shows(document.source):
        return _of_file(pipeline, index, document, "", wanted)
    folder = find_folder(pipeline, index, given)
    if folder is not None:
        return _of_folder(pipeline, index, folder, wanted)
    name, anchor = documents.name_and_anchor(index, given)
    return _of_file(pipeline, index, documents.find(index, name), anchor, wanted)


def find_folder(pipeline: Pipeline, index: Index, given: str) -> str | None:
    """The prefix of the sources in the folder so named, or None if no visible one is."""
    inventory, skipped = pipeline.selector.inventory(index), pipeline.selector.skipped(index)
    folder = folder_named(
        inventory, skipped, "/" if given == "/" else pipeline.folders.as_source(given)
    )
    if folder is not None or pipeline.documents.sources_called(index, given):
        return folder
    others = (
        folder_named(inventory, skipped, each) for each in other_spellings(given, pipeline.folders)
    )
    return next(filter(None, others), None)


def overview(pipeline: Pipeline, index: Index, folder: str) -> Overview:
    inventory, skipped = pipeline.selector.inventory(index), pipeline.selector.skipped(index)
    notes = _notes_on_folder(pipeline, index, folder)
    return replace(overview_of(inventory, skipped, folder), notes=tuple(notes))


def text_notes(pipeline: Pipeline, health: Health) -> list[str]:
    """For a reply that needs no vectors."""
    return health_notes(replace(health, embedded=None), pipeline.folders)


def _notes_on_folder(pipeline: Pipeline, index: Index, folder: str) -> list[str]:
    inventory, skipped = pipeline.selector.inventory(index), pipeline.selector.skipped(index)
    health = pipeline.monitor.health(index)
    return notes_on(caveats_on(inventory, skipped, folder)) + text_notes(pipeline, health)


def _of_folder(pipeline: Pipeline, index: Index, folder: str, wanted: Wanted) -> str:
    if wanted.compare or wanted.thread:
        raise RequestError(f"{folder or '/'} is a folder; name one of the files in it")
    if not wanted.sql:
        return overview_text(overview(pipeline, index, folder), wanted)
    notes = _notes_on_folder(pipeline, index, folder)
    notes += notes_on(Unsearched(pipeline.selector, index, Filters(path=folder or None)).unread())
    queried = pipeline.querying.on_folder(index, folder, wanted)
    roots = pipeline.folders.roots
    path = (
        pipeline.folders.path(folder) if folder else ", ".join(each.absolute([]) for each in roots)
    )
    return rows_text(queried, path, wanted, notes)


def _of_file(
    pipeline: Pipeline, index: Index, document: DocumentRecord, anchor: str, wanted: Wanted
) -> str:
    documents, source = pipeline.documents, document.source
    path = pipeline.folders.printed_path(document.file)
    if anchor and (wanted.sql or wanted.compare):
        raise RequestError(f"sql and compare take a whole file; give just {source} as source")
    if wanted.sql:
        return rows_text(pipeline.querying.on_file(document, wanted), path, wanted, [])
    if wanted.compare:
        old = documents.find(index, wanted.compare)
        return comparison_text(compare(documents, old, document), wanted)
    if wanted.thread:
        notes = text_notes(pipeline, pipeline.monitor.health(index))
        thread = thread_of_mail(documents, pipeline.selector.inventory(index), document)
        return thread_text(source, thread, wanted, notes)
    if wanted.outline:
        return parts.outline_text(source, path, reading.whole(documents, document), wanted)

    linked_from = [each.source for each in pipeline.selector.links(index).backlinks(source)]
    if not anchor:
        return text_of_read(reading.read(index, documents, document, wanted), path, linked_from)
    parsed = reading.whole(documents, document)
    fitting = sections.named_by(anchor, parsed)
    if not fitting:
        return parts.missing_anchor_text(source, anchor, sections.nearest_to(anchor, parsed))
    stretch = reading.stretch_of(source, parsed, fitting[0].stretch(wanted))
    notes = parts.note_on_namesakes(fitting[1:], parsed)
    return "\n".join([text_of_read(stretch, path, linked_from), *notes])
