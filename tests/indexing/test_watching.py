import ctypes
import os
import shutil
import sys
import threading

import pytest
from support import (
    HASHING,
    CountingEmbedder,
    eventually,
    found,
    index_of,
    served,
    sources,
    status,
    write,
)
from watchdog.events import EventsLostEvent, FileMovedEvent

from stackroom import Document, RequestError
from stackroom.sources import walk
from stackroom.sources.events import RootWatch
from stackroom.system import busy_files


def listed(library):
    return {document.source for document in index_of(library).catalog.searchable()}


@pytest.fixture(params=["events", "polling"])
def watched(request, notes, open_library):
    library = open_library(notes, poll=request.param == "polling")
    library.watch()
    library.reindex()
    return library


def in_place(file, text):
    file.write_text(text)


def by_rename(file, text):
    file.with_name(".tmp123").write_text(text)
    file.with_name(".tmp123").replace(file)


def with_backup(file, text):
    backup = file.rename(f"{file}~")
    file.write_text(text)
    backup.unlink()


def keeping_size_and_time(file, text):
    before = file.stat()
    file.write_text(text.ljust(before.st_size))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_every_way_of_saving_is_seen(watched, notes):
    for number, save in enumerate([in_place, by_rename, with_backup, keeping_size_and_time]):
        save(notes / "home/garden.txt", f"aardvark{'z' * number} grows")
        assert eventually(lambda n=number: found(watched, f"aardvark{'z' * n}")) == [
            "home/garden.txt"
        ]
    assert watched.status().files == 4


def move(folder, target):
    """Windows refuses while anything in the folder is being read, so there it is tried again."""
    return busy_files.retrying(lambda: folder.rename(target))


def test_folders_move_in_around_and_out(watched, notes):
    write(notes.parent / "outside", {"deep/a.md": "narwhal"}).rename(notes / "in")
    eventually(lambda: found(watched, "narwhal") == ["in/deep/a.md"])
    move(notes / "in", notes / "home/moved")
    eventually(lambda: found(watched, "narwhal") == ["home/moved/deep/a.md"])
    write(notes, {"home/moved/deep/a.md": "beluga"})
    eventually(lambda: found(watched, "beluga"))
    move(notes / "home", notes.parent / "away")
    eventually(lambda: listed(watched) == {"billing/late.md", "ops/incident.md"})


def test_an_ignore_file_takes_effect(watched, notes):
    write(notes, {".gitignore": "home/"})
    eventually(lambda: watched.status().files == 2)
    # The gate hides them at once. That they leave the index, before the next scan, is the watcher.
    eventually(lambda: listed(watched) == {"billing/late.md", "ops/incident.md"}, 20)
    (notes / ".gitignore").unlink()
    eventually(lambda: watched.status().files == 4)


def test_a_checkout_of_thousands_of_files(notes, open_library):
    (library := open_library(notes)).watch()
    write(notes, {f"tree/{n % 40}/{n}.md": f"file number{n}" for n in range(2500)})
    eventually(lambda: (now := library.status()).files == 2504 and now.embedded == now.chunks, 90)
    assert eventually(lambda: found(library, "number2499")) == ["tree/19/2499.md"]
    shutil.rmtree(notes / "tree")
    eventually(lambda: library.status().files == 4)


def test_a_root_that_vanishes_keeps_its_index_and_is_watched_on_return(
    watched, notes, open_library
):
    away = move(notes, notes.parent / "away")
    eventually(lambda: "/" in watched.status().skipped)
    assert "unavailable" in str(hits := watched.search("fee")) and not hits
    assert open_library(notes).status().files == 4
    shutil.copytree(away, notes)
    eventually(lambda: not watched.search("fee").notes)
    write(notes, {"back.md": "returned"})
    eventually(lambda: found(watched, "returned"))


def test_an_empty_mount_point_is_not_an_emptied_folder(notes, open_library):
    library = open_library(notes)
    for child in notes.iterdir():
        shutil.rmtree(child)
    catalog, device = index_of(library).catalog, notes.stat().st_dev
    catalog.set_fact("devices", {"/": device + 1})  # a test cannot count on being allowed to mount
    assert library.reindex().files == 4 and "unmounted" in library.status().skipped["/"]
    catalog.set_fact("devices", {"/": device})
    assert library.reindex().files == 0


def test_lost_events_bring_a_sweep(notes, open_library):
    (library := open_library(notes)).watch()
    library.reindex()
    (watch,) = library._pipeline.indexer.watcher.watches.values()
    watch.stop()
    write(notes, {"unseen.md": "platypus"})
    watch.on_any_event(EventsLostEvent(str(notes)))
    eventually(lambda: found(library, "platypus"), 20)


def test_reading_files_gives_the_watcher_no_hint(notes):
    """Events arrive in order, so once the last file's has come, any of the reads would have."""
    watch, hints = RootWatch(notes, on_hint=lambda: None), set()
    watch.start()
    try:
        for file in notes.rglob("*.md"):
            file.read_text()
        write(notes, {"last.md": "The end."})
        eventually(lambda: hints.update(watch.take()) or ("last.md",) in hints)
    finally:
        watch.stop()
    assert hints == {("last.md",)}


