"""After `close()`, a part holds no file, mapping, socket or thread."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support import linux_only

from stackroom import PartError
from stackroom.backends.chroma import ChromaBackend
from stackroom.backends.embedded import EmbeddedBackend
from stackroom.backends.qdrant import QdrantBackend
from stackroom.models import encoder, model_cache
from stackroom.models.onnx_models import ModelTokenizer
from stackroom.models.preparing.prepare import prepare
from stackroom.models.torch_embedder import TorchEmbedder
from stackroom.net.endpoint import Endpoint
from stackroom.seal.errands import connecting
from stackroom.system import locations

pytestmark = linux_only

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def open_descriptors():
    targets = []
    for link in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):  # the one by which the folder was listed
            targets.append(os.readlink(link))
    return targets


def held_below(folder):
    """The mappings and descriptors of files in the folder. Equal entries are all listed."""
    mappings = Path("/proc/self/maps").read_text().splitlines()
    return sorted(entry for entry in mappings + open_descriptors() if str(folder) in entry)


def threads():
    return set(os.listdir("/proc/self/task"))


def test_the_embedded_backend_drops_its_mappings(tmp_path):
    backend = EmbeddedBackend(tmp_path / "vectors")
    backend.close()
    backend.upsert([1, 2], [1, 1], np.eye(2, dtype=np.float32))
    for _ in range(2):
        assert backend.count() == 2
        assert held_below(tmp_path)
        backend.close()
        backend.close()
        assert not held_below(tmp_path)


def test_a_tokenizer_is_unloaded(monkeypatch):
    """It holds only memory, so the sign is that it has to be loaded again."""
    prepare(MINILM)
    loads, load = [], encoder.load_tokenizer
    monkeypatch.setattr(encoder, "load_tokenizer", lambda *given: loads.append(1) or load(*given))
    tokenizer = ModelTokenizer(MINILM, lambda: model_cache.find(MINILM))

    for expected in (1, 2):
        assert tokenizer.count("a") == tokenizer.count("b") == 1
        assert len(loads) == expected
        tokenizer.unload()


@pytest.mark.skipif(
    not find_spec("sentence_transformers"), reason="needs the extra sentence-transformers"
)
def test_a_torch_model_is_unloaded():
    model = f"sentence-transformers:{MINILM}"
    prepare(model)
    held_before = set(held_below(locations.models()))
    embedder = TorchEmbedder(model, None, None)
    embedder.close()
    embedder.embed_passages(["a", "字" * 900])
    embedder.close()
    embedder.close()
    assert set(held_below(locations.models())) <= held_before


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as made:
        made.settimeout(30)
        yield made


@pytest.fixture
def endpoint(listener):
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    return Endpoint(url, connecting(url, allow_remote=False))


def sockets():
    return {target for target in open_descriptors() if target.startswith("socket:")}


def used(part, use):
    use(part)
    return part


SERVED_PARTS = {
    "endpoint": lambda server: used(server, lambda part: part.call("GET", "/")),
    "chroma": lambda server: used(ChromaBackend(server, "a", "b", "c"), ChromaBackend.count),
    "qdrant": lambda server: used(QdrantBackend(server, "a", "b", "c"), QdrantBackend.count),
}


@pytest.mark.parametrize("kind", SERVED_PARTS)
def test_a_part_on_a_server_closes_the_connection_that_it_kept(kind, listener, endpoint):
    status = "404 Not Found" if kind in ("chroma", "qdrant") else "200 OK"
    body = '{"data": [], "results": [], "tokens": []}'
    reply = f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    endpoint.close()
    before = sockets()
    with ThreadPoolExecutor() as pool:
        making = pool.submit(SERVED_PARTS[kind], endpoint)
        connection, _ = listener.accept()
        with connection:
            connection.recv(65536)
            connection.sendall(reply.encode())
            part = making.result(30)
    assert len(sockets() - before) == 1
    part.close()
    part.close()
    assert sockets() <= before


def test_closing_an_endpoint_ends_a_call_that_waits(listener, endpoint):
    before = sockets()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(endpoint.call, "GET", "/", timeout=60)
        connection, _ = listener.accept()
        with connection:
            connection.recv(65536)
            endpoint.close()
            with pytest.raises(PartError, match="was closed"):
                call.result(10)
    assert sockets() <= before
