"""Several real processes on one index, and what is left after a kill or damage to its files."""

import os
import random
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from support import (
    HASHING,
    STACKROOM,
    CountingEmbedder,
    contents,
    eventually,
    index_of,
    posix_only,
    run,
    served,
    sources,
    status,
    write,
)

from stackroom import Library
from stackroom.chunking.structure import StructureChunker
from stackroom.system import busy_files


def start_server(folder, *flags):
    return subprocess.Popen([*STACKROOM, "serve", folder, *HASHING, *flags], stdin=subprocess.PIPE)


def test_four_servers_on_one_new_index(notes):
    write(notes, {f"more/{n}.md": f"filler {n}" for n in range(300)})
    flags = [[], ["--dimensions", "64"], ["--index", "boot"], ["--index", "manual"]]
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        sessions = list(
            pool.map(lambda extra: stack.enter_context(served(notes, *HASHING, *extra)), flags)
        )
        write(notes, {"new.md": "okapi sighting"})
        for session in sessions:
            eventually(lambda s=session: sources(s.search("okapi"))[:1] == ["new.md"], 60)
        assert sessions[3].call("reindex").startswith("305 files searchable")
        assert run("index", notes, *HASHING).stdout.startswith("305 files searchable (0 updated")
        assert sources(run("search", "okapi", notes, *HASHING).stdout)[0] == "new.md"
        eventually(lambda: status(notes, *HASHING, "--dimensions", "64")["embedded"] == 305)


def test_no_work_is_done_twice(folder, open_library):
    write(folder, {f"{n}.md": f"unique text {n}" for n in range(400)})
    embedders = [CountingEmbedder() for _ in range(3)]
    libraries = [
        open_library(folder, index=False, parts={"embedder": embedder}) for embedder in embedders
    ]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda library: library.reindex(), libraries))
    assert sum(result.updated for result in results) == 400
    assert sum("unique" in text for embedder in embedders for text in embedder.texts) == 400


def test_another_process_takes_over_from_a_killed_watcher(notes, open_library):
    library = open_library(notes, index=False)
    with start_server(notes) as first:
        eventually(lambda: library.status().files == 4)
        library.watch()
        library.reindex()
        assert not library._pipeline.indexer.watcher.watches
        first.kill()
    write(notes, {"new.md": "okapi"})
    eventually(lambda: library.status().embedded == 5)


def test_the_server_exits_when_its_client_goes_in_mid_index(folder, open_library):
    write(folder, {f"{n}.md": f"text {n} " * 300 for n in range(3000)})
    library = open_library(folder, index=False)
    with start_server(folder) as server:
        eventually(lambda: library.status().files)
        server.stdin.close()
        assert server.wait(20) == 0
    assert (done := library.reindex()).files == 3000 and done.embedded == done.chunks


def change_something(folder, rng):
    files, name = sorted(folder.rglob("*.md")), f"d{rng.randrange(4)}/n{rng.randrange(60)}.md"
    text = "\n\n".join(
        f"lorem word{rng.randrange(50)} " * rng.randrange(1, 60) for _ in range(rng.randrange(1, 6))
    )
    match (
        rng.choice(["create", "create", "edit", "rename", "delete", "move folder"])
        if files
        else "create"
    ):
        case "create":
            write(folder, {name: f"# Title\n\n{text}"})
        case "edit":
            (file := rng.choice(files)).write_text(
                f"{file.read_text()[: rng.randrange(9, 900)]}\n\n{text}"
            )
        case "rename":
            (folder / name).parent.mkdir(exist_ok=True)
            rng.choice(files).replace(folder / name)
        case "delete":
            rng.choice(files).unlink()
        case "move folder":
            rng.choice(files).parent.rename(folder / f"moved{rng.randrange(10**9)}")


@pytest.mark.parametrize("seed", [1, 2])
def test_after_random_changes_and_kills_the_index_equals_a_fresh_one(
    folder, open_library, monkeypatch, seed
):
    rng = random.Random(seed)
    watching = """import sys, time, stackroom
stackroom.Library(stackroom.Settings(folders=sys.argv[1:], embedder="hashing")).watch()
print(flush=True)
time.sleep(60)"""
    for _ in range(8):
        with subprocess.Popen(
            [sys.executable, "-c", watching, folder], stdout=subprocess.PIPE
        ) as process:
            for number in range(rng.randrange(25, 60)):
                # Windows refuses to replace a file that is being read, or to move its folder.
                busy_files.retrying(lambda: change_something(folder, rng))
                if number >= 20:
                    process.stdout.readline() if number == 20 else time.sleep(rng.random() / 40)
            process.kill()
    survivor = contents(open_library(folder))
    monkeypatch.setenv("STACKROOM_HOME", str(folder.parent / "fresh"))
    assert survivor == contents(open_library(folder)) and survivor[0] == survivor[1] != []


