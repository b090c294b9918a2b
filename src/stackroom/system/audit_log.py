"""A private record of degraded searches, refusals and reindexes, as JSON lines.

It never holds a passage's text. Any number of processes share the file, and none waits for another.
"""

import datetime
import json
import logging
import os
from contextlib import closing, suppress
from pathlib import Path

from stackroom.system import locations

_LARGEST_FILE = 2_000_000
_OLDER_FILES = 3


def record(event: str, **facts: object) -> None:
    """Adds an event, without the facts that are None. A failure to log fails nothing else."""
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
    known_facts = {name: fact for name, fact in facts.items() if fact is not None}
    entry = {"time": now, "pid": os.getpid(), "event": event, **known_facts}
    line = json.dumps(entry, default=str) + "\n"
    try:
        file = locations.private_folder(locations.data() / "logs") / "audit.jsonl"
        size = _append(file, line.encode())
    except OSError as error:
        logging.getLogger("stackroom").warning("cannot write the audit log: %s", error.strerror)
        return
    if size > _LARGEST_FILE:
        _rotate(file)


def _append(file: Path, line: bytes) -> int:
    """Appends in a single write, so that lines never mix. Returns the size of the file.

    This is not left to a logging handler. Those of the standard library cannot make a file with
    mode 0600, and those made for several processes wait for a lock at every record.
    """
    with open(file, "ab", buffering=0, opener=_open_privately) as stream:
        stream.write(line)
        return stream.tell()


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _rotate(file: Path) -> None:
    """Moves a full file aside. If that cannot be done at once, a later record tries again."""
    # These are not imported at the top, where every handshake would wait for them.
    from logging.handlers import RotatingFileHandler

    from filelock import FileLock

    # Two processes that rotated at the same time would delete the newest of the older files.
    lock = FileLock(file.with_name(".rotation.lock"), mode=0o600, blocking=False)
    handler = RotatingFileHandler(file, backupCount=_OLDER_FILES, delay=True)
    with suppress(OSError), closing(handler), lock:
        if file.stat().st_size > _LARGEST_FILE:
            handler.doRollover()
