"""Suspended processes, full and read-only disks, unmounted disks and closed folders."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import mcp
import psutil
import pytest
from support import (
    HASHING,
    PROJECT,
    STACKROOM,
    WINDOWS,
    connected,
    contents,
    eventually,
    found,
    index_of,
    linux_only,
    mounted,
    run,
    served,
    sources,
    status,
    suspended,
    write,
)

from stackroom.storage import locks
from stackroom.storage.keywords import keyword_files
from stackroom.storage.keywords.keyword_writer import KeywordWriter
from stackroom.system import programs

# It opens the index, runs one statement that takes a lock, and says so.
HOLDER = """
import sys, stackroom
from filelock import lock_descriptor
from stackroom.system.locations import key
from stackroom.storage.keywords.keyword_writer import KeywordWriter
from stackroom.storage.locks import taking_turns

library = stackroom.Library(stackroom.Settings(folders=sys.argv[1:2], embedder="hashing"))
pipeline = library._pipeline
index = pipeline.indexes.get()
vectors = pipeline.vectors.open(index)
held = eval(sys.argv[2])
if hasattr(held, "__enter__"):
    held.__enter__()
print(flush=True)
sys.stdin.readline()
if hasattr(held, "__exit__"):
    held.__exit__(None, None, None)
library.reindex()
"""
LOCKS = {
    "catalog": "index.database.writing()",
    "keywords": "KeywordWriter.try_to_open(index)",
    "backend": "index.database.locked(vectors.place)",
    "vectors": "vectors.store.database.writing()",
    "parsed text": "pipeline._texts._texts.get().database.writing()",
    "reading": "next(iter(pipeline.indexer._leases.values())).take()",
    "embedding": "taking_turns(f'{key(vectors.embedder.name)}-embed', pipeline.closed, 9)",
    "tantivy's list": "lock_descriptor("
    "(file := open(index.keywords.folders[0] / '.tantivy-meta.lock')).fileno())",
}


@pytest.mark.parametrize("lock", LOCKS)
def test_a_process_that_is_suspended_with_a_lock_stalls_no_other(notes, open_library, lock):
    if WINDOWS and lock == "tantivy's list":
        pytest.skip("this lock is taken away by deleting its open file, which Windows refuses")
    library = open_library(notes)
    command = [sys.executable, "-c", HOLDER, notes, LOCKS[lock]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with suspended(holder):
            write(notes, {"new.md": "An okapi."})
            assert found(library, "invoice") == ["billing/late.md"]
            state = library.reindex(wait=60)
            assert (state.files, state.embedded, state.notes) == (5, 5, ())
            assert found(library, "okapi") == ["new.md"]
        holder.communicate(b"\n", timeout=60)  # it wakes, ends its write, and indexes too
        assert holder.returncode == 0
    catalog, by_keyword, by_vector, _ = contents(open_library(notes))
    assert catalog == by_keyword and len(by_vector) == len(catalog) == 5


def test_what_a_discarded_merge_leaves_is_not_taken_for_a_merge(notes, open_library):
    """Or an idle server would keep the keywords' lock, and look again twenty times a second."""
    folder = open_library(notes)._pipeline.indexes.get().keywords.folders[0]
    assert not keyword_files.is_merging(folder, since=0)
    merged = folder / f"{'0' * 32}.term"
    merged.write_bytes(b"terms")
    assert keyword_files.is_merging(folder, since=0)
    a_minute_ago = time.time() - 60
    os.utime(merged, (a_minute_ago, a_minute_ago))
    assert not keyword_files.is_merging(folder, since=0)


def test_a_suspended_watcher_loses_its_lease_and_replies_say_so(notes, open_library, monkeypatch):
    library = open_library(notes, index=False)
    command = [*STACKROOM, "serve", notes, *HASHING]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as watcher:
        eventually(lambda: library.status().embedded == 4)
        library.watch()
        library.reindex()
        with suspended(watcher):
            write(notes, {"new.md": "An okapi."})
            with monkeypatch.context() as patch:
                patch.setattr(locks, "_SILENT_SECONDS", 600)
                eventually(
                    lambda: "watches the folders is not running" in str(library.search("okapi"))
                )
            eventually(lambda: found(library, "okapi") and not library.search("okapi").notes)
        write(notes, {"later.md": "A quokka."})
        eventually(lambda: found(library, "quokka"))


@pytest.mark.skipif(os.cpu_count() < 2, reason="one core gets no helper")
def test_a_suspended_keyword_helper_is_done_without(notes, open_library, monkeypatch):
    start, helpers = programs.start, []

    def start_suspended(*arguments):
        helpers.append(start(*arguments))
        psutil.Process(helpers[-1].pid).suspend()
        return helpers[-1]

    monkeypatch.setattr(programs, "start", start_suspended)
    monkeypatch.setattr("stackroom.indexing.keywords._PASSAGES_WORTH_A_HELPER", 0)
    library = open_library(notes, index=False)
    assert not library.reindex(wait=60).notes and found(library, "tomatoes")
    assert [helper.returncode for helper in helpers] == [1 if WINDOWS else -signal.SIGKILL]


def test_a_lease_is_kept_for_as_long_as_its_holder_beats(monkeypatch):
    monkeypatch.setattr(locks, "_SILENT_SECONDS", 0)
    monkeypatch.setattr(locks, "_LATE_SECONDS", 600)
    first, second = locks.Lease("work"), locks.Lease("work")
    assert first.take() and not second.take() and first.take()
    monkeypatch.setattr(locks, "_LATE_SECONDS", -1)
    assert second.take()
    monkeypatch.setattr(locks, "_LATE_SECONDS", 600)
    assert not first.take()
    second.release()
    assert first.take()
    first.release()


