"""The few calls of Windows that Python does not offer: jobs, thread priority and shared reading.

A job object is a group of processes to which Windows applies limits.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

if sys.platform == "win32":
    import msvcrt

    import pywintypes
    import win32api
    import win32con
    import win32file
    import win32job
    import win32process

    @contextmanager
    def _os_errors() -> Iterator[None]:
        try:
            yield
        except pywintypes.error as error:
            raise OSError(None, error.strerror.rstrip("."), None, error.winerror) from error

    @_os_errors()
    def cap_own_memory(size: int) -> None:
        """Makes any allocation fail that would take this process over `size` bytes."""
        job = _job(win32job.JOB_OBJECT_LIMIT_PROCESS_MEMORY, size)
        win32job.AssignProcessToJobObject(job, win32api.GetCurrentProcess())

    @_os_errors()
    def end_with_this_process(child_id: int) -> None:
        """Has Windows end the child when this process ends, even if this one is killed."""
        rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
        job = _job(win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
        win32job.AssignProcessToJobObject(job, win32api.OpenProcess(rights, False, child_id))

    @_os_errors()
    def lower_thread_priority() -> None:
        win32process.SetThreadPriority(win32api.GetCurrentThread(), win32con.THREAD_PRIORITY_LOWEST)

    @_os_errors()
    def open_shared(path: Path) -> int:
        """A descriptor for reading. Unlike with `os.open`, others may rename or delete the file."""
        shared = win32con.FILE_SHARE_READ | win32con.FILE_SHARE_WRITE | win32file.FILE_SHARE_DELETE
        handle = win32file.CreateFileW(
            str(path), win32con.GENERIC_READ, shared, None, win32con.OPEN_EXISTING, 0, None
        )
        return msvcrt.open_osfhandle(handle.Detach(), os.O_RDONLY | os.O_NOINHERIT)

    @cache  # which keeps its handle open until this process ends
    def _job(flag: int, memory: int = 0) -> Any:
        job, kind = win32job.CreateJobObject(None, ""), win32job.JobObjectExtendedLimitInformation
        limits = win32job.QueryInformationJobObject(job, kind)
        limits["BasicLimitInformation"]["LimitFlags"], limits["ProcessMemoryLimit"] = flag, memory
        win32job.SetInformationJobObject(job, kind, limits)
        return job
