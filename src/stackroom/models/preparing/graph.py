"""Builds an int8 ONNX graph for a BERT or ModernBERT encoder, straight from its safetensors.

The graph takes one unpadded sequence whose tokens are already looked up in the token table. That
table stays outside the graph, so that it can be memory-mapped and shared between processes.

With `first_only`, the last layer computes just the first token, since CLS pooling reads no other.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
from numpy.typing import NDArray
from onnx import ModelProto

from stackroom.errors import PartError
from stackroom.models.preparing.graph_builder import GraphBuilder, Weights

Config = Mapping[str, Any]

# ModernBERT's two kinds of layer, and what older configurations call the rotary base of each.
_GLOBAL = "full_attention"
_LOCAL = "sliding_attention"
_OLDER_NAMES_OF_THETA = {_GLOBAL: "global_rope_theta", _LOCAL: "local_rope_theta"}


def load_weights(file: Path) -> Weights:
    """The file's floating-point tensors as float32, named without the model's own prefix."""
    weights = {}
    for name, tensor in safetensors.deserialize(file.read_bytes()):  # type: ignore[no-untyped-call]
        values = _as_float32(tensor["data"], tensor["dtype"])
        if values is not None:
            short_name = name.removeprefix("bert.").removeprefix("model.")
            weights[short_name] = values.reshape(tensor["shape"])
    return weights


def _as_float32(data: bytes, dtype: str) -> NDArray[np.float32] | None:
    if dtype == "F32":
        return np.frombuffer(data, "<f4").astype(np.float32)
    if dtype == "F16":
        return np.frombuffer(data, "<f2").astype(np.float32)
    if dtype == "BF16":  # numpy has no bfloat16, but it is just the top half of a float32
        top_halves = np.frombuffer(data, "<u2").astype(np.uint32)
        return (top_halves << 16).view(np.float32)
    return None


def bert(config: Config, weights: Weights, first_only: bool) -> ModelProto:
    """BERT's graph. Its input must already include the position and segment embeddings."""
    _require(config, hidden_act="gelu", position_embedding_type="absolute", is_decoder=False)
    heads = config["num_attention_heads"]
    graph = GraphBuilder(weights, heads, config.get("layer_norm_eps", 1e-12))
    layer_count = config["num_hidden_layers"]

    x = graph.norm("tokens", "embeddings.LayerNorm")
    for number in range(layer_count):
        layer = f"encoder.layer.{number}"
        is_last = number == layer_count - 1
        x = _bert_attention(graph, x, layer, first_only=first_only and is_last)
        x = _bert_mlp(graph, x, layer)
    return graph.finish(x, {"tokens": [1, "length", config["hidden_size"]]})


def _bert_attention(graph: GraphBuilder, x: str, layer: str, first_only: bool) -> str:
    key = graph.linear(x, f"{layer}.attention.self.key")
    value = graph.linear(x, f"{layer}.attention.self.value")
    if first_only:
        x = graph.first_token(x)
    query = graph.linear(x, f"{layer}.attention.self.query")
    attended = graph.attention(query, key, value)
    change = graph.linear(attended, f"{layer}.attention.output.dense")
    return graph.norm(graph.node("Add", x, change), f"{layer}.attention.output.LayerNorm")


def _bert_mlp(graph: GraphBuilder, x: str, layer: str) -> str:
    wide = graph.linear(x, f"{layer}.intermediate.dense")
    change = graph.linear_by_token(graph.gelu(wide), f"{layer}.output.dense")
    return graph.norm(graph.node("Add", x, change), f"{layer}.output.LayerNorm")


class _Attention(NamedTuple):
    """The names of the inputs that all ModernBERT layers of one kind share."""

    rotation: tuple[str, str, str]  # the first position, and the tables of cosines and sines
    window: str | None  # the bias that keeps attention local, or None where it is global