def fill(disk):
    with suppress(OSError), (disk / "junk").open("wb", buffering=0) as junk:
        while True:
            junk.write(b"x" * 4096)


def make_read_only(disk):
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)


@pytest.mark.parametrize("spoil", [fill, make_read_only])
def test_a_whole_index_answers_on_a_full_or_read_only_disk(notes, home, spoil):
    with mounted(home):
        run("index", notes, *HASHING)
        expected = run("search", "late fee", notes, *HASHING).stdout
        spoil(home)
        assert run("search", "late fee", notes, *HASHING).stdout == expected
        assert "2% a month" in run("read", "billing/late.md", notes, *HASHING).stdout
        assert status(notes, *HASHING)["embedded"] == 4

        write(notes, {"new.md": "An okapi."})
        assert "may be out of date" in run("search", "okapi", notes, *HASHING).stdout
        with served(notes, *HASHING) as session:
            reply = eventually(lambda: "out of date" in (r := session.search("late fee")) and r)
            assert sources(reply)[0] == "billing/late.md"
            subprocess.run(["mount", "-o", "remount,rw,size=64m", home], check=True)
            if spoil is fill:  # the seal gave the other no right to write a disk that was read-only
                eventually(lambda: sources(session.search("okapi"))[:1] == ["new.md"])


@pytest.mark.parametrize("place", [".", "disk", "disk, whose folder goes too"])
def test_an_unmounted_disk_keeps_its_index_under_the_seal(folder, tmp_path, place):
    point = folder if place == "." else folder / "disk"
    with mounted(tmp_path / "device") as device:
        write(device, {"deep/a.md": "An okapi.", ".DS_Store": ""})
        write(point, {".DS_Store": ""})

        def plug_in():
            point.mkdir(exist_ok=True)
            subprocess.run(["mount", "--bind", device, point], check=True)

        plug_in()
        try:
            with served(folder, *HASHING) as session:
                (source,) = eventually(lambda: sources(session.search("okapi")))
                subprocess.run(["umount", "--lazy", point], check=True)
                if "goes" in place:
                    shutil.rmtree(point)
                eventually(lambda: "unavailable" in session.search("okapi"))
                for full in (False, True):
                    reply = session.call("reindex", full=full)
                    assert reply.startswith("1 file searchable") and "unavailable" in reply

                plug_in()
                eventually(lambda: "Note" not in session.search("okapi"))
                assert sources(session.search("okapi")) == [source]
                write(point, {"deep/b.md": "A quokka."})
                eventually(lambda: "A quokka." in session.search("quokka"), 20)
        finally:
            subprocess.run(["umount", "--lazy", point], capture_output=True)


def without_the_powers_of_root():
    """Root may read any folder, unless it gives up two capabilities."""
    drop_capability, read_anything = 24, (1, 2)
    for capability in read_anything:
        ctypes.CDLL(None).prctl(drop_capability, capability, 0, 0, 0)


@linux_only
def test_an_unreadable_subfolder_is_named_and_watched_once_it_opens(notes):
    write(notes, {"locked/deep/a.md": "An okapi."})
    (notes / "locked").chmod(0)
    start = "from indexing.test_faults import *; without_the_powers_of_root(); "
    start += "os.execv(sys.argv[1], sys.argv[1:])"
    arguments = ["-c", start, *STACKROOM, "serve", str(notes), *HASHING]
    server = mcp.StdioServerParameters(
        command=sys.executable, args=arguments, env=dict(os.environ), cwd=PROJECT / "tests"
    )
    with connected(server) as session:
        assert "The folder locked/ is unavailable" in session.call("reindex")
        assert "locked/ (folder unavailable: permission denied)" in session.search("okapi")
        (notes / "locked").chmod(0o755)
        eventually(lambda: "An okapi." in session.search("okapi"))
        eventually(lambda: "Note" not in session.search("okapi"))
        write(notes, {"locked/deep/b.md": "A quokka."})
        eventually(lambda: "A quokka." in session.search("quokka"), 20)  # sooner than the next scan

        (notes / "locked").chmod(0)
        eventually(lambda: "The folder locked/ is unavailable" in session.search("fee"))
        assert session.call("reindex").startswith("6 files")


def test_a_merge_that_was_cut_short_costs_no_rebuild(folder, open_library, monkeypatch):
    """Each writer is dropped right after its commit, as by a kill, and the next one merges."""
    monkeypatch.setattr(KeywordWriter, "is_merging", lambda writer: False)
    close = KeywordWriter.close

    def close_without_waiting(writer):
        writer._writers = []
        close(writer)

    monkeypatch.setattr(KeywordWriter, "close", close_without_waiting)
    words = " ".join(f"word{number}" for number in range(100))
    library = open_library(write(folder, {f"kept/{n}.md": f"{n} {words}" for n in range(200)}))
    generation = index_of(library).database.id
    write(folder, {f"edited/{n}.md": f"old{n} {words}" for n in range(40)})
    for number in range(20):
        library.reindex()
        write(folder, {f"edited/{number}.md": f"newer{number} {words}"})
    assert library.reindex().files == 240
    assert index_of(library).database.id == generation
