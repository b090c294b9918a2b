import os
import shutil
import threading
import time

import pytest
from support import (
    HASHING,
    CountingEmbedder,
    eventually,
    linux_only,
    posix_only,
    served,
    sources,
    status,
    write,
)

from stackroom import RequestError


def found(library, word):
    """By keyword alone: the quotes keep vectors from adding near misses."""
    hits = library.search(f'"{word}"', 20)
    return [] if any("quoted" in note for note in hits.notes) else sorted(sources(hits))


def listed(library):
    return {file.source for file in library._engine.stores.get().catalog.searchable()}


@pytest.fixture(params=["events", "polling"])
def watched(request, notes, open_library):
    library = open_library(notes, poll=request.param == "polling")
    library.watch()
    eventually(lambda: not library._engine.keeper.sweeping())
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


@posix_only
def test_every_way_of_saving_is_seen(watched, notes):
    for number, save in enumerate([in_place, by_rename, with_backup, keeping_size_and_time]):
        save(notes / "home/garden.txt", f"aardvark{'z' * number} grows")
        assert eventually(lambda n=number: found(watched, f"aardvark{'z' * n}")) == [
            "home/garden.txt"
        ]
    assert watched.status().files == 4


def test_folders_move_in_around_and_out(watched, notes):
    write(notes.parent / "outside", {"deep/a.md": "narwhal"}).rename(notes / "in")
    eventually(lambda: found(watched, "narwhal") == ["in/deep/a.md"])
    (notes / "in").rename(notes / "home/moved")
    eventually(lambda: found(watched, "narwhal") == ["home/moved/deep/a.md"])
    write(notes, {"home/moved/deep/a.md": "beluga"})
    eventually(lambda: found(watched, "beluga"))
    (notes / "home").rename(notes.parent / "away")
    eventually(lambda: listed(watched) == {"billing/late.md", "ops/incident.md"})


def test_an_ignore_file_takes_effect(watched, notes):
    write(notes, {".gitignore": "home/"})
    eventually(lambda: watched.status().files == 2)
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
    away = notes.rename(notes.parent / "away")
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
    catalog, device = library._engine.stores.get().catalog, notes.stat().st_dev
    catalog.set_fact("device of ", device + 1)  # a test cannot count on being allowed to mount
    assert library.reindex().files == 4 and "unmounted" in library.status().skipped["/"]
    catalog.set_fact("device of ", device)
    assert library.reindex().files == 0


def test_lost_events_bring_a_sweep(notes, open_library):
    from watchdog.events import EventsLostEvent

    (library := open_library(notes)).watch()
    eventually(lambda: not library._engine.keeper.sweeping())
    (watch,) = library._engine._follower._watches.values()
    watch.stop()
    write(notes, {"unseen.md": "platypus"})
    watch.on_any_event(EventsLostEvent(str(notes)))
    eventually(lambda: found(library, "platypus"), 20)


def test_reading_files_causes_no_work(watched, notes):
    time.sleep(1)
    before = watched._engine.stores.get().catalog.totals()
    for file in notes.rglob("*.md"):
        file.read_text()
    time.sleep(1)
    assert watched._engine.stores.get().catalog.totals() == before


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


class Gated(CountingEmbedder):
    """Lets the test decide when each batch of the backlog ends."""

    def __init__(self):
        super().__init__()
        self.gate, self.priorities = threading.Semaphore(0), set()

    def embed_passages(self, texts):
        if "backlog" in texts[0]:
            self.priorities.add(os.getpriority(os.PRIO_PROCESS, threading.get_native_id()))
            self.gate.acquire(timeout=60)
        return super().embed_passages(texts)


@linux_only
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
    assert embedder.priorities == {19}
    embedder.gate.release(300)


def test_serve_watches_by_default(notes):
    with served(notes, *HASHING) as session:
        eventually(lambda: sources(session.search("fee")))
        write(notes, {"new.md": "okapi sighting"})
        eventually(lambda: sources(session.search("okapi"))[:1] == ["new.md"])
        eventually(lambda: status(notes, *HASHING)["embedded"] == 5)