def overwrite_the_middle(file):
    data = file.read_bytes()
    file.write_bytes(
        data[: len(data) // 4]
        + b"\xa5" * (len(data) // 2)
        + data[len(data) // 4 + len(data) // 2 :]
    )


@pytest.mark.parametrize(
    "damage", [os.remove, lambda file: file.write_bytes(b""), overwrite_the_middle]
)
@pytest.mark.parametrize(
    "pattern",
    [
        "data.sqlite",
        "*/meta.json",
        "*/*.idx",
        "*/*.term",
        "*/*.pos",
        "*/slots",
        "*/*.f16",
        "*/*.i8",
    ],
)
def test_a_damaged_file_is_repaired_without_embedding_again(
    notes, open_library, embedder, home, damage, pattern
):
    def codes():
        """In any order. They only shortlist, so with few passages no query shows their damage."""
        return sorted(b"".join(file.read_bytes() for file in home.glob("indexes/*/*/*/*.i8")))

    with open_library(notes, parts={"embedder": embedder}) as library:
        before = contents(library)
    codes_before = codes()
    embedder.texts.clear()
    assert [damage(file) for file in home.glob(f"indexes/*/*/{pattern}")]
    assert contents(open_library(notes, parts={"embedder": embedder})) == before
    assert codes() == codes_before != []
    assert not embedder.texts


def test_the_files_of_a_commit_that_was_killed_do_not_block_the_next(notes, open_library, home):
    """tantivy names a list of deletions by a count, so the next commit wants the same name."""
    with open_library(notes):
        pass
    before = shutil.copytree(home, home.with_name("before"))
    (notes / "home/bread.md").unlink()
    with open_library(notes):
        left_behind = [*home.rglob("*.del"), *home.rglob(".managed.json")]
    assert any(file.suffix == ".del" for file in left_behind)
    for file in left_behind:
        shutil.copy(file, before / file.relative_to(home))
    shutil.rmtree(home)
    before.rename(home)

    library = open_library(notes, index=False)
    assert library.reindex().text_fault is None
    assert library.status().files == 3
    assert index_of(library).keyword_backlog.is_done()


def test_a_damaged_vector_store_is_filled_again(notes, open_library, home):
    with open_library(notes) as library:
        before = contents(library)
    overwrite_the_middle(next(home.glob("vectors/*/*/data.sqlite")))
    assert contents(open_library(notes)) == before


@pytest.mark.parametrize("what", ["indexes", "."])
def test_deleting_the_index_under_a_running_server(notes, home, what):
    with served(notes, *HASHING) as session:
        eventually(lambda: sources(session.search("fee")))
        shutil.rmtree(home / what, ignore_errors=True)
        write(notes, {"new.md": "okapi"})
        eventually(
            lambda: (
                sources(reply := session.search("okapi"))[:1] == ["new.md"] and "Note:" not in reply
            )
        )
        assert sources(session.search("late fee"))[0] == "billing/late.md"


@posix_only
@pytest.mark.parametrize("room", [1000, 300_000, 900_000])
def test_a_full_disk_is_reported_and_the_next_run_recovers(folder, open_library, room):
    import resource

    write(folder, {f"{n}.md": f"text {n} " * 100 for n in range(600)})

    def limit():
        """Writes then fail as they do on a full disk."""
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = run("index", folder, *HASHING, code=1, preexec_fn=limit)
    assert "free space" in done.stdout + done.stderr
    catalog, by_keyword, by_vector, files = contents(open_library(folder))
    assert catalog == by_keyword and len(by_vector) == len(catalog) and len(files) == 600


def test_a_rebuild_keeps_answering(folder, open_library):
    class Pausing(StructureChunker):
        """Holds the rebuild at every hundredth file, until the test lets it go on."""

        is_rebuilding = False
        calls = 0

        def chunk(self, document):
            self.calls += self.is_rebuilding
            if self.calls % 100 == 1:
                halfway.wait(60)
                halfway.wait(60)
            return super().chunk(document)

    halfway, chunker = threading.Barrier(2), Pausing()
    write(folder, {f"{n}.md": f"text number{n} " * 50 for n in range(600)})
    library = open_library(folder, parts={"chunker": chunker})
    chunker.is_rebuilding = True
    with ThreadPoolExecutor(1) as pool:
        rebuilding = pool.submit(library.reindex, full=True)
        for _ in range(6):
            halfway.wait(60)
            for number in range(0, 600, 50):
                hits = library.search(f"number{number}")
                assert sources(hits)[0] == f"{number}.md" and not hits.notes
            assert not rebuilding.done()
            halfway.wait(60)
    assert rebuilding.result().updated == 600


def test_replaced_passages_give_their_space_back(folder, open_library, home):
    def size_after(version, files):
        shutil.rmtree(folder)
        with open_library(
            write(folder, {f"{n}.md": f"v{version} text{n} " * 400 for n in range(files)})
        ):
            Library.clean(vectors=True)
        return sum(file.stat().st_size for file in home.rglob("*") if file.is_file())

    sizes = [size_after(version, 300) for version in range(6)]
    assert sizes[-1] < sizes[0] * 1.5
    assert size_after(9, 5) < sizes[0] / 4


def test_clean_removes_only_what_is_no_longer_used(notes, tmp_path, home):
    old = write(tmp_path / "old", {"a.md": "temporary"})
    for folder in (notes, old):
        run("index", folder, *HASHING)
    shutil.rmtree(old)
    assert (
        f"would remove: {old}" in run("clean", "--dry-run").stdout
        and len(list(home.glob("indexes/*"))) == 2
    )
    assert "Dropped 0 vectors" in run("clean").stdout and len(list(home.glob("indexes/*"))) == 1
    assert "Dropped 1 vector " in run("clean", "--vectors").stdout
    assert status(notes, *HASHING)["embedded"] == 4
