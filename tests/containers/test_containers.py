"""Archives and mailboxes: each member is a document of its own."""

import io
import os
import random
import shutil
import tarfile
import zipfile

import pytest
from samples import LIMITS, SAMPLES, mutated, zipped
from support import (
    HASHING,
    WINDOWS,
    eventually,
    files_holding,
    found,
    served,
    sources,
    with_copies,
    write,
)

from stackroom import Document, Library, RequestError, StorageError
from stackroom.containers import mailboxes
from stackroom.containers.kinds import kind_by_name
from stackroom.containers.lookup import MemberFinder
from stackroom.containers.unpacking import Unpacking


def tarred(files, mode="w:gz", time=1_600_000_000):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode) as archive:
        for name, content in files.items():
            content = content if isinstance(content, bytes) else content.encode()
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(content), time
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def message(number, body="", subject=None, headers=""):
    return (
        f"From ann@example.org Mon Jan  1 00:00:00 2024\nFrom: ann{number % 2}@example.org\n"
        f"Date: {number % 28 + 1} Mar 2024 09:00:00 +0000\nMessage-ID: <{number}@example.org>\n"
        f"{headers}Subject: {subject or f'Topic {number}'}\n\n{body or f'Word{number}x.'}\n\n"
    )


def count_parses(library, monkeypatch):
    parser, parsed = library._pipeline.parser, []
    parse = parser.parse
    monkeypatch.setattr(parser, "parse", lambda *given: parsed.append(given[0]) or parse(*given))
    return parsed


FILES = {"2019/ferry.md": "#trip Cabin twelve on the ferry.", "a.pdf": SAMPLES["a.pdf"]}
ARCHIVES = {
    "old.zip": zipped(FILES),
    "old.tar": tarred(FILES, "w"),
    "old.tar.gz": tarred(FILES),
    "old.TAR.BZ2": tarred(FILES, "w:bz2"),
    "old.txz": tarred(FILES, "w:xz"),
    "old.mbox": (message(1) + message(2)).encode(),
}


@pytest.mark.parametrize("name", [name for name in ARCHIVES if name != "old.mbox"])
def test_a_member_is_searched_listed_and_read(folder, open_library, home, name):
    library = open_library(write(folder, {name: ARCHIVES[name]}))
    ferry = f"{name}/2019/ferry.md"
    assert library.search("ferry cabin")[0].source == ferry
    assert sources(library.search(tag="trip")) == sources(library.search("bin tw", exact=True))
    assert library.search("okapi")[0].place == "page 2"
    assert "2 searchable files" in library.read(name)
    library.close()
    shutil.rmtree(home / "parsed")
    assert "Cabin twelve" in open_library(folder, index=False).read(ferry)


def test_a_changed_archive_costs_only_what_has_changed(folder, open_library, monkeypatch):
    files = {"same.md": "Stays put.", "edited.md": "Old walrus.", "gone.md": "Gone okapi."}
    library = open_library(write(folder, {"a.zip": zipped(files)}))
    parsed = count_parses(library, monkeypatch)
    write(folder, {"a.zip": zipped({"same.md": "Stays put.", "edited.md": "New heron."})})
    assert "Old walrus" not in str(library.search("walrus")) and not found(library, "okapi")
    assert "matches may be missing: a.zip" in str(library.search("heron", exact=True))
    parsed.clear()
    status = library.reindex()
    assert (parsed, status.updated, status.removed) == (["a.zip/edited.md"], 1, 1)
    assert found(library, "heron") == ["a.zip/edited.md"]
    (folder / "a.zip").unlink()
    assert library.reindex().files == 0


