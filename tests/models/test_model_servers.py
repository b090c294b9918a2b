"""Embedders, rerankers and tokenizers on servers, and what a search does when a part fails."""

import threading
from concurrent.futures import wait
from importlib.util import find_spec

import numpy as np
import pytest
import servers
from support import (
    HASHING,
    CountingEmbedder,
    audit_events,
    eventually,
    http_server,
    run,
    served,
    sources,
    write,
)

from stackroom import PartError, Settings
from stackroom.app.part_maker import PartMaker
from stackroom.backends.memory import MemoryBackend
from stackroom.models.hashing import HashingEmbedder
from stackroom.models.preparing.prepare import prepare

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
PASSAGES = [
    "Bananas are yellow.",
    "Berlin has 3.5 million inhabitants.",
    "Berlin is known for its museums.",
]


def embedder_of(settings):
    return PartMaker(settings, threading.Event()).embedder()


@pytest.fixture(scope="module")
def router(tmp_path_factory):
    """The URL of a llama-server with the models "embed" and "rerank"."""
    servers.program("llama-server")
    folder = tmp_path_factory.mktemp("gguf")
    presets = f"""[embed]
model = {servers.make_gguf(MINILM, folder / "e.gguf")}
embeddings = true
[rerank]
model = {servers.make_gguf(RERANKER, folder / "r.gguf")}
reranking = true
"""
    write(folder, {"models.ini": presets})
    with servers.llama("--models-preset", folder / "models.ini") as url:
        yield url


def test_llama_server_embeds_as_the_model_does_and_a_long_text_fails_no_batch(router):
    prepare(MINILM)
    in_process = embedder_of(Settings(embedder=MINILM))
    on_the_server = embedder_of(Settings(embedder="embed", embedder_url=f"{router}/v1"))
    texts = [*PASSAGES, "The harbour is full of ships. " * 300]
    ours = in_process.embed_passages(texts)
    theirs = on_the_server.embed_passages(texts)
    cosines = (ours * theirs).sum(axis=1) / np.linalg.norm(theirs, axis=1)
    assert min(cosines[:3]) > 0.98
    assert cosines[3] > 0.8
    with pytest.raises(PartError, match=r"several models.*embed, rerank"):
        embedder_of(Settings(embedder_url=router))


def test_a_sealed_server_uses_one_router_for_every_part(router, notes):
    def full_reply(session):
        reply = session.search("penalty overdue payment")
        return None if "Degraded" in reply else reply

    flags = ["--embedder-url", router, "--embedder", "embed"]
    flags += ["--reranker-url", router, "--reranker", "rerank"]
    flags += ["--chunker", "window", "--tokenizer", "server"]
    assert "4 with vectors" in run("index", notes, *flags).stdout
    with served(notes, *flags) as session:
        reply = eventually(lambda: full_reply(session))
    assert sources(reply)[0] == "billing/late.md"


@pytest.mark.parametrize("where", ["in process", "on a server"])
def test_a_reranker_scores_the_answer_highest(where, request):
    prepare(RERANKER)
    if where == "in process":
        settings = Settings(reranker=RERANKER)
    else:
        settings = Settings(reranker="rerank", reranker_url=request.getfixturevalue("router"))
    reranker = PartMaker(settings, threading.Event()).reranker()
    scores = reranker.rerank("How many people live in Berlin?", [*PASSAGES, "word " * 2000])
    assert np.argmax(scores[:3]) == 1
    assert len(scores) == 4
    if where == "in process":  # llama-server keeps the order, but not the scale
        assert scores[1] > 5
        assert scores[0] < -8


@pytest.mark.skipif(
    not find_spec("sentence_transformers"), reason="needs the extra sentence-transformers"
)
def test_sentence_transformers_runs_under_the_seal(notes):
    flags = ["--embedder", f"sentence-transformers:{MINILM}"]
    write(notes, {"long.txt": "字" * 900})
    run("index", notes, *flags)
    reply = run("search", "penalty overdue payment", notes, *flags).stdout
    assert sources(reply)[0] == "billing/late.md"


