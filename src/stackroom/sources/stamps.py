"""A stamp is a short text that changes whenever a file's content may have."""

import os
import sys
import time


def stamp(status: os.stat_result) -> str:
    """Differs whenever the content may: the change time catches an edit that puts the modification time back."""
    return f"{status.st_size} {status.st_mtime_ns} {0 if sys.platform == 'win32' else status.st_ctime_ns}"


def settled_stamp(status: os.stat_result) -> str:
    """Empty, and so equal to no stamp, while another write could still fall within the same tick of the clock."""
    tick = 2.0 if status.st_mtime_ns % 10_000_000 == 0 else 0.02
    return "" if abs(time.time() - status.st_mtime) < tick else stamp(status)
