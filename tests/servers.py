"""Real servers, started on loopback as children of the tests. One that is not installed skips its tests."""

import json
import os
import shutil
import socket
import subprocess
import sysconfig
from contextlib import contextmanager, suppress

import httpx
import pytest
from support import SHARED, eventually, http_server

from stackroom.models.download import download
from stackroom.models.graph import load_weights


def program(name):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return shutil.which(name, path=path) or pytest.skip(
        f"needs the program {name}; .ci/run installs it"
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, health, port=None):
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"

    def is_healthy():
        assert process.poll() is None, f"{command[0]} has ended"
        with suppress(httpx.HTTPError):
            return httpx.get(url + health, trust_env=False).is_success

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
    with http_server(Qdrant(folder, specification if specification.exists() else None, key)) as url:
        yield url


def llama(*arguments, port=None):
    return running(
        [program("llama-server"), "--offline", "--threads", "1", *arguments], "/health", port
    )


def make_gguf(model, file):
    """Converts a BERT embedder or cross-encoder from the hub."""
    gguf = pytest.importorskip("gguf", reason="needs gguf; .ci/run installs it")
    source = download(model, offline=False)
    config, weights = (
        json.loads((source / "config.json").read_bytes()),
        load_weights(source / "model.safetensors"),
    )
    reranks, writer = "classifier.weight" in weights, gguf.GGUFWriter(file, "bert")
    sizes = {
        "context_length": "max_position_embeddings",
        "embedding_length": "hidden_size",
        "feed_forward_length": "intermediate_size",
        "block_count": "num_hidden_layers",
        "head_count": "num_attention_heads",
        "layer_norm_eps": "layer_norm_eps",
    }
    vocabulary = json.loads((source / "tokenizer.json").read_bytes())["model"]["vocab"]
    tokens = [
        token
        if token[0] + token[-1] == "[]"
        else token[2:]
        if token.startswith("##")
        else f"\u2581{token}"
        for token in sorted(vocabulary, key=vocabulary.get)
    ]
    facts = {name: config[key] for name, key in sizes.items()}
    facts |= {
        "causal_attention": False,
        "pooling_type": gguf.PoolingType.RANK if reranks else gguf.PoolingType.MEAN,
    }
    facts |= {"tokenizer_model": "bert", "token_type_count": 2, "token_list": tokens}
    facts |= {
        f"{name}_token_id": id
        for name, id in {"unk": 100, "bos": 101, "eos": 102, "sep": 102, "pad": 0}.items()
    }
    for name, value in facts.items():
        getattr(writer, f"add_{name}")(value)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for name, tensor in weights.items():
        layer, _, kind = name.rpartition(".")
        if head := {"pooler.dense": "cls", "classifier": "cls.output"}.get(layer):
            if reranks:
                writer.add_tensor(f"{head}.{kind}", tensor)
        else:
            writer.add_tensor(f"{names.get_name(layer)}.{kind}", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return file