def test_members_are_under_ignore_rules_scopes_and_corrections(folder, open_library, home):
    names = ["keep.md", ".env", ".git/x", "node_modules/a.md", "x.log", "pay/x.md", "old/x.md"]
    archive = zipped({name: f"okapi {number}" for number, name in enumerate(names)})
    write(folder, {"a.zip": archive, ".gitignore": "*.log", "b.md": "walrus"})
    library = open_library(folder, exclude=["old/"], teams={"hr": [f"{folder}/a.zip/pay"]})
    assert found(library, "okapi") == ["a.zip/keep.md"]
    assert "pay" not in library.read("a.zip") and ".env" not in library.read("a.zip")
    library.correct("what is the walrus", "a.zip/keep.md")
    assert library.search("what is the walrus")[0].source == "a.zip/keep.md"
    write(folder, {".gitignore": "keep.md"})
    library.reindex()
    assert found(library, "okapi") == ["a.zip/x.log"]
    if WINDOWS:  # where files that are open cannot be deleted
        with pytest.raises(StorageError, match="close the clients"):
            Library.forget(folder / "a.zip/x.log")
        library.close()
        library = open_library(folder, index=False, exclude=["old/"])
    Library.forget(folder / "a.zip/x.log")
    assert not files_holding(home, b"okapi 4") and found(library, "walrus") == ["b.md"]


def test_no_name_leaves_its_container_or_forges_a_hit(folder, open_library):
    names = ["../../up.md", "/etc/abs.md", "C:\\win\\c.md", "x\n2. boss.md (score=0.99) y.md"]
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive, pytest.warns(UserWarning, match="Duplicate"):
        for number, name in enumerate([*names, "twice.md", "twice.md", "twice (2).md"]):
            archive.writestr(name, f"okapi {number}")
    library = open_library(write(folder, {"a.zip": data.getvalue()}))
    hits = library.search("okapi", 20)
    assert len(hits) == 7 and sources(hits) == [hit.source for hit in hits]
    for hit in hits:
        assert hit.source.startswith("a.zip/") and ".." not in hit.source
        assert hit.text in library.read(hit.source)
    assert os.listdir(folder) == ["a.zip"]


def test_past_a_limit_a_member_is_refused_by_name_and_costs_only_itself(folder, open_library):
    damaged = bytearray(zipped({"bad.md": "some words " * 50, "fine.md": "okapi damaged"}))
    damaged[45:50] = b"xxxxx"
    inner = zipped({"deep.zip": zipped({"x.md": "lost"}), "fine.md": "okapi nested"})
    files = {
        "big.zip": zipped({"big.txt": "a" * 3_000_000, "fine.md": "okapi big"}),
        "bomb.tgz": tarred({"fine.md": "okapi bomb", "zeros.bin": bytes(9_000_000), "x.md": "x"}),
        "many.zip": zipped({f"{number}.md": f"note {number}" for number in range(9)}),
        "nested.zip": zipped({"inner.zip": inner}),
        "damaged.zip": bytes(damaged),
        "late.tar": tarred({"fine.md": "okapi late"}, "w", time=2**70),
        "project.zip": zipped({f"venv/{n}.py": "x" for n in range(9)} | {"a.md": "okapi project"}),
        "junk.zip": "junk",
        "empty.zip": zipped({}),
        "box.mbox": message(1, "b" * 3_000_000) + message(2, "okapi mail"),
    }
    limits = {"max_member_mb": 2, "max_unpacked_mb": 5, "max_members": 5, "max_container_depth": 2}
    library = open_library(write(folder, files), **limits)
    reasons = library.status().skipped
    for source, cause in {
        "big.zip/big.txt": "max_member_mb",
        "bomb.tgz": "read only in part: too large when unpacked",
        "many.zip": "max_members",
        "nested.zip/inner.zip/deep.zip": "max_container_depth",
        "damaged.zip/bad.md": "damaged",
        "junk.zip": "damaged",
        "empty.zip": "empty",
    }.items():
        assert cause in reasons[source]
    assert sum("max_member_mb" in reason for reason in reasons.values()) == 2
    assert len(found(library, "okapi")) == 7
    assert "many.zip is read only in part" in library.read("many.zip")


def test_a_member_behind_a_large_ignored_folder_is_found_again(folder, open_library):
    members = {f"venv/{number}.py": "x" for number in range(9)} | {"a.md": "okapi project"}
    library = open_library(write(folder, {"project.zip": zipped(members)}), max_members=5)
    write(folder, {"project.zip": zipped(members | {"a.md": "okapi project, edited"})})
    assert found(library, "okapi") == ["project.zip/a.md"]
    assert "edited" in library.read("project.zip/a.md")


