"""A private record of degraded searches, refusals and reindexes, as JSON lines. It never holds a passage's text."""

import datetime
import json
import logging
import os
from contextlib import suppress

from stackroom import locations

_LARGEST = 2_000_000
_OLDER_FILES = 3


def record(event: str, **facts: object) -> None:
    """Appends in a single write, so that processes can share the file. A failure to log fails nothing else."""
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
    known = {name: fact for name, fact in facts.items() if fact is not None}
    line = json.dumps({"time": now, "pid": os.getpid(), "event": event, **known}, default=str)
    try:
        file = locations.private_folder(locations.data() / "logs") / "audit.jsonl"
        with open(
            file, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as stream:
            stream.write(f"{line}\n".encode())
            is_full = stream.tell() > _LARGEST
        if is_full and file.stat().st_size > _LARGEST:
            names = [str(file), *(f"{file}.{number}" for number in range(1, _OLDER_FILES + 1))]
            for number in reversed(range(_OLDER_FILES)):
                with suppress(OSError):
                    os.replace(names[number], names[number + 1])
    except OSError as error:
        logging.getLogger("stackroom").warning("cannot write the audit log: %s", error.strerror)
