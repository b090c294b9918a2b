"""A private folder in the system's temporary folder, for a process whose cache cannot be written.

Under Landlock a process can empty its folder but not remove it: that takes a right on the folder
above, which would cover other programs' folders too. So each process holds a lock on its folder
for as long as it lives, and whoever makes the next one removes those that are no longer locked.
That also clears up after a process that was killed.
"""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_PREFIX = "stackroom-sealed-"


def make(parent: Path) -> Path:
    """Makes a new folder in `parent`, which only this user can read."""
    if sys.platform != "win32":
        for earlier in parent.glob(f"{_PREFIX}*"):
            with suppress(OSError):  # it is in use, or it is not a folder
                _remove_if_abandoned(earlier)
        return _make_locked(parent)
    # Windows has no locks on folders, but it has no Landlock either, so `remove` works there.
    return Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))


def remove(folder: Path) -> None:
    """Empties the folder, and removes it if that is allowed. Links in it are not followed."""
    shutil.rmtree(folder, ignore_errors=True)


if sys.platform != "win32":
    import fcntl

    def _make_locked(parent: Path) -> Path:
        # The name starts with a dot until the lock is held, so that nobody takes it for abandoned.
        unlocked = Path(tempfile.mkdtemp(prefix=f".{_PREFIX}", dir=parent))
        handle = os.open(unlocked, os.O_RDONLY)  # never closed, so the lock lasts until the exit
        with suppress(OSError):  # where there are no locks, nobody gets one to remove it either
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return unlocked.rename(parent / unlocked.name.removeprefix("."))

    def _remove_if_abandoned(folder: Path) -> None:
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            if os.fstat(handle).st_uid == os.geteuid():
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove(folder)
        finally:
            os.close(handle)
