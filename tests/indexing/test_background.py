"""The scheduler, closing a library, and calls that are cancelled."""

import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from support import (
    HASHING,
    STACKROOM,
    WINDOWS,
    CountingEmbedder,
    eventually,
    files_held,
    found,
    http_server,
    pdf,
    write,
)

from stackroom import Document, Library, StackroomError
from stackroom.indexing.jobs import Job
from stackroom.indexing.reading import preparing
from stackroom.indexing.scheduler import Outcome, Scheduler
from stackroom.readers.worker import worker
from stackroom.system import locations
from stackroom.system.threads import Threads


def scheduler_of(**steps):
    return Scheduler({job: steps.get(job.name, lambda: Outcome.DONE) for job in Job}, Threads())


def test_a_caller_is_answered_only_by_a_step_that_began_after_it_asked():
    has_begun, may_end, steps = threading.Event(), threading.Semaphore(0), []

    def step():
        has_begun.set()
        may_end.acquire()
        steps.append(1)
        return Outcome.DONE

    scheduler = scheduler_of(SCAN=step)
    first = scheduler.wake(Job.SCAN)
    has_begun.wait(60)
    later = [scheduler.wake(Job.SCAN) for _ in range(3)]
    may_end.release()
    first.result(60)
    assert not later[0].done() and Job.SCAN in scheduler.state.active
    may_end.release()
    assert [each.result(60) for each in later] == [None] * 3 and len(steps) == 2


def test_vectors_give_way_to_text_and_edits_wait_for_nothing():
    may_end, order = threading.Event(), []

    def step(name, wait=lambda: None):
        return lambda: (wait(), order.append(name), Outcome.DONE)[-1]

    scheduler = scheduler_of(
        READ=step("text", may_end.wait), EMBED=step("vectors"), READ_EDITS=step("edits")
    )
    scheduler.wake(Job.READ)
    vectors = scheduler.wake(Job.EMBED)
    scheduler.wake(Job.READ_EDITS).result(60)
    may_end.set()
    vectors.result(60)
    assert order == ["edits", "text", "text", "vectors"]  # the edits have woken the text again


def test_a_failure_is_remembered_until_the_job_succeeds():
    outcomes = [StackroomError("the disk is full"), Outcome.MORE, Outcome.DONE]

    def step():
        outcome = outcomes.pop(0)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    scheduler = scheduler_of(READ=step)
    with pytest.raises(StackroomError, match="full"):
        scheduler.wake(Job.READ).result(60)
    assert scheduler.state.problems == {Job.READ: "the disk is full"}
    scheduler.wake(Job.READ).result(60)
    assert scheduler.state.problems == {} and outcomes == []


def test_a_reader_that_hangs_holds_up_no_edit_and_no_other_process(notes, open_library):
    has_begun, may_end = threading.Event(), threading.Event()

    class Hanging:
        suffixes = (".own",)

        def read(self, data):
            has_begun.set()
            may_end.wait(60)
            return Document("A quokka.")

    library, other = (open_library(notes, parts={"readers": [Hanging()]}) for _ in range(2))
    library.watch()
    write(notes, {"slow.own": "x"})
    assert has_begun.wait(60)
    write(notes, {"new.md": "An okapi."})
    eventually(lambda: found(other, "okapi"))
    eventually(lambda: "still to come: slow.own." in str(other.search("quokka")))
    may_end.set()
    eventually(lambda: found(other, "quokka"))


def test_a_file_that_is_slow_to_parse_is_left_to_the_slow_lane(folder, open_library, monkeypatch):
    lanes, run = [], worker.Workers.run

    def slow(*call, limits):
        lanes.append(threading.current_thread().name)
        if limits.max_file_seconds <= preparing._QUICK_PARSE_SECONDS:
            raise limits.refusal("max_file_seconds")
        return run(*call, limits=limits)

    monkeypatch.setattr(worker.Workers, "run", slow)
    assert found(open_library(write(folder, {"a.pdf": pdf("An okapi.")})), "okapi") == ["a.pdf"]
    assert lanes == ["stackroom-text", "stackroom-slow"]


def in_use():
    """This process's threads, children, open files and mappings."""
    children = [child.pid for child in psutil.Process().children()]
    ours = (str(locations.cache()), str(locations.models()))
    paths = {path for path in files_held() if path.startswith(ours)}
    watches = map(os.path.realpath, Path("/proc/self/fd").glob("*")) if not WINDOWS else ()
    paths |= {path for path in watches if "inotify" in path}
    return {*threading.enumerate(), *children, *paths}


@pytest.mark.parametrize("use", ["none", "start", "search", "watch", "mid-reindex"])
def test_close_lets_go_of_everything(notes, open_library, default_model, use):
    write(notes, {"a.pdf": pdf("Rent is due.")})
    before = in_use()
    library = open_library(notes, index=False, embedder=default_model)
    if use == "start":
        library.start()
    elif use in ("search", "watch"):
        if use == "watch":
            library.watch()
        library.reindex()
        assert library.search("rent") and "Rent" in library.read("a.pdf")
        assert len(in_use() - before) > 5
    elif use == "mid-reindex":
        write(notes, {f"many/{n}.md": f"text {n} " * 300 for n in range(3000)})
        with ThreadPoolExecutor(1) as pool:
            reindexing = pool.submit(library.reindex)
            eventually(lambda: library.status().files)
            library.close()
            with pytest.raises(StackroomError, match="closed"):
                reindexing.result()
    library.close()
    assert in_use() - before == set()
    for call in (lambda: library.search("rent"), library.reindex, library.watch):
        with pytest.raises(StackroomError, match="closed"):
            call()
    assert in_use() - before == set()


def test_a_progress_callback_can_end_the_wait_while_the_work_goes_on(notes):
    def give_up(unit, done, total):
        raise KeyboardInterrupt

    with Library(notes, embedder=CountingEmbedder()) as library:
        with pytest.raises(KeyboardInterrupt):
            library.reindex(progress=give_up)
        eventually(lambda: library.status().embedded == 4)


def test_a_cancelled_or_abandoned_reindex_ends_its_wait(notes):
    """The embedder's server never answers, so the call could end in no other way for 40 s."""
    is_asked, may_answer = threading.Event(), threading.Event()

    def never(request):
        if request.command == "POST":
            is_asked.set()
            may_answer.wait(120)
        return 404, {}

    def send(**message):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        server.stdin.flush()

    def reindex(id):
        call = {"name": "vectordb_reindex", "arguments": {}, "_meta": {"progressToken": id}}
        send(id=id, method="tools/call", params=call)
        next(line for line in server.stdout if f'"progressToken":{id}'.encode() in line)

    def waiting_threads():
        return psutil.Process(server.pid).num_threads()

    with http_server(never) as url:
        command = [*STACKROOM, "serve", notes, *HASHING, "--embedder-url", url, "--index", "manual"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            try:
                client = {"name": "test", "version": "1"}
                hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
                send(id=0, method="initialize", params=hello)
                server.stdout.readline()
                send(method="notifications/initialized")
                # More calls than the server has threads for: each must give its thread back.
                for id in range(1, 50):
                    reindex(id)
                    send(method="notifications/cancelled", params={"requestId": id})
                assert is_asked.wait(60) and waiting_threads() < 40
                reindex(50)
                server.stdin.close()
                assert server.wait(30) == 0
            finally:
                may_answer.set()
                server.kill()
