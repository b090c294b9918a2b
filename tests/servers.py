"""Real servers, started on loopback by the tests. One that is not installed skips its tests."""

import json
import os
import shutil
import socket
import subprocess
import sysconfig
from contextlib import contextmanager

import httpx
import pytest
from support import SHARED, eventually, http_server

from stackroom.models.preparing.download import download
from stackroom.models.preparing.graph import load_weights


def program(name):
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    found = shutil.which(name, path=folders)
    if not found:
        pytest.skip(f"needs the program {name}; .ci/run installs it")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, health, port=None):
    """Runs a server, and gives its URL once its route `health` answers."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"

    def is_healthy():
        assert process.poll() is None, f"{command[0]} has ended"
        try:
            return httpx.get(url + health, trust_env=False).is_success
        except httpx.HTTPError:
            return False

    command = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(is_healthy, 120)
            yield url
        finally:
            process.terminate()


def chroma(folder, port=None):
    return running([program("chroma"), "run", "--path", folder], "/api/v2/heartbeat", port)


@contextmanager
def qdrant(folder, key=None):
    pytest.importorskip("qdrant_edge", reason="needs qdrant-edge-py; .ci/run installs it")
    from fixtures.qdrant_shim import Qdrant

    specification = SHARED / "qdrant-openapi.json"
    shim = Qdrant(folder, specification if specification.exists() else None, key)
    with http_server(shim) as url:
        yield url


def llama(*arguments, port=None):
    command = [program("llama-server"), "--offline", "--threads", "1", *arguments]
    return running(command, "/health", port)


def make_gguf(model, file):
    """Converts a BERT embedder or cross-encoder from the hub into a file for llama-server."""
    gguf = pytest.importorskip("gguf", reason="needs gguf; .ci/run installs it")
    source = download(model, offline=False)
    config = json.loads((source / "config.json").read_bytes())
    weights = load_weights(source / "model.safetensors")
    is_reranker = "classifier.weight" in weights

    writer = gguf.GGUFWriter(file, "bert")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.RANK if is_reranker else gguf.PoolingType.MEAN)
    add_tokenizer(writer, source / "tokenizer.json")

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    names_in_the_head = {"pooler.dense": "cls", "classifier": "cls.output"}
    for name, tensor in weights.items():
        layer, _, kind = name.rpartition(".")
        if layer not in names_in_the_head:
            writer.add_tensor(f"{names.get_name(layer)}.{kind}", tensor)
        elif is_reranker:
            writer.add_tensor(f"{names_in_the_head[layer]}.{kind}", tensor)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return file


def add_tokenizer(writer, file):
    ids = json.loads(file.read_bytes())["model"]["vocab"]
    writer.add_tokenizer_model("bert")
    writer.add_token_type_count(2)
    writer.add_token_list([as_gguf_token(token) for token in sorted(ids, key=ids.get)])
    writer.add_unk_token_id(100)
    writer.add_bos_token_id(101)
    writer.add_eos_token_id(102)
    writer.add_sep_token_id(102)
    writer.add_pad_token_id(0)


def as_gguf_token(token):
    """BERT marks the pieces that continue a word, and GGUF marks those that start one."""
    if token.startswith("[") and token.endswith("]"):
        return token
    if token.startswith("##"):
        return token.removeprefix("##")
    return f"\u2581{token}"
