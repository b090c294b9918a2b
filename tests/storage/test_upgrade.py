"""What earlier releases stored, made by running them from the project's history."""

import io
import sqlite3
import subprocess
import tarfile
from contextlib import closing

import pytest
from invented import CORE, KEY_FILES, TOKEN, key_block
from support import HASHING, PROJECT, files_holding, message, run, stored_bytes, write

from stackroom.readers.parser import Parser

FIRST_RELEASE, LAST_RELEASE = "9cb5a75", "f58a046"
FLAGS = [*HASHING, "--dimensions", "256"]  # the same embedder as the fixture's


@pytest.fixture
def run_release(tmp_path):
    def run_one(commit, *arguments):
        command = ["git", "-C", PROJECT, "archive", commit, "src"]
        try:
            archive = subprocess.run(command, capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("needs the project's git history")
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(tmp_path / commit, filter="data")
        return run(*arguments, env={"PYTHONPATH": str(tmp_path / commit / "src")})

    return run_one


def count_vectors(home):
    (file,) = home.glob("vectors/*/*/data.sqlite")
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute("SELECT count(*) FROM vectors").fetchone()[0]


@pytest.mark.parametrize("release", [FIRST_RELEASE, LAST_RELEASE])
def test_an_upgrade_keeps_what_users_stored(notes, home, run_release, open_library, release):
    run_release(release, "index", notes, *FLAGS)
    run_release(release, "correct", "what do I owe", "home/bread.md", notes, *FLAGS)
    run_release(release, "audit", notes, *FLAGS, "--accept")
    (old_index,) = home.glob("indexes/*")

    library = open_library(notes, index=False, dimensions=256)
    assert "unfinished" in str(library.search("fee"))
    assert library.reindex().embedded == 4 and library.search("what do I owe")[0].pinned
    assert not old_index.exists() and len(list(home.glob("indexes/*"))) == 1
    assert "No run has been accepted" not in run("audit", notes, *FLAGS).stdout


def test_an_upgrade_erases_stored_secrets_and_embeds_nothing_twice(
    notes, tmp_path, home, run_release, open_library, embedder
):
    secrets = {
        "server.md": f"# Server\n\n{key_block()}\n\nIt reboots.",
        "logins.csv": KEY_FILES["logins.csv"],
        "mail.eml": message(attachments={"deploy_key": key_block()}),
    }
    other = write(tmp_path / "other", {"a.md": "An egret.", "b.md": f"Use {TOKEN} here."})
    run_release(LAST_RELEASE, "index", write(notes, secrets), *FLAGS)
    run_release(LAST_RELEASE, "index", other, *FLAGS)
    assert CORE.encode() in stored_bytes(home)

    status = open_library(notes, parts={"embedder": embedder}).status()
    assert CORE.lower().encode() not in stored_bytes(home).lower()
    assert count_vectors(home) == status.chunks + 2  # those of the other folder wait for its turn
    open_library(other, parts={"embedder": embedder})
    assert count_vectors(home) == status.chunks + 2
    assert len(embedder.texts) == 3
    assert all("withheld]" in text or "key file]" in text for text in embedder.texts)


def test_an_upgrade_recognises_no_page_twice(folder, home, run_release, open_library, monkeypatch):
    pytest.importorskip("rapidocr")
    from PIL import Image, ImageDraw, ImageFont

    picture = Image.new("RGB", (1400, 300), "white")
    text = "The boiler was serviced.\nmysql://ann:hunter77@db"
    ImageDraw.Draw(picture).text((40, 40), text, "black", ImageFont.load_default(48), spacing=40)
    picture.save(folder / "note.png")
    picture.save(folder / "scan.pdf")
    run_release(LAST_RELEASE, "index", folder, *FLAGS)
    assert b"hunter77" in stored_bytes(home)

    monkeypatch.delattr(Parser, "recognise")
    library = open_library(folder, dimensions=256)
    assert "boiler was serviced" in library.read("note.png")
    assert "boiler was serviced" in library.read("scan.pdf")
    assert b"hunter77" not in stored_bytes(home)


@pytest.mark.parametrize("release", [FIRST_RELEASE, LAST_RELEASE])
def test_forget_also_removes_an_index_of_an_earlier_format(notes, home, run_release, release):
    write(notes, {"diary.md": "zebraprivate"})
    run_release(release, "index", notes, *HASHING)
    assert files_holding(home, b"zebrapriv")
    run("forget", notes / "diary.md")
    assert b"zebrapriv" not in stored_bytes(home)
