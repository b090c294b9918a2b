"""Where Windows and macOS differ. What cannot be had on this system is simulated, and says so."""

import ctypes
import logging
import os
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import WINDOWS, eventually, found, write

from stackroom import PartError
from stackroom.errors import StackroomError
from stackroom.indexing.keywords import KeywordJob
from stackroom.models import model_cache
from stackroom.seal.opening import open_file
from stackroom.sources import events, walk
from stackroom.storage.keywords.keyword_writer import KeywordWriter
from stackroom.system import busy_files, programs


def test_the_recycle_bin_is_not_searched(folder, open_library):
    write(folder, {"$RECYCLE.BIN/old.md": "An okapi.", "a.md": "An okapi too."})
    assert found(open_library(folder), "okapi") == ["a.md"]


@pytest.mark.skipif(sys.platform == "linux", reason="Linux has no such mark")
def test_a_folder_that_is_marked_hidden_is_not_searched_unless_included(folder, open_library):
    write(folder, {"AppData/b.md": "An okapi.", "a.md": "An okapi too."})
    if WINDOWS:
        ctypes.windll.kernel32.SetFileAttributesW(
            str(folder / "AppData"), stat.FILE_ATTRIBUTE_HIDDEN
        )
    else:
        os.chflags(folder / "AppData", stat.UF_HIDDEN)
    assert found(open_library(folder), "okapi") == ["a.md"]
    assert "AppData/b.md" in found(open_library(folder, include=["AppData/"]), "okapi")


def test_the_hidden_flag_of_macos_is_known_from_a_simulated_status():
    assert walk._is_marked_hidden(SimpleNamespace(st_flags=stat.UF_HIDDEN))
    assert not walk._is_marked_hidden(SimpleNamespace(st_flags=stat.UF_NODUMP))


def test_a_program_in_the_working_directory_is_never_run(tmp_path, monkeypatch):
    name = "docker.bat" if WINDOWS else "docker"
    for place in ("project", "bin"):
        (write(tmp_path / place, {name: ""}) / name).chmod(0o755)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("PATH", os.pathsep.join(["", "."]))
    assert programs.on_path("docker") is None
    monkeypatch.setenv("PATH", os.pathsep.join([".", str(tmp_path / "bin")]))
    assert programs.on_path("docker") == str(tmp_path / "bin" / name)


def test_a_commit_that_meets_a_busy_file_is_made_again(notes, open_library, monkeypatch):
    """Simulated, with the text that tantivy gives on a German Windows."""
    faults, step = [ValueError("Zugriff verweigert (os error 5)")], KeywordJob._step

    def failing_once(job, index):
        if faults:
            raise faults.pop()
        return step(job, index)

    monkeypatch.setattr(KeywordJob, "_step", failing_once)
    library = open_library(notes, index=False)
    assert library.reindex().text_fault is None
    assert not faults
    assert found(library, "tomatoes") == ["home/garden.txt"]


def test_writing_goes_on_after_a_thread_of_tantivys_has_met_a_busy_file(
    notes, open_library, monkeypatch, caplog
):
    """The thread really fails: a folder stands for a moment where it must replace a file."""
    add, met = KeywordWriter._add, []

    def add_while_busy(writer, group, pause):
        if met:
            return add(writer, group, pause)
        writer._open_writers()
        list_of_files = writer.index.keywords.folders[1] / ".managed.json"
        aside = list_of_files.replace(notes.parent / "aside")
        list_of_files.mkdir()
        try:
            eventually(lambda: add(writer, group, pause))  # it ends only by an error
        except StackroomError as error:
            met.append(error)
            raise
        finally:
            list_of_files.rmdir()
            aside.replace(list_of_files)

    monkeypatch.setattr(KeywordWriter, "_add", add_while_busy)
    library = open_library(notes, index=False)
    assert library.reindex().text_fault is None
    assert "worker thread" in str(met[0])
    assert "cannot write" not in caplog.text
    assert found(library, "tomatoes") == ["home/garden.txt"]


def test_a_file_can_be_renamed_and_deleted_while_it_is_read(folder):
    write(folder, {"a.md": "one\x1atwo"})
    with open_file(folder.resolve(), ["a.md"]) as (stream, _):
        (folder / "a.md").rename(folder / "b.md").unlink()
        assert stream.read() == b"one\x1atwo"
    assert not any(folder.iterdir())


def test_a_full_disk_is_not_taken_for_a_busy_file():
    assert not busy_files.is_busy(ValueError("Espace insuffisant sur le disque. (os error 112)"))


def test_a_model_in_use_is_removed_whole_or_not_at_all(tmp_path, monkeypatch):
    files = {"graph.onnx": "a", "tokens.npy": "b"}
    model = write(tmp_path / "prepared/model", files)

    def refuse(*_):
        raise PermissionError("in use")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", refuse)  # as Windows does while a server has it mapped
        with pytest.raises(PartError, match="close the clients"):
            model_cache.remove(model)
    assert {file.name for file in model.iterdir()} == set(files)
    model_cache.remove(model)
    assert not any(model.parent.iterdir())


def test_an_overflow_of_events_is_not_taken_for_a_folder_that_cannot_be_watched():
    before = events._watchdog_warnings.count
    logger = logging.getLogger("watchdog.observers.inotify")
    logger.warning("inotify event queue overflowed")
    assert events._watchdog_warnings.count == before
    logger.warning("could not add a watch")
    assert events._watchdog_warnings.count == before + 1