def test_a_changed_name_does_not_list_its_folder(notes, open_library, monkeypatch):
    library = open_library(notes)
    library.watch()
    library.reindex()
    listings = []
    list_folder = walk.list_folder
    monkeypatch.setattr(
        walk, "list_folder", lambda *place: listings.append(place) or list_folder(*place)
    )
    (notes / "home/garden.txt").rename(notes / "home/plants.txt")
    eventually(lambda: found(library, "tomatoes") == ["home/plants.txt"])
    assert "home/garden.txt" not in listed(library) and listings == []


def test_a_name_in_another_case_makes_its_folder_be_listed(notes):
    """Where the disk ignores case, only a listing shows that the old spelling has gone."""
    watch = RootWatch(notes, on_hint=lambda: None)
    watch.on_any_event(FileMovedEvent(str(notes / "home/bread.md"), str(notes / "home/Bread.md")))
    assert watch.take() == [("home",)]


def test_deleted_files_do_not_crowd_out_live_ones(folder, open_library):
    write(folder, {f"gone/{n}.md": f"okapi okapi {n}" for n in range(400)})
    write(folder, {f"rewritten/{n}.md": f"okapi okapi {n}" for n in range(60)})
    write(folder, {"kept.md": "We saw an okapi on a long and rainy afternoon at the zoo."})
    library = open_library(folder)
    shutil.rmtree(folder / "gone")
    write(folder, {f"rewritten/{n}.md": "Something else." for n in range(60)})
    assert sources(library.search("okapi")) == ["kept.md"]


def test_a_file_that_is_deleted_in_mid_scan_is_not_called_unreadable(folder, open_library):
    class Deleting:
        suffixes = (".first",)

        def read(self, data):
            (folder / "older.md").unlink(missing_ok=True)
            return Document(data.decode())

    write(folder, {"older.md": "Soon gone.", "newer.first": "Read first."})
    os.utime(folder / "older.md", (1, 1))
    status = open_library(folder, index=False, parts={"readers": [Deleting()]}).reindex()
    assert (status.files, status.skipped, status.notes) == (1, {}, ())


def test_old_text_is_never_served_even_with_no_indexing(notes, open_library):
    write(notes, {"big.txt": "mammoth " * 100_000, "moved.md": "ibex herd"})
    library = open_library(notes)
    write(
        notes,
        {
            "billing/late.md": "An unpaid invoice gains a fee of 9% a week.",
            "home/bread.md": "Gone.",
        },
    )
    write(notes, {"big.txt": "mastodon " * 100_000, "moved.md": "\n\n\nibex herd"})
    (notes / "ops/incident.md").unlink()
    assert "9% a week" in library.search("unpaid invoice")[0].snippet
    assert library.search("ibex")[0].place == "lines 4-4"
    everything = str(library.search("invoice starter flour OPS-0417 mammoth", 20))
    assert not any(old in everything for old in ("2%", "flour", "OPS-0417", "mammoth"))
    assert "Left out big.txt" in everything
    with pytest.raises(RequestError, match="can no longer be read"):
        library.read("ops/incident.md")


def priority_of_this_thread():
    if sys.platform == "win32":
        this_thread = ctypes.c_void_p(-2)
        return ctypes.windll.kernel32.GetThreadPriority(this_thread)
    if sys.platform == "linux":
        return os.getpriority(os.PRIO_PROCESS, threading.get_native_id())
    return None


class Gated(CountingEmbedder):
    """Lets the test decide when each batch of the backlog ends."""

    def __init__(self):
        super().__init__()
        self.gate, self.priorities = threading.Semaphore(0), set()

    def embed_passages(self, texts):
        if "backlog" in texts[0]:
            self.priorities.add(priority_of_this_thread())
            self.gate.acquire(timeout=60)
        return super().embed_passages(texts)


def test_keywords_come_first_and_an_edit_goes_ahead_of_the_backlog(folder, open_library):
    write(folder, {f"{n}.md": f"backlog item{n}" for n in range(300)})
    (
        library := open_library(folder, index=False, parts={"embedder": (embedder := Gated())})
    ).watch()
    eventually(lambda: embedder.priorities)
    assert (
        "0 of 300 passages have vectors" in str(hits := library.search("item7"))
        and sources(hits)[0] == "7.md"
    )
    write(folder, {"fresh.md": "urgent"})
    os.utime(folder / "fresh.md", (1, 1))
    eventually(lambda: found(library, "urgent"))
    embedder.gate.release()
    eventually(lambda: any("urgent" in text for text in embedder.texts))
    assert sum("backlog" in text for text in embedder.texts) < 100
    lowest = {"linux": 19, "win32": -2}.get(sys.platform)
    assert embedder.priorities == {lowest}
    embedder.gate.release(300)


def test_serve_watches_by_default(notes):
    with served(notes, *HASHING) as session:
        eventually(lambda: sources(session.search("fee")))
        write(notes, {"new.md": "okapi sighting"})
        eventually(lambda: sources(session.search("okapi"))[:1] == ["new.md"])
        eventually(lambda: status(notes, *HASHING)["embedded"] == 5)
