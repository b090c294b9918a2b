"""`clean` and `forget`, which look after every index on the machine, and what they report."""

import os
import shutil
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from stackroom.app.part_maker import backend_on_server
from stackroom.errors import PartError, RequestError, SettingsError
from stackroom.parts import part_errors
from stackroom.printable import counted, escape_name, one_line, visible
from stackroom.settings import Settings
from stackroom.settings.checks import is_loopback
from stackroom.storage.upkeep import cleaning, forgetting
from stackroom.storage.upkeep.cleaning import Stored, Uselessness
from stackroom.storage.upkeep.forgetting import ServedCollection
from stackroom.system import audit_log, locations

_WHY_USELESS = {
    Uselessness.OTHER_FORMAT: "damaged, or made by another version",
    Uselessness.FOLDER_GONE: "its folder is gone",
    Uselessness.SUPERSEDED: "another index of its folder has taken its place",
    Uselessness.ABANDONED: "not used for 90 days",
}


def forget(given: str | os.PathLike[str], settings: Settings | None) -> str:
    if not os.fspath(given).strip() or "\0" in os.fspath(given):
        raise RequestError("the path is blank or invalid; name the file or folder to forget")
    path = Path(os.path.realpath(os.path.expanduser(given)))
    forgotten = forgetting.forget(path, partial(_erase_on_server, settings))
    audit_log.record("forget", files=forgotten.files)
    name = escape_name(str(path))
    if forgotten.server_faults:
        raise PartError(
            f"forgot {name} on this machine, but a server still has its vectors: "
            f"{'; '.join(dict.fromkeys(forgotten.server_faults))}. Mend that, and run this again"
        )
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


def _erase_on_server(
    settings: Settings | None, collection: ServedCollection, segments: list[int] | None
) -> None:
    """A sealed process wrote down the address, so one off this machine must be the user's too."""
    with part_errors("backend"):
        try:
            users = settings or Settings.load()
            is_users = users.backend_url == collection.url
            if not is_users and collection.url and not is_loopback(collection.url):
                raise PartError(
                    f"{one_line(collection.url)} is not in the settings; "
                    "give it as --backend-url, with --allow-remote"
                )
            reaching = Settings(
                backend=collection.backend,
                backend_url=collection.url,
                collection=collection.name,
                backend_api_key=users.backend_api_key if is_users else None,
                allow_remote=is_users and users.allow_remote,
            )
        except SettingsError as error:
            raise PartError(str(error)) from error
        mark = collection.name, collection.owner, collection.embedder
        with closing(backend_on_server(reaching, *mark)) as backend:
            if segments is None:
                backend.delete_all()
            elif segments:
                backend.delete(segments)


def clean(dry_run: bool, drop_unused_now: bool) -> str:
    closed = threading.Event()
    lines = []
    for index in cleaning.survey_indexes():
        lines.append(_line(index, _describe(index), dry_run))
        if index.uselessness and not dry_run:
            shutil.rmtree(index.folder, ignore_errors=True)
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