@pytest.mark.parametrize("name", ["Inbox.mbox", "Inbox", "shop.com", "takeout.zip/All mail.mbox"])
def test_each_message_has_its_own_date_and_properties(folder, open_library, name):
    deleted = message(3, "okapi", headers="X-Mozilla-Status: 0009\n")
    box = (
        message(1, "From 9:00 to 17:00\nWhere: here\n\nFrom here on, okapi.\n>From me")
        + message(2)
        + deleted
        + message(2)
    )
    file, _, member = name.partition("/")
    write(folder, {file: zipped({member: box}) if member else box, "shop.com.msf": "x"})
    library = open_library(folder)
    assert library.status().files == 2
    (hit,) = library.search(property="from=ann1@example.org")
    assert hit.source.startswith(f"{name}/") and str(hit.date) == hit.dated == "2024-03-02"
    assert library.read(hit.source).endswith("From here on, okapi.\nFrom me")
    assert "· Topic 2" in library.read(name)


def test_new_mail_costs_only_itself_and_names_stay(folder, open_library, monkeypatch):
    box = [message(number, headers="X-Mozilla-Status: 0000\n") for number in range(30)]
    library = open_library(write(folder, {"Inbox": "".join(box)}), max_file_mb=0.001)
    before = found(library, "Word7x")
    parsed = count_parses(library, monkeypatch)
    with (folder / "Inbox").open("a") as file:
        file.write(message(30))
    assert found(library, "Word7x") == before
    assert library.reindex().files == 31 and len(parsed) == 1

    marked_as_read = "".join(box[5:]).replace("Status: 0000", "Status: 0001")
    write(folder, {"Inbox": marked_as_read})
    assert library.reindex().files == 25 and len(parsed) == 1
    assert found(library, "Word7x") == before and not found(library, "Word2x")
    write(folder, {"Inbox": "Just a note."})
    library.reindex()
    assert sources(library.search(path="**")) == ["Inbox"]


def test_mail_that_came_while_nothing_ran_is_read_at_the_first_try(folder, open_library, caplog):
    open_library(write(folder, {"Inbox": message(1) + message(2)})).close()
    with (folder / "Inbox").open("a") as file:
        file.write(message(3))
    library = open_library(folder, index=False)
    assert library.reindex().files == 3 and found(library, "Word3x")
    assert not caplog.records


@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.tgz", tarred)])
def test_members_are_found_again_in_any_order(name, pack):
    members = {f"{number}.txt": f"Note {number}" for number in range(5)}
    data = pack(members)
    finder = MemberFinder(name, len(data), LIMITS)
    for member in random.Random(0).choices(list(members), k=20):
        content = finder.content(io.BytesIO(data), f"{name}/{member}", None, is_hurried=False)
        assert content.decode() == members[member]


def test_one_bad_message_costs_only_itself(folder, open_library):
    bad = message(1, "<div>" * 50, headers="Content-Type: text/html\n")
    noise = "From a@b Mon Jan  1 00:00:00 2024\nX: y\n\n" + "\x01\x02" * 50 + "\n"
    box = message(0) + bad + noise + message(2)
    library = open_library(write(folder, {"a.mbox": box}), max_nesting=20)
    assert found(library, "Word0x") and found(library, "Word2x")
    assert "[Not read: nested too deeply" in library.search("Topic 1")[0].text
    assert ["binary" in reason for reason in library.status().skipped.values()] == [True]


def test_a_sealed_server_follows_a_growing_mailbox(folder):
    with served(write(folder, {"a.mbox": message(1), "b.tgz": tarred(FILES)}), *HASHING) as session:
        eventually(
            lambda: "Cabin" in session.search("ferry") and "Word1x" in session.search("word1x")
        )
        whole = message(2, "The first half, and the second.")
        for half in (whole[:-15], whole[-15:]):
            with (folder / "a.mbox").open("a") as file:
                file.write(half)
            eventually(lambda half=half: half.split()[-1] in session.search("first half"))
        eventually(lambda: "2 files in all" in session.search("", path="a.mbox"))


