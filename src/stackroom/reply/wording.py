"""The words for each caveat, for the state of the index, and for the way to the next page."""

from collections.abc import Iterable

from stackroom import caveats
from stackroom.caveats import Caveat, NotSearched, Omission, Topic, Verdict, Without
from stackroom.indexing.health import Health, Pending
from stackroom.printable import counted, one_line
from stackroom.readers.mail.folders import DISCARDING_TAGS
from stackroom.request import LONGEST_LIST, SearchRequest
from stackroom.sources.folders import Folders

_REINDEX = "Run vectordb_reindex or `stackroom index`"
_VERDICTS = {
    Verdict.NO_MATCH: "Nothing matches. Try other words, or fewer filters.",
    Verdict.WEAK_MATCH: "Nothing matches well; the files may not hold the answer. "
    "These are only the nearest.",
    Verdict.QUOTE_NOT_FOUND: "No passage holds the quoted words as they stand.",
    Verdict.TOO_MANY_CHANGES: "So many files have changed since the last indexing that hits may "
    f"be missing. {_REINDEX}.",
    Verdict.TAKEN_LITERALLY: "The text was taken literally, with its quotation marks and signs; "
    "it is no pattern. Give just the bare text, and any alternatives in also.",
    Verdict.STILL_INDEXING: "Indexing goes on in the background; search works meanwhile.",
}
_DEGRADED = {
    Without.SOME_PART: "Degraded search: {}. These hits were found without it.",
    Without.CORRECTIONS: "Corrections are not applied: {}.",
    Without.VECTORS: "Only keywords are searched: {}.",
}
_OMISSIONS = {
    Omission.CHANGED: "Left out {first}{others}: changed or unreadable since the last indexing.",
    Omission.CHANGED_CONTAINER: "Changed since the last indexing, so matches may be missing: "
    f"{{sources}}. {_REINDEX}.",
    Omission.NAMESAKE: "Not read, though its name matches: {with_reasons}{and_others}.",
    Omission.UNREADABLE: "{files} could not be read, and so not searched: {with_reasons}{etc}",
    Omission.DISCARDED: "Left out: {messages} in spam or trash. "
    f"To search those, give {' or '.join(DISCARDING_TAGS)} as tag.",
    Omission.WAITING_FOR_OCR: "Scans and pictures are not searched until OCR has read them: "
    "{sources}.",
    Omission.PARTLY_READ: "Some parts are not searched, and a read marks each: {sources}.",
    Omission.OUTSIDE_LINK: "Links are not followed, so not searched: {sources}.",
    Omission.SKIPPED_FOLDER: "{first} is not searched: {reason}.",
    Omission.SKIPPED_CONTAINER: "{first} is {reason}.",
    Omission.SOURCE_OF_PAGES: "Web pages are searched as they read, not in their markup and "
    "scripts: {sources}.",
    Omission.WRITTEN_OTHERWISE: "These words stand in this order, but over a line break or with "
    "other signs or endings, in {sources}. To see them, search without exact, in quotation marks.",
    Omission.SKIPPED: "Not searched ({count:,}): {with_reasons}{etc}",
}
_SUGGESTIONS = {
    Topic.PATHS: "Nearest paths: {listed}.",
    Topic.FOLDERS: "Folders include: {listed}.",
    Topic.SUBFOLDERS: "To look in subfolders too, use {listed}.",
    Topic.KINDS: "Kinds of file there: {listed}.",
    Topic.NAMES: "Nearest names: {listed}.",
    Topic.TAGS: "Tags in use: {listed}.",
    Topic.PROPERTIES: "Properties in use: {listed}.",
    Topic.VALUES: "Values of {name} include: {listed}.",
    Topic.DATES: "The files are dated {examples[0]} to {examples[1]}.",
}
_ON_BATTERY = "That work waits while the machine is on battery; `stackroom index` does it now."
_MOST_FOLDERS = 3


def notes_on(found: Iterable[Caveat]) -> list[str]:
    return list(map(_note_on, found))


def _note_on(caveat: Caveat) -> str:
    match caveat:
        case Verdict():
            return _VERDICTS[caveat]
        case caveats.NoMoreHits(total):
            return f"There are no more hits after the first {total}."
        case caveats.InNoFile(words):
            quoted = " or ".join(f'"{one_line(word, 40)}"' for word in words)
            return f"No indexed text holds {quoted}; the hits match only the rest of the question."
        case caveats.InOtherCase(matches):
            lines = counted(matches, "line")
            return f"A text with a capital must match in case. All in lower case, it finds {lines}."
        case caveats.Queryable(source):
            return f"To sum, count or filter the rows of {source}, read it with sql."
        case caveats.HasVersions(source, other):
            return f"Versions differ elsewhere. To see how, read {source} with compare={other}."
        case caveats.Degraded(without, fault):
            return _DEGRADED[without].format(fault)
        case caveats.ManyOfThatDate(date, files):
            return f"{files:,} files are dated {date}. To list them, give just that as date."
        case NotSearched():
            return _note_on_omission(caveat)
        case caveats.NeedsOcr(advice):
            return advice
        case caveats.NoFileFits(filters):
            return f"No indexed file matches {filters}."
        case caveats.Suggestion(topic, examples, name):
            listed = ", ".join(examples)
            return _SUGGESTIONS[topic].format(listed=listed, examples=examples, name=name)


