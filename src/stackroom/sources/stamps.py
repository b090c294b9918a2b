"""A stamp is a short text that changes whenever a file's content may have."""

import os
import sys
import time

_FINE_TICK_SECONDS = 0.02
_COARSE_TICK_SECONDS = 2.0  # as on FAT


def stamp(status: os.stat_result) -> str:
    """The change time catches an edit that puts the modification time back. Windows has none."""
    changed = 0 if sys.platform == "win32" else status.st_ctime_ns
    return f"{status.st_size} {status.st_mtime_ns} {changed}"


def is_stamp_of(stored: str | None, current: str) -> bool:
    """A container's stored stamp ends with a checksum of the ignore files, which is left out."""
    return f"{stored} ".startswith(f"{current} ")


def settled_stamp(status: os.stat_result) -> str | None:
    """None while another write could fall in the same tick of the disk's clock, and go unseen."""
    has_coarse_clock = status.st_mtime_ns % 10_000_000 == 0
    tick = _COARSE_TICK_SECONDS if has_coarse_clock else _FINE_TICK_SECONDS
    return None if abs(time.time() - status.st_mtime) < tick else stamp(status)