def modernbert(config: Config, weights: Weights, first_only: bool, max_tokens: int) -> ModelProto:
    """ModernBERT's graph. Its second input, `window`, is the bias on attention in local layers."""
    _require(config, rope_scaling=None)
    graph = GraphBuilder(weights, config["num_attention_heads"], config.get("norm_eps", 1e-5))
    activation = graph.silu
    if config.get("hidden_activation") != "silu":
        _require(config, hidden_activation="gelu")
        activation = graph.gelu

    first_position = graph.constant(np.zeros(1, np.int64))
    attentions = {}
    for kind, window in ((_GLOBAL, None), (_LOCAL, "window")):
        angles = _rotary_angles(config, kind, max_tokens)
        cosines = graph.constant(np.cos(angles).astype(np.float32))
        sines = graph.constant(np.sin(angles).astype(np.float32))
        attentions[kind] = _Attention((first_position, cosines, sines), window)

    x = graph.norm("tokens", "embeddings.norm")
    for number, kind in enumerate(_layer_kinds(config)):
        is_last = number == config["num_hidden_layers"] - 1
        x = _modernbert_attention(graph, x, number, attentions[kind], first_only and is_last)
        x = _modernbert_mlp(graph, x, f"layers.{number}", activation)
    output = graph.norm(x, "final_norm")

    input_shapes: dict[str, list[int | str]] = {
        "tokens": [1, "length", config["hidden_size"]],
        "window": [1, 1, "length", "length"],
    }
    return graph.finish(output, input_shapes)


def _layer_kinds(config: Config) -> list[str]:
    if config.get("layer_types"):
        return list(config["layer_types"])
    period = config["global_attn_every_n_layers"]
    numbers = range(config["num_hidden_layers"])
    return [_GLOBAL if number % period == 0 else _LOCAL for number in numbers]


def _rotary_angles(config: Config, kind: str, max_tokens: int) -> NDArray[np.float64]:
    """The angle by which each pair of a head's dimensions is turned, at each position."""
    parameters = (config.get("rope_parameters") or {}).get(kind)
    if parameters:
        _require(parameters, rope_type="default")
        theta = parameters["rope_theta"]
    else:
        theta = config[_OLDER_NAMES_OF_THETA[kind]]
    head_size = config["hidden_size"] // config["num_attention_heads"]
    frequencies = theta ** (-np.arange(0, head_size, 2) / head_size)
    return np.outer(np.arange(max_tokens), frequencies)


def _modernbert_attention(
    graph: GraphBuilder, x: str, number: int, attention: _Attention, first_only: bool
) -> str:
    layer = f"layers.{number}"
    # The first layer has no norm of its own, since the embeddings have just had one.
    normed = x if number == 0 else graph.norm(x, f"{layer}.attn_norm")
    query, key, value = graph.linears(normed, f"{layer}.attn.Wqkv", count=3)
    window = attention.window
    if first_only:
        x = graph.first_token(x)
        query = graph.first_token(query)
        if window is not None:
            window = graph.first_token(window, axis=2)

    query = graph.rotate(query, *attention.rotation)
    key = graph.rotate(key, *attention.rotation)
    attended = graph.attention(query, key, value, window)
    change = graph.linear(attended, f"{layer}.attn.Wo")
    return graph.node("Add", x, change)


def _modernbert_mlp(
    graph: GraphBuilder, x: str, layer: str, activation: Callable[[str], str]
) -> str:
    normed = graph.norm(x, f"{layer}.mlp_norm")
    wide = graph.linear(normed, f"{layer}.mlp.Wi", part=0, of=2)
    gate = graph.linear(normed, f"{layer}.mlp.Wi", part=1, of=2)
    gated = graph.node("Mul", activation(wide), gate)
    change = graph.linear_by_token(gated, f"{layer}.mlp.Wo")
    return graph.node("Add", x, change)


def _require(config: Config, **covered: object) -> None:
    """Refuses a model that sets one of these options to a value which the graph does not cover."""
    for name, value in covered.items():
        if config.get(name, value) != value:
            raise PartError(f"its {name} is {config[name]!r}, and only {value!r} is covered")