def _note_on_omission(caveat: NotSearched) -> str:
    why, count, named = caveat
    first, reason = next(iter(named.items()), ("", ""))
    unnamed = count - len(named)
    return _OMISSIONS[why].format(
        count=count,
        files=counted(count, "file"),
        messages=counted(count, "message"),
        first=first,
        reason=reason,
        others=f" and {counted(count - 1, 'other file')}" if count > 1 else "",
        sources=", ".join(named) + (f" and {unnamed:,} more" if unnamed else ""),
        with_reasons="; ".join(f"{source} ({each})" for source, each in named.items()),
        and_others=" and others" if unnamed else "",
        etc="; …" if unnamed else "",
    )


def way_on(request: SearchRequest, next_offset: int | None) -> str:
    """The end of the note that gives a total."""
    if next_offset is None:
        return " There are no more." if request.offset else ""
    higher_limit = f", or raise limit (to {LONGEST_LIST} at most)"
    is_full = next_offset - request.offset >= request.limit and request.limit < LONGEST_LIST
    return f" Continue with offset={next_offset}{higher_limit if is_full else ''}."


def health_notes(health: Health, folders: Folders) -> list[str]:
    if health.scope_fault:
        return [health.scope_fault]
    notes = [
        f"{reason}. Mend or remove that file." for reason in health.unreadable_rules[:_MOST_FOLDERS]
    ]
    notes += _folder_notes(health, folders) + _text_notes(health) + _scan_notes(health)
    if not notes and not health.files:
        notes.append("There are no searchable files; `stackroom status` lists what was skipped.")
    return notes + _vector_notes(health)


def _folder_notes(health: Health, folders: Folders) -> list[str]:
    only_root = one_line(folders.roots[0].path.name)
    names = [only_root if folder == "/" else folder for folder in health.unavailable_folders]
    notes = [
        f"The folder {name} is unavailable, and not searched; its index is kept for its return."
        for name in names[:_MOST_FOLDERS]
    ]
    if len(names) > _MOST_FOLDERS:
        notes.append(f"So are {counted(len(names) - _MOST_FOLDERS, 'other folder')}.")
    return notes


def _text_notes(health: Health) -> list[str]:
    if health.text_fault:
        return [f"The index may be out of date: {health.text_fault}."]
    advice = f"{_REINDEX} to fill it"
    if health.is_indexing:
        advice = "Try again shortly"
    if health.unread.files or not health.has_been_scanned:
        so_far = f"{counted(health.files_in_keywords, 'file')} searchable so far"
        if health.unread.files:
            so_far += f"; still to come: {_listed(health.unread)}"
        return [f"The index is unfinished: {so_far}. {advice}."]
    if health.changed.files:
        return [
            "The index may be behind; "
            f"changed since it was read: {_listed(health.changed)}. {advice}."
        ]
    if health.watcher_is_late:
        return [
            "The index may be behind: the process that watches the folders is not running, "
            "and this one is about to take over. Try again shortly."
        ]
    if health.is_catching_up:
        return ["The index may be behind: the folders are being checked for changes."]
    return []


def _scan_notes(health: Health) -> list[str]:
    if not health.scanned_pages:
        return []
    note = f"Still to be read by OCR, and so not searched: {counted(health.scanned_pages, 'page')}."
    if health.scan_fault:
        return [f"{note} That is held up: {health.scan_fault}."]
    if health.saves_power:
        return [f"{note} {_ON_BATTERY}"]
    return [note if health.is_recognising else f"{note} {_REINDEX}."]


def _listed(pending: Pending) -> str:
    named = ", ".join(one_line(source, 80) for source in pending.some_sources)
    others = pending.files - len(pending.some_sources)
    return f"{named} and {others:,} more" if others > 0 else named


def _vector_notes(health: Health) -> list[str]:
    if health.embedded is None or health.embedded >= health.passages:
        return []
    note = (
        f"{health.embedded:,} of {health.passages:,} passages have vectors so far; "
        "the rest are searched by keyword."
    )
    if health.vector_fault:
        note += f" Embedding is held up: {health.vector_fault}."
    elif health.saves_power:
        note += f" {_ON_BATTERY}"
    return [note]
