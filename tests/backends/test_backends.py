"""One suite for every backend. With STACKROOM_TEST_QDRANT_URL, it runs on a real Qdrant too."""

import json
import os
import re
import secrets
import shutil
import sys
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
import servers
from support import (
    HASHING,
    PROJECT,
    audit_events,
    eventually,
    files_holding,
    index_of,
    posix_only,
    run,
    served,
    sources,
    status,
    vectors_of,
    write,
)

from stackroom import BackendServer, FileFilter, Library, PartError
from stackroom.app import housekeeping
from stackroom.backends import chroma, installation, supervisor
from stackroom.backends.installation import Installation
from stackroom.backends.remote import machine_id
from stackroom.storage.upkeep.forgetting import ServedCollection, remember_collection
from stackroom.system import locations


@pytest.fixture(scope="module")
def chroma_url(tmp_path_factory):
    with servers.chroma(tmp_path_factory.mktemp("chroma")) as url:
        yield url


@pytest.fixture(scope="module")
def qdrant_url(tmp_path_factory):
    with servers.qdrant(tmp_path_factory.mktemp("qdrant")) as url:
        yield url


@pytest.fixture
def real_url():
    url = os.environ.get("STACKROOM_TEST_QDRANT_URL")
    if not url:
        pytest.skip("needs STACKROOM_TEST_QDRANT_URL")
    return url


def settings_of(request):
    """The settings that choose the backend which a fixture's parameter names."""
    if request.param in ("embedded", "memory"):
        return {"backend": request.param}
    kind = "qdrant" if request.param == "real" else request.param
    return {"backend": kind, "backend_url": request.getfixturevalue(f"{request.param}_url")}


@pytest.fixture(params=["embedded", "memory", "chroma", "qdrant", "real"])
def any_backend(request):
    return settings_of(request)


@pytest.fixture(params=["chroma", "qdrant", "real"])
def remote(request):
    return settings_of(request)


def backend_of(library):
    return vectors_of(library).backend


@pytest.fixture
def backend(any_backend, folder, open_library):
    made = backend_of(open_library(folder, index=False, **any_backend))
    yield made
    made.delete_all()


