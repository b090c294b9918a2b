"""What is cached between indexes, what an upgrade keeps, and what `forget` and `clean` remove."""

import os
import sqlite3
import sys
import time
import unicodedata
from contextlib import closing

import pytest
from samples import zipped
from support import (
    HASHING,
    WINDOWS,
    contents,
    eventually,
    files_holding,
    found,
    index_of,
    pdf,
    run,
    served,
    sources,
    stored_bytes,
    vectors_of,
    write,
)

from stackroom import Document, Library, StorageError, UnreadableError
from stackroom.readers.worker import worker
from stackroom.search.score import signals
from stackroom.storage.catalog import passage_maker, queue
from stackroom.storage.catalog.records import Tier

DAY = 24 * 3600


class CountingReader:
    suffixes = (".own",)

    def __init__(self):
        self.read_so_far = []

    def read(self, data):
        self.read_so_far.append(data)
        if data == b"junk":
            raise UnreadableError("it is junk")
        return Document(data.decode())


@pytest.fixture
def parsed_pdfs(monkeypatch):
    parsed, run = [], worker.Workers.run
    monkeypatch.setattr(worker.Workers, "run", lambda *a, **k: parsed.append(1) or run(*a, **k))
    return parsed


def test_other_settings_moves_and_copies_parse_nothing_again(folder, tmp_path, open_library):
    reader = CountingReader()
    own = {"parts": {"readers": [reader]}}
    library = open_library(write(folder, {"a.own": "okapi", "b.own": "junk"}), **own)
    other = write(tmp_path / "other", {"copy.own": "okapi"})
    assert found(open_library(folder, other, **own), "okapi") == ["notes/a.own", "other/copy.own"]
    for settings in ({"exclude": ["*.md"]}, {"max_pages": 90_000}, {"chunk_size": 300}):
        assert open_library(folder, **settings, **own).status().skipped == {"b.own": "it is junk"}
    (folder / "a.own").rename(folder / "moved.own")
    assert library.reindex().updated == 1 and sorted(reader.read_so_far) == [b"junk", b"okapi"]

    library.reindex(full=True)
    reader.version = 2
    open_library(folder, exclude=["*.txt"], **own)
    assert len(reader.read_so_far) == 6


def test_a_limit_is_applied_to_cached_text_too(folder, open_library, parsed_pdfs):
    write(folder, {"long.pdf": pdf("a", "b", "c"), "short.pdf": pdf("d")})
    assert list(open_library(folder, max_pages=2).status().skipped) == ["long.pdf"]
    assert open_library(folder, max_pages=2, max_file_mb=900).status().files == 1
    assert len(parsed_pdfs) == 2
    assert open_library(folder, max_pages=3).status().files == 2 and len(parsed_pdfs) == 3
    assert open_library(folder, max_pages=1).status().files == 1


def test_a_damaged_text_cache_costs_only_the_parsing(folder, open_library, home):
    with open_library(write(folder, {"a.pdf": pdf("An okapi.")})):
        (cache,) = home.glob("parsed/*/*/data.sqlite")
    with closing(sqlite3.connect(cache)) as connection, connection:
        connection.execute("UPDATE texts SET document = substr(document, 1, 20)")
    assert "An okapi." in open_library(folder).read("a.pdf")
    cache.write_bytes(b"junk" * 9000)
    assert found(open_library(folder, exclude=["x"]), "okapi") == ["a.pdf"]


def test_an_edit_drops_the_cached_text_that_it_replaces(folder, open_library, home):
    library = open_library(write(folder, {"a.md": "The code is 4471."}))
    write(folder, {"a.md": "The code is not written down."})
    library.reindex()
    (cache,) = home.glob("parsed/*/*/data.sqlite")
    with closing(sqlite3.connect(cache)) as connection:
        assert connection.execute("SELECT count(*) FROM texts").fetchone() == (1,)


def count(home, kind, table):
    (file,) = home.glob(f"{kind}/*/*/data.sqlite")
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def blobs(home):
    """The packed texts and the vectors, in which no search for a word would find it."""
    stored = set()
    for kind, column, table in (("parsed", "document", "texts"), ("vectors", "vector", "vectors")):
        (file,) = home.glob(f"{kind}/*/*/data.sqlite")
        with closing(sqlite3.connect(file)) as connection:
            stored |= {blob for (blob,) in connection.execute(f"SELECT {column} FROM {table}")}
    return stored


@pytest.fixture
def deleted_rows_linger(monkeypatch):
    """As they do in most builds of SQLite. Debian's overwrites them unasked."""
    connect = sqlite3.connect

    def connect_plainly(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA secure_delete = OFF")
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect_plainly)


