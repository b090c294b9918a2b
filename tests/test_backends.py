"""One suite for every backend. STACKROOM_TEST_QDRANT_URL runs it against a real Qdrant server too."""

import json
import os
import secrets
import sys

import httpx
import numpy as np
import pytest
import servers
from support import (
    HASHING,
    PROJECT,
    audit_events,
    eventually,
    posix_only,
    run,
    served,
    sources,
    status,
    write,
)

from stackroom import BackendServer, FileFilter, PartError
from stackroom.backends import chroma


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
    return os.environ.get("STACKROOM_TEST_QDRANT_URL") or pytest.skip(
        "needs STACKROOM_TEST_QDRANT_URL"
    )


def settings_of(request):
    if request.param in ("embedded", "memory"):
        return {"backend": request.param}
    url = request.getfixturevalue(f"{request.param}_url")
    return {"backend": request.param.replace("real", "qdrant"), "backend_url": url}


any_backend = pytest.fixture(
    settings_of, params=["embedded", "memory", "chroma", "qdrant", "real"], name="any_backend"
)
remote = pytest.fixture(settings_of, params=["chroma", "qdrant", "real"], name="remote")


def backend_of(library):
    return library._engine.meaning.open(library._engine.stores.get()).backend


@pytest.fixture
def backend(any_backend, folder, open_library):
    yield (made := backend_of(open_library(folder, index=False, **any_backend)))
    made.delete_all()