def unit_vectors(count, width=8):
    vectors = np.random.default_rng(count).standard_normal((count, width), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_an_empty_backend_answers(backend):
    backend.delete([1])
    backend.upsert([], [], unit_vectors(0))
    assert backend.count() == 0
    assert backend.query(unit_vectors(1)[0], 5) == []


def test_queries_filter_before_the_limit(backend, monkeypatch):
    monkeypatch.setattr(chroma, "MOST_FILES_IN_A_FILTER", 7)  # so that some lists are too long
    passages = [2**40 + n for n in range(120)]
    files = [n // 3 for n in range(120)]
    vectors = unit_vectors(120)
    backend.upsert(passages, files, vectors)
    query = vectors[4]

    filters = [None]
    for chosen in (set(), {5}, {0, 39, 1000}, set(range(1, 38))):
        filters += [FileFilter(frozenset(chosen)), FileFilter(frozenset(chosen), exclude=True)]
    for where in filters:
        cosines = {
            passage: vector @ query
            for passage, file, vector in zip(passages, files, vectors, strict=True)
            if where is None or where.allows(file)
        }
        best_first = sorted(cosines, key=cosines.get, reverse=True)
        for limit in (1, 10, 200):
            found = backend.query(query, limit, where)
            assert [passage for passage, _ in found] == best_first[:limit]
            assert all(abs(cosines[passage] - cosine) < 1e-3 for passage, cosine in found)


def test_large_batches_replacements_and_deletes(backend):
    def nearest(vector, limit):
        return {passage for passage, _ in backend.query(vector, limit)}

    vectors = unit_vectors(6000)
    backend.upsert(list(range(6000)), list(range(6000)), vectors)
    backend.upsert([7], [7], -vectors[9:10])
    assert backend.count() == 6000
    assert nearest(-vectors[9], 1) == {7}

    backend.delete(list(range(3, 5999)))
    assert backend.count() == 4
    assert nearest(vectors[0], 10) == {0, 1, 2, 5999}

    backend.delete_all()
    backend.upsert([1], [1], unit_vectors(1, width=16))
    assert backend.count() == 1


def test_a_change_of_backend_embeds_nothing_and_keeps_scopes_and_edits(
    any_backend, notes, open_library, embedder
):
    scoped = {
        "scopes": {"home": {"include": [f"{notes}/home/**"]}},
        "scope": "home",
        "parts": {"embedder": embedder},
    }
    expected = str(open_library(notes, **scoped).search("water fee"))
    assert "billing" not in expected
    embedded_before = len(embedder.texts)

    library = open_library(notes, **scoped, **any_backend)
    assert str(library.search("water fee")) == expected
    for text in embedder.texts[embedded_before:]:
        assert "Sourdough" not in text
        assert "Tomatoes" not in text

    (notes / "home/garden.txt").unlink()
    library.reindex()
    assert sources(library.search("water")) == ["home/bread.md"]
    assert backend_of(library).count() == 3

    backend_of(library).delete_all()
    assert library.reindex().embedded == 1
    assert backend_of(library).count() == 3
    backend_of(library).delete_all()


def test_a_collection_of_another_embedder_or_owner_is_left_alone(
    remote, notes, tmp_path, open_library
):
    named = remote | {"collection": f"test-{secrets.token_hex(4)}"}
    ours = open_library(notes, **named)
    other_folder = write(tmp_path / "other", {"a.md": "A late fee."})
    for folder, settings, cause in (
        (notes, {"dimensions": 64}, "another embedder"),
        (other_folder, {}, "someone else"),
    ):
        reply = str(open_library(folder, **named, **settings).search("fee"))
        assert sources(reply)
        assert cause in reply
        assert "--collection" in reply
    assert backend_of(ours).count() == 4
    backend_of(ours).delete_all()


def test_a_strangers_collection_is_refused_and_no_text_reaches_ours(chroma_url, notes):
    collections = chroma_url + chroma.COLLECTIONS_PATH
    flags = [*HASHING, "--backend", "chroma", "--backend-url", chroma_url]
    their_id = httpx.post(collections, json={"name": "theirs"}).json()["id"]
    assert "someone else" in run("index", notes, *flags, "--collection", "theirs", code=1).stdout
    assert httpx.get(f"{collections}/theirs").json()["id"] == their_id

    run("index", notes, *flags, "--collection", "ours")
    our_id = httpx.get(f"{collections}/ours").json()["id"]
    stored = httpx.post(f"{collections}/{our_id}/get", json={})
    assert len(stored.json()["ids"]) == 4
    assert "fee" not in stored.text
    assert ".md" not in stored.text


def test_qdrant_gets_the_key_shards_and_replicas(notes, tmp_path, open_library):
    with servers.qdrant(tmp_path, key="sesame") as url:
        settings = {
            "backend": "qdrant",
            "backend_url": url,
            "collection": "ours",
            "shards": 3,
            "replicas": 2,
        }
        assert "check the API key" in str(open_library(notes, **settings).search("fee"))
        assert open_library(notes, **settings, backend_api_key="sesame").status().embedded == 4
        described = httpx.get(f"{url}/collections/ours", headers={"api-key": "sesame"}).json()
    layout = described["result"]["config"]["params"]
    assert layout["shard_number"] == 3
    assert layout["replication_factor"] == 2


def test_the_memory_backend_writes_no_index(notes, home):
    def has_indexed_everything(session):
        reply = session.search("fee")
        return sources(reply) and "so far" not in reply

    with served(notes, *HASHING, "--backend", "memory") as session:
        eventually(lambda: has_indexed_everything(session))
        write(notes, {"new.md": "An okapi."})
        eventually(lambda: sources(session.search("okapi"))[:1] == ["new.md"])
    assert [file for file in home.rglob("*") if file.is_file() and file.name != "audit.jsonl"] == []


def test_a_sealed_server_outlives_its_backend_and_refills_it(notes, tmp_path, home):
    def reply_without_the_backend(session):
        reply = session.search("late fee")
        return reply if "backend is unavailable" in reply else None

    def finds_every_file(session):
        reply = session.search("late fee")
        return len(sources(reply)) == 4 and "Note" not in reply

    port = servers.free_port()
    flags = [*HASHING, "--backend", "chroma", "--backend-url", f"http://127.0.0.1:{port}"]
    with served(notes, *flags) as session:
        for life in ("first", "second"):  # each with an empty store
            reply = eventually(lambda: reply_without_the_backend(session))
            assert sources(reply)[0] == "billing/late.md"
            assert "refused" in reply
            with servers.chroma(tmp_path / life, port):
                eventually(lambda: finds_every_file(session))
    assert any("backend" in str(event.get("causes")) for event in audit_events(home))


def test_the_porter_starts_chroma_and_its_data_outlives_it(notes):
    servers.program("chroma")
    flags = [*HASHING, "--backend", "chroma"]
    server = BackendServer("chroma")
    try:
        assert "4 with vectors" in run("index", notes, *flags).stdout
        url = server.status()
        assert url
        assert url in run("backend", "status", "chroma").stdout

        assert "is down" in run("backend", "down", "chroma").stdout
        with pytest.raises(httpx.ConnectError):
            httpx.get(url)

        collections = httpx.get(server.up() + chroma.COLLECTIONS_PATH).json()
        assert len(collections) == 1
        assert status(notes, *flags)["embedded"] == 4
    finally:
        server.down()


@posix_only
def test_a_container_is_ours_pinned_private_and_on_loopback(tmp_path, monkeypatch):
    monkeypatch.setenv("STAND_IN_CHROMA", servers.program("chroma"))
    monkeypatch.setenv("STAND_IN_STATE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(PartError, match="install Docker"):
        BackendServer("qdrant").up()

    stand_in = f'#!/bin/sh\nexec "{sys.executable}" "{PROJECT}/tests/fixtures/docker.py" "$@"'
    write(tmp_path, {"bin/docker": stand_in})
    (tmp_path / "bin/docker").chmod(0o755)
    server = BackendServer("chroma")
    try:
        url = server.up(docker=True)
        assert url == server.up() == server.status()
    finally:
        server.down()
    assert not server.status()
    assert any(server.data.iterdir())

    calls = [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]
    assert [call[0] for call in calls] == ["ps", "run", "ps", "stop", "rm"]
    run_call = calls[1]
    assert f"{url.removeprefix('http://')}:8000" in run_call
    assert f"{server.data}:/data" in run_call
    assert "ANONYMIZED_TELEMETRY=False" in run_call
    assert run_call[-1] == "chromadb/chroma:1.5.9"


def test_on_windows_qdrant_keeps_its_data_in_a_volume(monkeypatch):
    monkeypatch.setattr(installation, "sys", SimpleNamespace(platform="win32"))
    calls = []
    monkeypatch.setattr(supervisor, "_docker", lambda server, *words: calls.append(words))
    supervisor._run_container(Installation("qdrant"), 6333)
    (words,) = calls
    source, target = words[words.index("-v") + 1].split(":")
    assert (source, target) == (BackendServer("qdrant").volume, "/qdrant/storage")
    assert re.fullmatch(r"[a-z][\w-]+", source)


def test_of_two_machines_only_the_first_gets_the_collection(
    chroma_url, notes, open_library, monkeypatch
):
    def open_as(machine_id):
        monkeypatch.setattr("stackroom.backends.remote.machine_id", lambda: machine_id)
        remote = {"backend": "chroma", "backend_url": chroma_url, "collection": "macs"}
        return open_library(notes, **remote)

    assert open_as("one").status().embedded == 4
    assert "someone else" in str(open_as("other").search("fee"))


def test_machines_without_a_system_id_are_told_apart(monkeypatch, tmp_path):
    monkeypatch.setattr("stackroom.backends.remote._SYSTEM_ID_FILE", tmp_path / "missing")
    first = machine_id()
    assert machine_id() == first
    shutil.rmtree(locations.data())  # what another machine with the same user name has
    assert machine_id() != first


def test_forget_reaches_the_server(remote, notes, open_library):
    library = open_library(notes, **remote)
    backend = backend_of(library)
    (notes / "ops/incident.md").unlink()
    library.catch_up(wait=0)  # which leaves its vector on the server
    run("forget", notes / "home")
    assert backend.count() == 1
    run("forget", notes)
    assert backend.count() == 0


def test_forget_says_when_a_server_is_down_and_reaches_it_later(
    notes, tmp_path, home, open_library
):
    with servers.chroma(tmp_path / "chroma") as url:
        open_library(notes, backend="chroma", backend_url=url).close()
    assert "still has its vectors" in run("forget", notes / "home", code=1).stderr
    assert not files_holding(home, b"Tomatoes")
    with servers.chroma(tmp_path / "chroma", port=int(url.rpartition(":")[2])):
        run("forget", notes / "home")
        library = open_library(notes, index=False, backend="chroma", backend_url=url)
        assert backend_of(library).count() == 2


def test_forget_reaches_no_other_machine_on_the_word_of_an_index(notes, open_library, monkeypatch):
    planted = ServedCollection("qdrant", "https://vectors.invalid", "abc", "", "")
    with open_library(notes) as library:
        remember_collection(index_of(library).catalog, "qdrant-1", planted)
    monkeypatch.delattr(housekeeping, "backend_on_server")
    with pytest.raises(PartError, match="is not in the settings"):
        Library.forget(notes / "home")
