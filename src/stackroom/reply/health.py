"""What a reply says about the state of the index."""

from stackroom.indexing.health import Health, Pending
from stackroom.printable import counted, one_line
from stackroom.sources.folders import Folders

_MOST_FOLDERS = 3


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
    advice = "Run vectordb_reindex or `stackroom index` to fill it"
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
    return [note if health.is_recognising else f"{note} Run vectordb_reindex or `stackroom index`."]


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
    return [note]