def unit_vectors(count, width=8):
    vectors = np.random.default_rng(count).standard_normal((count, width), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_an_empty_backend_answers(backend):
    backend.delete([1])
    backend.upsert([], [], unit_vectors(0))
    assert backend.count() == 0 and backend.query(unit_vectors(1)[0], 5) == []


def test_queries_filter_before_the_limit(backend, monkeypatch):
    monkeypatch.setattr(
        chroma, "_LONGEST_LIST", 7
    )  # so that a list too long for one request is covered
    vectors, files = unit_vectors(120), [n // 3 for n in range(120)]
    backend.upsert([2**40 + n for n in range(120)], files, vectors)
    for chosen in (set(), {5}, {0, 39, 1000}, set(range(1, 38))):
        for where in (
            None,
            FileFilter(frozenset(chosen)),
            FileFilter(frozenset(chosen), exclude=True),
        ):
            cosines = {
                2**40 + n: vectors[n] @ vectors[4]
                for n in range(120)
                if not where or where.allows(files[n])
            }
            for limit in (1, 10, 200):
                found = backend.query(vectors[4], limit, where)
                assert [id for id, _ in found] == sorted(cosines, key=cosines.get, reverse=True)[
                    :limit
                ]
                assert all(abs(cosines[id] - cosine) < 1e-3 for id, cosine in found)


def test_large_batches_replacements_and_deletes(backend):
    vectors = unit_vectors(6000)
    backend.upsert(list(range(6000)), list(range(6000)), vectors)
    backend.upsert([7], [7], -vectors[9:10])
    assert backend.count() == 6000 and backend.query(-vectors[9], 1)[0][0] == 7
    backend.delete(list(range(3, 5999)))
    assert backend.count() == 4 and {id for id, _ in backend.query(vectors[0], 10)} == {
        0,
        1,
        2,
        5999,
    }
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
    expected, embedded = str(open_library(notes, **scoped).search("water fee")), len(embedder.texts)
    library = open_library(notes, **scoped, **any_backend)
    assert str(library.search("water fee")) == expected and "billing" not in expected
    assert not [
        text for text in embedder.texts[embedded:] if "Sourdough" in text or "Tomatoes" in text
    ]
    (notes / "home/garden.txt").unlink()
    library.reindex()
    assert (
        sources(library.search("water")) == ["home/bread.md"] and backend_of(library).count() == 3
    )
    backend_of(library).delete_all()
    assert library.reindex().embedded == 1 and backend_of(library).count() == 3
    backend_of(library).delete_all()


def test_a_collection_of_another_embedder_or_owner_is_left_alone(
    remote, notes, tmp_path, open_library
):
    named = remote | {"collection": f"test-{secrets.token_hex(4)}"}
    ours, other = open_library(notes, **named), write(tmp_path / "other", {"a.md": "A late fee."})
    for folder, settings, cause in (
        (notes, {"dimensions": 64}, "another embedder"),
        (other, {}, "someone else"),
    ):
        reply = str(open_library(folder, **named, **settings).search("fee"))
        assert sources(reply) and cause in reply and "--collection" in reply
    assert backend_of(ours).count() == 4
    backend_of(ours).delete_all()


def test_a_strangers_collection_is_refused_and_no_text_reaches_ours(chroma_url, notes):
    base, flags = (
        f"{chroma_url}{chroma._COLLECTIONS}",
        [*HASHING, "--backend", "chroma", "--backend-url", chroma_url],
    )
    theirs = httpx.post(base, json={"name": "theirs"}).json()["id"]
    assert "someone else" in run("index", notes, *flags, "--collection", "theirs", code=1).stdout
    assert httpx.get(f"{base}/theirs").json()["id"] == theirs
    run("index", notes, *flags, "--collection", "ours")
    stored = httpx.post(f"{base}/{httpx.get(f'{base}/ours').json()['id']}/get", json={})
    assert len(stored.json()["ids"]) == 4 and "fee" not in stored.text and ".md" not in stored.text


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
        made = httpx.get(f"{url}/collections/ours", headers={"api-key": "sesame"}).json()["result"][
            "config"
        ]["params"]
    assert (made["shard_number"], made["replication_factor"]) == (3, 2)


def test_the_memory_backend_writes_no_index(notes, home):
    with served(notes, *HASHING, "--backend", "memory") as session:
        eventually(lambda: sources(reply := session.search("fee")) and "so far" not in reply)
        write(notes, {"new.md": "An okapi."})
        eventually(lambda: sources(session.search("okapi"))[:1] == ["new.md"])
    assert [file for file in home.rglob("*") if file.is_file() and file.name != "audit.jsonl"] == []


def test_a_sealed_server_outlives_its_backend_and_refills_it(notes, tmp_path, home):
    port = servers.free_port()
    with served(
        notes, *HASHING, "--backend", "chroma", "--backend-url", f"http://127.0.0.1:{port}"
    ) as session:
        for life in ("first", "second"):  # each with an empty store
            reply = eventually(
                lambda: "backend is unavailable" in (reply := session.search("late fee")) and reply
            )
            assert sources(reply)[0] == "billing/late.md" and "refused" in reply
            with servers.chroma(tmp_path / life, port):
                eventually(
                    lambda: (
                        len(sources(reply := session.search("late fee"))) == 4
                        and "Note" not in reply
                    )
                )
    assert any("backend" in str(event.get("causes")) for event in audit_events(home))


def test_the_porter_starts_chroma_and_its_data_outlives_it(notes):
    servers.program("chroma")
    flags, server = [*HASHING, "--backend", "chroma"], BackendServer("chroma")
    try:
        assert "4 with vectors" in run("index", notes, *flags).stdout
        assert (url := server.status()) and url in run("backend", "status", "chroma").stdout
        assert "is down" in run("backend", "down", "chroma").stdout
        with pytest.raises(httpx.ConnectError):
            httpx.get(url)
        assert len(httpx.get(server.up() + chroma._COLLECTIONS).json()) == 1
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
    write(
        tmp_path,
        {
            "bin/docker": f'#!/bin/sh\nexec "{sys.executable}" "{PROJECT}/tests/fixtures/docker.py" "$@"'
        },
    )
    (tmp_path / "bin/docker").chmod(0o755)
    server = BackendServer("chroma")
    try:
        assert (url := server.up(docker=True)) == server.up() == server.status()
    finally:
        server.down()
    calls = [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]
    assert [call[0] for call in calls] == ["ps", "run", "ps", "stop", "rm"] and not server.status()
    wanted = {
        f"{url.removeprefix('http://')}:8000",
        f"{server.data}:/data",
        "ANONYMIZED_TELEMETRY=False",
    }
    assert (
        wanted < set(calls[1])
        and calls[1][-1] == "chromadb/chroma:1.5.9"
        and any(server.data.iterdir())
    )