def test_forget_leaves_nothing_in_any_index_or_cache(
    notes, tmp_path, home, open_library, embedder, deleted_rows_linger
):
    own = {"parts": {"embedder": embedder}}
    diary = notes / "diary"
    write(
        diary,
        {"a.md": "zebraprivate one", "b.pdf": pdf("zebraprivate two"), "gone.md": "zebrapriv"},
    )
    libraries = [
        open_library(notes, **own),
        open_library(notes, write(tmp_path / "more", {"c.md": "# More\n\nKept."}), **own),
        open_library(diary, **own),
    ]
    (diary / "gone.md").unlink()
    write(diary, {"a.md": "zebraprivate, edited"})
    for library in libraries:
        library.reindex()
    assert len(files_holding(home, b"zebrapriv")) >= 3
    blobs_before = blobs(home)

    embedder.texts.clear()
    if WINDOWS:  # a library that does not watch would keep the old files open
        for library in libraries:
            library.close()
    assert "2 files, in 3 indexes" in (report := Library.forget(diary))
    assert "still on the disk" in report and (diary / "a.md").exists()
    assert files_holding(home, b"zebrapriv") == [] and files_holding(home, b"diary/") == []
    assert count(home, "vectors", "vectors") == count(home, "parsed", "texts") == 5
    erased = blobs_before - blobs(home)
    assert erased and [file for blob in erased for file in files_holding(home, blob)] == []
    library = open_library(notes, index=False, **own) if WINDOWS else libraries[0]
    assert not found(library, "zebraprivate")
    assert found(library, "invoice") == ["billing/late.md"]
    write(notes, {".stackroomignore": "diary/"})
    assert library.reindex().embedded == 4 and embedder.texts == []


@pytest.mark.skipif(not WINDOWS, reason="only Windows keeps the files that are open")
def test_forget_says_when_the_old_files_are_still_held(notes, home, open_library):
    library = open_library(write(notes, {"diary.md": "zebraprivate"}))
    with pytest.raises(StorageError, match="close the clients"):
        Library.forget(notes / "diary.md")
    library.close()
    Library.forget(notes / "diary.md")
    assert files_holding(home, b"zebrapriv") == []


@pytest.mark.parametrize("by", ["forget", "a scan"])
def test_a_file_that_is_forgotten_while_it_is_parsed_leaves_no_text(folder, open_library, by):
    """Forgetting replaces the whole index. A scan only takes the file off its queue."""

    class Overtaken(CountingReader):
        def read(self, data):
            (folder / "a.own").unlink()
            if by == "forget":
                Library.forget(folder / "a.own")
            else:
                open_library(folder, parts={"readers": [self]})
            return super().read(data)

    library = open_library(write(folder, {"a.own": "okapi"}), parts={"readers": [Overtaken()]})
    assert library.status().files == 0
    assert library._pipeline._texts._texts.get().database.rows("SELECT key FROM texts") == []


def test_a_reader_that_exits_costs_one_file(notes, open_library):
    reader = CountingReader()
    reader.read = lambda data: sys.exit("no licence")
    library = open_library(write(notes, {"a.own": "x"}), parts={"readers": [reader]})
    assert "no licence" in library.status().skipped["a.own"] and library.status().files == 4


def test_a_new_version_of_a_reader_reads_its_files_again(folder, open_library):
    class Reader:
        suffixes = (".own",)

        def __init__(self, version):
            self.version = version

        def read(self, data):
            return Document(f"Read by the {self.version} reader.")

    os.utime(write(folder, {"a.own": "x"}) / "a.own", (1e9, 1e9))
    for version in ("first", "second"):
        with open_library(folder, index=False, parts={"readers": [Reader(version)]}) as library:
            library.reindex()
            assert f"the {version} reader" in library.search("read by")[0].text


@pytest.mark.parametrize("size", [10, 600_000])
def test_any_error_in_indexing_a_file_costs_only_that_file(notes, open_library, monkeypatch, size):
    def records(source, *arguments):
        if source == "bad.txt":
            raise ZeroDivisionError("what the file says")
        return sound_records(source, *arguments)

    sound_records = passage_maker.passage_records
    monkeypatch.setattr(passage_maker, "passage_records", records)
    library = open_library(
        write(notes, {"bad.txt": "word\n" * size, "z.zip": zipped({"a.md": "A."})})
    )
    assert library.status().skipped == {"bad.txt": "indexing it failed with ZeroDivisionError"}
    assert library.status().files == 5


def test_a_text_that_the_embedder_refuses_holds_up_no_other(notes, open_library, embedder):
    def embed(texts):
        if any("OPS-0417" in text for text in texts):
            raise ValueError("refused")
        return sound_embed(texts)

    sound_embed, embedder.embed_passages = embedder.embed_passages, embed
    library = open_library(notes, parts={"embedder": embedder})
    assert library.status().embedded == 4 and "Tomatoes" in str(embedder.texts)
    assert sources(library.search("OPS-0417"))[0] == "ops/incident.md"


def test_forget_under_a_running_server(notes, home):
    write(notes, {"diary.md": "zebraprivate"})
    with served(notes, *HASHING) as session:
        eventually(lambda: "diary.md" in session.search("zebraprivate"))
        (notes / "diary.md").unlink()
        assert "still on the disk" not in run("forget", notes / "diary.md").stdout
        write(notes, {"new.md": "okapi"})
        eventually(
            lambda: (
                sources(reply := session.search("okapi"))[:1] == ["new.md"] and "Note" not in reply
            )
        )
    assert b"zebrapriv" not in stored_bytes(home)


