"""The few calls of Windows that Python does not offer: jobs, thread priority and shared reading.

A job object is a group of processes to which Windows applies limits. The structures and constants
are those of winnt.h.
"""

import ctypes
import os
import sys
from ctypes import c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache
from pathlib import Path

_EXTENDED_LIMITS = 9
_LIMIT_PROCESS_MEMORY = 0x100
_KILL_ON_JOB_CLOSE = 0x2000
_SET_QUOTA_AND_TERMINATE = 0x101  # the rights that putting a process in a job needs
_LOWEST_THREAD_PRIORITY = -2
_GENERIC_READ = c_uint32(0x80000000)
_SHARE_READ_WRITE_AND_DELETE = 0x7
_OPEN_EXISTING = 3
_INVALID_HANDLE = c_void_p(-1).value


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("time_limits", c_int64 * 2),
        ("flags", c_uint32),
        ("working_set_limits", c_size_t * 2),
        ("active_process_limit", c_uint32),
        ("affinity", c_size_t),
        ("priority_classes", c_uint32 * 2),
        ("io_counters", c_uint64 * 6),
        ("process_memory_limit", c_size_t),
        ("job_memory_limit", c_size_t),
        ("memory_peaks", c_size_t * 2),
    )


if sys.platform == "win32":
    import msvcrt

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    for _name in ("CreateJobObjectW", "OpenProcess", "GetCurrentProcess", "GetCurrentThread"):
        getattr(_kernel, _name).restype = c_void_p
    _kernel.CreateFileW.restype = c_void_p

    def cap_own_memory(size: int) -> None:
        """Makes any allocation fail that would take this process over `size` bytes."""
        job = _new_job(_JobLimits(flags=_LIMIT_PROCESS_MEMORY, process_memory_limit=size))
        _check(_kernel.AssignProcessToJobObject(job, c_void_p(_kernel.GetCurrentProcess())))

    def end_with_this_process(child_id: int) -> None:
        """Has Windows end the child when this process ends, even if this one is killed."""
        child = c_void_p(_check(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, child_id)))
        try:
            _check(_kernel.AssignProcessToJobObject(_job_of_children(), child))
        finally:
            _kernel.CloseHandle(child)

    def lower_thread_priority() -> None:
        thread = c_void_p(_kernel.GetCurrentThread())
        _check(_kernel.SetThreadPriority(thread, _LOWEST_THREAD_PRIORITY))

    def open_shared(path: Path) -> int:
        """A descriptor for reading. Unlike with `os.open`, others may rename or delete the file."""
        handle = _kernel.CreateFileW(
            str(path), _GENERIC_READ, _SHARE_READ_WRITE_AND_DELETE, None, _OPEN_EXISTING, 0, None
        )
        if handle == _INVALID_HANDLE:
            raise ctypes.WinError(ctypes.get_last_error())
        return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)

    @cache
    def _job_of_children() -> c_void_p:
        """Its handle is never closed by us, so it closes when this process ends."""
        return _new_job(_JobLimits(flags=_KILL_ON_JOB_CLOSE))

    def _new_job(limits: _JobLimits) -> c_void_p:
        job = c_void_p(_check(_kernel.CreateJobObjectW(None, None)))
        size = ctypes.sizeof(limits)
        _check(_kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), size))
        return job

    def _check(result: int | None) -> int:
        """Each of these calls returns zero or a null handle when it fails."""
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return result
