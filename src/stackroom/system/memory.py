"""Gives freed memory back to the system."""

import ctypes
import sys


def release_free_memory() -> None:
    """The C library of most Linux systems keeps what native threads have freed, for their reuse.

    Every commit of keywords and every batch of embedding has new threads, so without this a process
    only ever grows.
    """
    if sys.platform == "linux":
        trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # musl has none, and needs none
        if trim:
            trim(0)
