"""The basic commands, and where settings come from."""

import json
import os

import pytest
from support import HASHING, run, sources, status, write

from stackroom import Settings, SettingsError


def test_search_then_read(notes):
    before = sorted(notes.rglob("*"))
    assert sources(run("search", "late fee", notes, *HASHING).stdout)[0] == "billing/late.md"
    results = json.loads(run("search", "fee", notes, *HASHING, "--json").stdout)
    assert results["hits"][0]["place"] == "lines 3-5"
    excerpt = run("read", "billing/late.md", notes, *HASHING, "--offset", 5).stdout
    assert excerpt.endswith("2% a month.\n")
    assert sorted(notes.rglob("*")) == before


def test_status_never_indexes_and_lists_what_was_skipped(notes):
    write(notes, {"junk.pdf": "junk"})
    assert status(notes, *HASHING)["files"] == 0
    run("index", notes, *HASHING)
    state = status(notes, *HASHING)
    assert (state["files"], state["chunks"], state["embedded"]) == (4, 4, 4)
    assert [entry["source"] for entry in state["skipped"]] == ["junk.pdf"]
    assert "junk.pdf" in run("status", notes, *HASHING).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search", "a", "nowhere"], "does not exist"),
        (["serve", "nowhere"], "does not exist"),
        (["search", "a"], "no folder to search"),
        (["search", " ", "."], "blank"),
        (["read", "x.md", "."], "not in the index"),
        (["index", ".", "--threads", "0"], "the setting threads is 0"),
        (["index", ".", "--config", "none.toml"], "cannot read the settings file"),
    ],
)
def test_bad_usage_exits_with_2_and_a_message(notes, arguments, message):
    done = run(*arguments, *HASHING, code=2, cwd=notes)
    assert message in done.stderr
    assert not done.stdout


def test_index_without_its_model_fails_but_keywords_work(notes):
    flags = notes, "--embedder", "no/such-model", "--offline"
    assert "--offline forbids" in run("index", *flags, code=1).stdout
    reply = run("search", "invoice", *flags).stdout
    assert sources(reply) == ["billing/late.md"]
    assert "\nNote: " in reply


def test_a_flag_beats_a_variable_and_that_beats_the_file(tmp_path, monkeypatch):
    content = 'folders = ["notes"]\nthreads = 1\ndimensions = 64\nchunk_size = 300'
    write(tmp_path, {"my.toml": content})
    monkeypatch.setenv("STACKROOM_THREADS", "2")
    monkeypatch.setenv("STACKROOM_DIMENSIONS", "128")
    settings = Settings.load(tmp_path / "my.toml", threads=3)
    assert (settings.threads, settings.dimensions, settings.chunk_size) == (3, 128, 300)
    assert settings.folders == (tmp_path / "notes",)


def test_only_load_reads_variables_and_their_lists_are_plain_or_json(tmp_path, monkeypatch):
    folders = (tmp_path / "a,b", tmp_path / "c")
    monkeypatch.setenv("STACKROOM_FOLDERS", os.pathsep.join(map(str, folders)))
    monkeypatch.setenv("STACKROOM_INCLUDE", "x,y")
    monkeypatch.setenv("STACKROOM_EXCLUDE", '["x,y"]')
    monkeypatch.setenv("STACKROOM_THREADS", "")
    monkeypatch.setenv("STACKROOM_TOKEN", "no setting")
    assert Settings().folders == ()
    assert Settings.load() == Settings(folders=folders, include=["x", "y"], exclude=["x,y"])

    monkeypatch.setenv("STACKROOM_SCOPES", "home")
    with pytest.raises(SettingsError, match="STACKROOM_SCOPES is not valid JSON"):
        Settings.load()


def test_a_variable_replaces_a_whole_value_of_the_file(tmp_path, monkeypatch):
    byte_order_mark = "\ufeff"
    write(tmp_path, {"my.toml": byte_order_mark + "[scopes.home]\ninclude = ['~/home']"})
    assert list(Settings.load(tmp_path / "my.toml").scopes) == ["home"]
    monkeypatch.setenv("STACKROOM_SCOPES", '{"Work": {"include": ["~/work"]}}')
    assert list(Settings.load(tmp_path / "my.toml").scopes) == ["Work"]


def test_settings_never_come_from_the_folder(notes):
    write(notes, {"settings.toml": "threads = 0", "stackroom.toml": "threads = 0"})
    write(notes, {".env": "STACKROOM_THREADS=0"})
    reply = run("search", "invoice", ".", *HASHING, cwd=notes).stdout
    assert sources(reply)[0] == "billing/late.md"


def test_a_misspelt_setting_gets_a_suggestion(notes, tmp_path):
    write(tmp_path, {"my.toml": 'embeder = "hashing"'})
    refused = run("index", notes, "--config", tmp_path / "my.toml", code=2)
    assert "did you mean 'embedder'" in refused.stderr