class Embeddings:
    """An OpenAI-compatible server that can be told to misbehave."""

    def __init__(self):
        self.requests = []
        self.faults = []  # replies to give in place of the right ones, the last first
        self.embedder = HashingEmbedder(64)

    def __call__(self, request):
        if request.command == "GET":
            return 404, {}
        self.requests.append(request)
        if self.faults:
            return self.faults.pop()
        rows = self.embedder.embed_passages(request.body["input"]).tolist()
        items = [{"index": index, "embedding": row} for index, row in enumerate(rows)]
        return 200, {"data": items[::-1]}  # a client must go by the index, not the order


def test_a_server_gets_the_key_and_prefixes_and_a_second_chance(notes, open_library):
    server = Embeddings()
    with http_server(server) as url:
        settings = {"embedder_api_key": "sesame", "query_prefix": "Q: ", "passage_prefix": "P: "}
        server.faults = [(503, b""), (429, b"too many requests")]
        embedder = embedder_of(Settings(embedder_url=url, **settings))
        vectors = embedder.embed_passages(PASSAGES)
        assert np.allclose(vectors, server.embedder.embed_passages(PASSAGES))
        assert server.requests[0].body["input"][0] == "P: Bananas are yellow."
        embedder.embed_query("fee")
        assert server.requests[-1].body["input"] == ["Q: fee"]
        keys = {request.headers["authorization"] for request in server.requests}
        assert keys == {"Bearer sesame"}

        server.faults = [(503, b"")] * 4
        with pytest.raises(PartError, match="503"):
            embedder.embed_passages(PASSAGES)
        assert len(server.faults) == 1

        what_a_reranker_gives = {"data": [{"embedding": [1, 1e-9, 0, 0]}]}
        server.faults = [(200, what_a_reranker_gives)]
        with pytest.raises(PartError, match="is not a reranker"):
            embedder_of(Settings(embedder_url=url)).embed_query("fee")

        server.faults = []
        server.embedder = HashingEmbedder(32)
        with pytest.raises(PartError, match="model has changed"):
            embedder.embed_passages(PASSAGES)


def test_a_passage_that_the_server_rejects_holds_up_no_other(notes, open_library):
    server = Embeddings()

    def refuse_snowmen(request):
        return (400, b"bad") if "☃" in str(request.body) else server(request)

    write(notes, {"odd.md": "A note about a ☃ that stood in the garden."})
    with http_server(refuse_snowmen) as url:
        assert open_library(notes, embedder_url=url).status().embedded == 5


NONSENSE = [
    b"<html>",
    [],
    {},
    {"data": []},
    {"data": [{"embedding": "x"}]},
    {"data": [{"embedding": [None, 1]}]},
]


def test_nonsense_from_a_server_degrades_a_search(notes, home, open_library):
    all_zeros = {"data": [{"embedding": [0] * 64}]}
    too_narrow = {"data": [{"embedding": [1, 2]}]}
    no_such_index = {"results": [{"index": 9, "relevance_score": 1}] * 4}
    server = Embeddings()
    with http_server(server) as url:
        library = open_library(notes, embedder_url=url, time_budget=60)
        for reply in [*NONSENSE, all_zeros, too_narrow]:
            server.faults = [(200, reply)]
            found = library.search("fee")
            assert sources(found) == ["billing/late.md"]
            assert "embedder" in found.notes[0]
        assert not library.search("late fee").notes

        reranked = open_library(notes, reranker_url=url, time_budget=60)
        for reply in [*NONSENSE, no_such_index]:
            server.faults = [(200, reply)]
            found = reranked.search("fee")
            assert sources(found)[0] == "billing/late.md"
            assert "reranker" in found.notes[0]
    events = [event["event"] for event in audit_events(home)]
    assert events.count("degraded_search") == 15


