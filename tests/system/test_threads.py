"""The threads of a library end with it, and never hold a program open."""

import subprocess
import sys
import threading

from stackroom.system.threads import Threads


def test_work_that_is_handed_over_at_once_runs_at_once_and_no_thread_outlives_a_join():
    threads, all_there = Threads(), threading.Barrier(3, timeout=30)
    for _ in range(2):
        calls = [threads.soon(all_there.wait) for _ in range(3)]
        assert sorted(call.result(30) for call in calls) == [0, 1, 2]
    used = threads.soon(threading.current_thread).result(30)
    threads.join(30)
    assert not used.is_alive()


def test_a_program_ends_although_a_query_hangs():
    program = "import time; from stackroom.system.threads import Threads; "
    subprocess.run(
        [sys.executable, "-c", f"{program}Threads().soon(time.sleep, 600)"], timeout=60, check=True
    )