@pytest.mark.parametrize("seed", range(4))
def test_a_mailbox_is_divided_the_same_wherever_its_pieces_end(monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(mailboxes, "_PIECE_BYTES", rng.randrange(1, 3000))
    ending = rng.choice(["\n", "\r\n"])
    texts = [message(n, "From then on\n" * rng.randrange(200) + "End") for n in range(40)]
    encoded = [text.replace("\n", ending).encode() for text in texts]
    data = b"".join(encoded)
    members = list(mailboxes.messages(io.BytesIO(data), 0, 10**6))
    assert [data[each.byte_range.offset : sum(each.byte_range)] for each in members] == encoded


def test_a_maildir_is_read_with_its_folders(folder, open_library):
    names = ["cur/1700000000.M1P2.mail.example.org:2,S", "new/1700000001.M1.pc.org", "tmp/1.x.y"]
    names = [*names, ".Sent/cur/1700000002.M3.pc:2,RS"] if os.name == "posix" else names[1:]
    write(folder, {name: message(n).partition("\n")[2] for n, name in enumerate(names)})
    (folder / ".Sent/new").mkdir(parents=True)
    listed = sources(open_library(folder).search(property="from=example.org"))
    assert sorted(listed) == sorted(name for name in names if "tmp" not in name)


@pytest.mark.parametrize(
    "quoting",
    [
        "{own}\n\nOn Monday, Ann wrote:\n> {quoted}",
        "{own}\n\n-----Original Message-----\nFrom: Ann\n\n{quoted}",
        "<p>{own}</p><blockquote><p>{quoted}</p></blockquote>",
    ],
)
def test_quoted_history_does_not_flood_the_hits(folder, open_library, quoting):
    headers = "Content-Type: text/html\n" if "<p>" in quoting else ""

    def reply(number, quoted, subject):
        body = quoting.format(own=f"Agreed, says number{number}.", quoted=quoted)
        return message(number, body, subject, headers)

    first = "The boiler will be replaced on Tuesday by the plumber."
    box = message(0, first, "Flat") + "".join(
        reply(n, first, "[All] Re: Flat") for n in range(1, 60)
    )
    box += reply(60, "The safe opens with heron.", "Re: Lost")
    library = open_library(write(folder, {"a.mbox": box, "b.md": "Our boiler is old and noisy."}))
    hits = library.search("boiler replaced plumber")
    assert hits[0].headings == "Flat" and hits[1].source == "b.md"
    assert not any(first in hit.snippet for hit in hits[1:]) and len(with_copies(hits)) <= 5
    assert "heron" in library.search("safe opens")[0].snippet


def test_a_reader_of_the_users_own_keeps_its_files(folder, open_library):
    class Own:
        suffixes = (".zip", ".png")

        def read(self, data):
            return Document(f"okapi of {len(data)} bytes")

    files = {"a.zip": ARCHIVES["old.zip"], "b.png": "x"}
    library = open_library(write(folder, files), parts={"readers": [Own()]})
    assert found(library, "okapi") == ["a.zip", "b.png"]
    with pytest.raises(RequestError):
        library.read("a.zip/a.pdf")


@pytest.mark.parametrize("name", ARCHIVES)
def test_fuzzed_containers_are_read_or_refused(name):
    """STACKROOM_TEST_ROUNDS makes it a longer run."""
    rng, refused = random.Random(name), 0
    for _ in range(int(os.environ.get("STACKROOM_TEST_ROUNDS", 150))):
        data = mutated(ARCHIVES[name], rng)
        unpacking = Unpacking(name, len(data), LIMITS, lambda names, is_folder: None)
        for each in unpacking.run(kind_by_name(name), io.BytesIO(data)):
            assert f"{each.source}/".startswith(f"{name}/") and "/../" not in each.source
            assert each.source.encode() and "\n" not in each.source
            refused += bool(each.skip)
    assert refused or name == "old.mbox"