def test_forget_says_when_no_index_covers_the_path(notes, tmp_path, open_library):
    before = contents(open_library(notes))
    assert "No index covers" in run("forget", tmp_path / "notes-too").stdout
    assert "blank" in run("forget", " ", code=2).stderr
    assert contents(open_library(notes, index=False)) == before


def last_used(library, days_ago):
    location = library.status().location
    library.close()
    os.utime(location, (time.time() - days_ago * DAY,) * 2)
    return location


def test_a_superseded_index_expires_by_itself(notes, tmp_path, open_library):
    superseded = last_used(open_library(notes, exclude=["a"]), days_ago=8)
    assert os.path.exists(superseded)
    elsewhere = last_used(open_library(write(tmp_path / "other", {"a.md": "A."})), days_ago=40)
    recent = last_used(open_library(notes, exclude=["b"]), days_ago=2)
    open_library(notes)
    assert [os.path.exists(index) for index in (superseded, recent, elsewhere)] == [
        False,
        True,
        True,
    ]


def test_clean_tells_indexes_of_one_folder_apart(notes, open_library):
    open_library(notes, max_pages=7)
    last_used(open_library(notes, exclude=["diary/"]), days_ago=8)
    *lines, _ = run("clean", "--dry-run").stdout.splitlines()
    kept, removed = sorted(lines)
    assert kept.startswith(f"kept: {notes}; max_pages 7") and "last used 20" in kept
    assert "exclude ['diary/']" in removed and "has taken its place" in removed


def test_a_bug_in_a_search_does_not_discard_the_index(notes, open_library, monkeypatch):
    library = open_library(notes)
    index = index_of(library)
    monkeypatch.setattr(signals.statistics, "median", lambda values: int("no number"))
    with pytest.raises(ValueError, match="no number"):
        library.search("fee")
    assert index_of(library) is index


@pytest.mark.parametrize(
    "fault",
    [
        PermissionError("held by a virus scanner"),
        ValueError("Zugriff verweigert (os error 5)"),
        ValueError("Espace insuffisant sur le disque. (os error 112)"),
        ValueError('IoError(Os { code: 30, kind: ReadOnlyFilesystem, message: "…" })'),
        ValueError("a query that tantivy does not like"),
        ValueError("No such file or directory (os error 2)"),
    ],
)
def test_a_passing_fault_of_the_system_does_not_discard_the_index(notes, open_library, fault):
    index = index_of(open_library(notes))
    with pytest.raises(StorageError), index.keywords.own_errors():
        raise fault
    assert index.database.is_current()


@pytest.mark.skipif(WINDOWS, reason="Windows keeps a deleted file for as long as it is mapped")
@pytest.mark.parametrize("ending", ["idx", "pos", "term", "store", "fast", "fieldnorm", "del"])
def test_a_missing_keyword_file_fails_verification(notes, open_library, ending):
    library = open_library(notes)
    (notes / "home/garden.txt").unlink()
    library.reindex()
    index = index_of(library)
    index.verify()
    next((index.database.folder / "passage-keywords").glob(f"*.{ending}")).unlink()
    with pytest.raises(StorageError, match="is missing"):
        index.verify()
    assert library.reindex().files == 3


def test_forget_takes_any_unicode_form_and_passes_over_stray_files(folder, home, open_library):
    name = unicodedata.normalize("NFD", "Résumé.md")
    open_library(write(folder, {name: "zebraprivate", "other.md": "Kept."})).close()
    for store in [
        home / "vectors",
        home / "indexes",
        *home.glob("indexes/*"),
        *home.glob("parsed/*"),
    ]:
        (store / ".DS_Store").write_bytes(b"")
    assert "1 file," in Library.forget(folder / unicodedata.normalize("NFC", name))
    assert b"zebraprivate" not in stored_bytes(home)
    assert "kept" in Library.clean()


def test_an_index_whose_ids_have_grown_large_is_still_verified(folder, open_library):
    library = open_library(write(folder, {"first.md": "One."}))
    with index_of(library).database.writing() as connection:
        connection.execute("UPDATE sqlite_sequence SET seq = 1 << 38 WHERE name = 'segments'")
    write(folder, {f"{n}.md": f"Note {n}." for n in range(3)})
    library.reindex()
    assert index_of(library).database.value("SELECT max(id) FROM passages") > 1 << 62
    vectors_of(library).verify()
    assert library.status().embedded == 4


def test_a_full_reindex_is_not_lost_to_a_read_that_was_under_way(notes, open_library):
    index = index_of(open_library(notes, index=False))
    ordinary = queue.Queued("a.md", "stamp", 0, 1, queue.Cause.NEW, False, False, Tier.ORDINARY, 0)
    with index.database.writing() as connection:
        queue.add(connection, ordinary._replace(is_forced=True))
        queue.finish(connection, ordinary, rest_until=0)
    assert [file.is_forced for file in index.queue.due(is_slow=False, limit=5)] == [True]
