"""`clean` and `forget`, which look after every index on the machine, and what they report."""

import os
import shutil
import threading
import time
from pathlib import Path

from stackroom import audit_log, locations
from stackroom.errors import RequestError
from stackroom.printable import counted, escape_name, visible
from stackroom.storage import cleaning, forgetting, upgrade
from stackroom.storage.cleaning import Stored, Uselessness

_WHY_USELESS = {
    Uselessness.OTHER_FORMAT: "damaged, or made by another version",
    Uselessness.FOLDER_GONE: "its folder is gone",
    Uselessness.SUPERSEDED: "another index of its folder has taken its place",
    Uselessness.ABANDONED: "not used for 90 days",
}


def forget(given: str | os.PathLike[str]) -> str:
    if not os.fspath(given).strip() or "\0" in os.fspath(given):
        raise RequestError("the path is blank or invalid; name the file or folder to forget")
    path = Path(os.path.realpath(os.path.expanduser(given)))
    forgotten = forgetting.forget(path)
    audit_log.record("forget", files=forgotten.files)
    name = escape_name(str(path))
    if not forgotten.indexes:
        return f"No index covers {name}. The text and vectors that no index needs have been erased."
    indexes = "1 index" if forgotten.indexes == 1 else f"{forgotten.indexes} indexes"
    report = f"Forgot {name}: {counted(forgotten.files, 'file')}, in {indexes} and in every cache."
    if not os.path.lexists(path):
        return report
    return (
        f"{report}\nIt is still on the disk, so it will be indexed again unless an `exclude` "
        "setting or an ignore file leaves it out."
    )


def clean(dry_run: bool, drop_unused_now: bool) -> str:
    closed = threading.Event()
    lines = []
    for index in cleaning.survey_indexes():
        lines.append(_line(index, _describe(index), dry_run))
        if index.uselessness and not dry_run:
            upgrade.remove_index(index.folder, closed)
    for store in cleaning.survey_vector_stores():
        lines.append(_line(store, "one embedder's vectors", dry_run))
        if store.uselessness and not dry_run:
            shutil.rmtree(store.folder)
    if not dry_run:
        dropped = cleaning.drop_unused(0 if drop_unused_now else cleaning.GRACE_SECONDS, closed)
        vectors, texts = counted(dropped.vectors, "vector"), counted(dropped.texts, "parsed file")
        lines.append(f"Dropped {vectors} and the text of {texts} that no index needs.")
    return "\n".join(lines)


def _line(stored: Stored, description: str, dry_run: bool) -> str:
    last_used = time.strftime("%Y-%m-%d %H:%M", time.localtime(stored.last_used))
    facts = f"{visible(description)} ({locations.size_of(stored.folder)}, last used {last_used})"
    if not stored.uselessness:
        return f"kept: {facts}"
    verdict = "would remove" if dry_run else "removed"
    return f"{verdict}: {facts}: {_WHY_USELESS[stored.uselessness]}"


def _describe(index: Stored) -> str:
    """Its folders, and the settings that tell it from other indexes on them."""
    if not index.about:
        return "(unknown)"
    settings = [f"{name} {value}" for name, value in index.about.settings.items()]
    return "; ".join([", ".join(index.about.folders), *settings])