def test_a_dead_server_leaves_keywords_and_says_so(notes):
    flags = ["--embedder-url", f"http://127.0.0.1:{servers.free_port()}"]
    reply = run("search", "fee", notes, *flags).stdout
    assert sources(reply) == ["billing/late.md"]
    assert "embedder" in reply
    assert "refused" in reply
    assert "refused" in run("index", notes, *flags, code=1).stdout

    reply = run("search", "fee", notes, *HASHING, "--reranker", "a/b", "--offline").stdout
    assert "not on this machine" in reply


@pytest.mark.parametrize("part", ["embedder", "backend", "reranker"])
def test_a_part_that_hangs_is_not_waited_for_and_is_taken_back(
    part, notes, open_library, monkeypatch
):
    working = threading.Event()
    calls, waits = [], []

    def held(result):
        calls.append(1)
        working.wait()
        return result

    def wait_without_a_clock(futures, seconds):
        """A wait runs out exactly when the part is hanging, however fast the machine is."""
        waits.append(seconds)
        return wait(futures, None if working.is_set() else 0)

    monkeypatch.setattr("stackroom.system.threads.wait", wait_without_a_clock)

    class StuckEmbedder(CountingEmbedder):
        def embed_query(self, text):
            return held(super().embed_query(text))

    class StuckBackend(MemoryBackend):
        def query(self, *arguments):
            return held(super().query(*arguments))

    class StuckReranker:
        def rerank(self, query, texts):
            return held([0] * len(texts))

    stuck = {"embedder": StuckEmbedder, "backend": StuckBackend, "reranker": StuckReranker}[part]
    working.set()
    library = open_library(notes, parts={part: stuck()}, time_budget=600)
    working.clear()
    calls.clear()
    for _ in range(30):
        found = library.search("fee")
        assert sources(found)[0] == "billing/late.md"
        assert f"the {part} is too slow" in found.notes[0]
    assert len(calls) <= 16
    assert waits[0] == 600 and all(seconds < 1 for seconds in waits[1:])
    working.set()
    eventually(lambda: not library.search("late fee").notes)


def test_indexing_resumes_where_a_failing_embedder_stopped(folder, open_library):
    class Tiring(CountingEmbedder):
        limit = 36

        def embed_passages(self, texts):
            if len(self.texts) + len(texts) > self.limit:
                raise RuntimeError("out of memory")
            return super().embed_passages(texts)

    write(folder, {f"{n}.md": f"Entry number {n}." for n in range(100)})
    embedder = Tiring()
    library = open_library(folder, parts={"embedder": embedder})
    assert 0 < library.status().embedded < 100
    assert "out of memory" in str(library.search("entry"))

    embedder.limit = 1000
    assert library.reindex().embedded == 100
    assert len(embedder.texts) == len(set(embedder.texts))


def test_a_reranker_decides_close_calls_only(folder, open_library):
    class PrefersZebras:
        def rerank(self, query, texts):
            return [2 if "zebra" in text else -2 for text in texts]

    rule = "Pay within thirty days of receipt."
    write(folder, {"a.md": f"Late fee. {rule}", "b.md": f"Late fee, zebra. {rule}"})
    write(folder, {"c.md": "A zebra grazes."})
    assert sources(open_library(folder).search("late fee")) == ["a.md", "b.md", "c.md"]
    reranked = open_library(folder, parts={"reranker": PrefersZebras()})
    assert sources(reranked.search("late fee")) == ["b.md", "a.md", "c.md"]


def test_rank_fusion_and_a_least_similarity(notes, open_library):
    by_sum = open_library(notes, fusion="sum").search("water invoice fee")
    by_rank = open_library(notes, fusion="rrf").search("water invoice fee")
    assert by_rank[0].source == by_sum[0].source
    assert by_rank[1].score > by_sum[1].score

    only_similar = open_library(notes, min_similarity=0.3).search("unpaid invoice fee")
    assert sources(only_similar) == ["billing/late.md"]
