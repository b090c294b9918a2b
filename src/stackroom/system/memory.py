"""Gives memory that is no longer used back to the system."""

import ctypes
import gc
import sys
from contextlib import suppress


def give_back() -> None:
    """The C library of most Linux systems keeps what was freed, unless it is asked."""
    gc.collect()
    if sys.platform == "linux":
        with suppress(AttributeError):  # musl has no such function, and needs none
            ctypes.CDLL(None).malloc_trim(0)
