"""Builds an int8 ONNX graph for a BERT or ModernBERT encoder straight from its safetensors.

The graph takes one unpadded sequence, already looked up in the token table: kept outside, that table can be
memory-mapped and shared between processes.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from stackroom.errors import PartError

Weights = dict[str, NDArray[np.float32]]
_MICROSOFT = "com.microsoft"


def load_weights(file: Path) -> Weights:
    weights = {}
    for name, tensor in safetensors.deserialize(file.read_bytes()):  # type: ignore[no-untyped-call]
        if (
            tensor["dtype"] == "BF16"
        ):  # numpy has no bfloat16, but it is just the top half of a float32
            values = (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
        elif tensor["dtype"] in ("F16", "F32"):
            values = np.frombuffer(
                tensor["data"], "<f2" if tensor["dtype"] == "F16" else "<f4"
            ).astype(np.float32)
        else:
            continue
        weights[name.removeprefix("bert.").removeprefix("model.")] = values.reshape(tensor["shape"])
    return weights


class _Graph:
    def __init__(self, weights: Weights, heads: int, epsilon: float) -> None:
        self.weights, self.heads, self.epsilon = weights, heads, epsilon
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: NDArray[Any]) -> str:
        self.constants.append(
            numpy_helper.from_array(np.ascontiguousarray(values), f"c{len(self.constants)}")
        )
        return self.constants[-1].name

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        while not names[
            -1
        ]:  # "" leaves out an optional input, but a trailing one crashes the optimiser
            names.pop()
        self.nodes.append(helper.make_node(kind, names, [f"n{len(self.nodes)}"], **attributes))
        return f"n{len(self.nodes) - 1}"

    def norm(self, x: str, name: str) -> str:
        bias = self.weights.get(f"{name}.bias", "")
        return self.op(
            "LayerNormalization", x, self.weights[f"{name}.weight"], bias, epsilon=self.epsilon
        )

    def linear(self, x: str, name: str, part: int = 0, of: int = 1) -> str:
        """Weights keep 7 bits: processors without VNNI saturate when two full 8-bit products are added."""
        weight = np.split(self.weights[f"{name}.weight"], of)[part].T
        bias = (
            np.split(self.weights[f"{name}.bias"], of)[part]
            if f"{name}.bias" in self.weights
            else ""
        )
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / 63
        codes = np.round(weight / scale).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, codes, scale, "", bias, domain=_MICROSOFT)

    def linear_by_token(self, x: str, name: str) -> str:
        """For the MLP's down-projection: a few tokens are so large there that one scale for all would lose the rest."""
        scale = self.op(
            "Add", self.op("ReduceMax", self.op("Abs", x), axes=[-1]), np.full(1, 1e-12, np.float32)
        )
        bias = self.weights.pop(f"{name}.bias", None)  # added here, once the scale is undone
        y = self.op("Mul", self.linear(self.op("Div", x, scale), name), scale)
        return y if bias is None else self.op("Add", y, bias)

    def attention(self, query: str, key: str, value: str, bias: str = "") -> str:
        return self.op(
            "MultiHeadAttention",
            query,
            key,
            value,
            "",
            "",
            bias,
            domain=_MICROSOFT,
            num_heads=self.heads,
        )

    def first_token(self, x: str, axis: int = 1) -> str:
        return self.op("Gather", x, np.zeros(1, np.int64), axis=axis)

    def finish(self, output: str, inputs: Mapping[str, list[int | str]]) -> ModelProto:
        declared = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, shape in inputs.items()
        ]
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "encoder", declared, [result], self.constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=9)


def bert(config: Mapping[str, Any], weights: Weights, first_only: bool) -> ModelProto:
    """With `first_only`, the last layer computes only the first token, which is all that CLS pooling reads."""
    _require(config, hidden_act="gelu", position_embedding_type="absolute", is_decoder=False)
    g = _Graph(weights, config["num_attention_heads"], config.get("layer_norm_eps", 1e-12))
    x = g.norm("tokens", "embeddings.LayerNorm")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        key, value = (g.linear(x, f"{layer}.attention.self.{name}") for name in ("key", "value"))
        if first_only and number == config["num_hidden_layers"] - 1:
            x = g.first_token(x)
        mixed = g.attention(g.linear(x, f"{layer}.attention.self.query"), key, value)
        x = g.op("Add", x, g.linear(mixed, f"{layer}.attention.output.dense"))
        x = g.norm(x, f"{layer}.attention.output.LayerNorm")
        wide = g.op("Gelu", g.linear(x, f"{layer}.intermediate.dense"), domain=_MICROSOFT)
        x = g.norm(
            g.op("Add", x, g.linear_by_token(wide, f"{layer}.output.dense")),
            f"{layer}.output.LayerNorm",
        )
    return g.finish(x, {"tokens": [1, "length", config["hidden_size"]]})


def modernbert(
    config: Mapping[str, Any], weights: Weights, first_only: bool, max_tokens: int
) -> ModelProto:
    """Local layers take their sliding window as the input `window`, a bias on attention."""
    _require(config, hidden_activation="gelu", rope_scaling=None)
    g = _Graph(weights, config["num_attention_heads"], config.get("norm_eps", 1e-5))
    head_size, layers = config["hidden_size"] // g.heads, config["num_hidden_layers"]
    start, rotations = g.constant(np.zeros(1, np.int64)), {}
    for kind, older_name in (
        ("full_attention", "global_rope_theta"),
        ("sliding_attention", "local_rope_theta"),
    ):
        rope = (config.get("rope_parameters") or {}).get(kind) or {"rope_theta": config[older_name]}
        _require(rope, rope_type="default")
        angles = np.outer(
            np.arange(max_tokens), rope["rope_theta"] ** (-np.arange(0, head_size, 2) / head_size)
        )
        rotations[kind] = [
            start,
            *(g.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)),
        ]
    kinds = config.get("layer_types") or [
        "sliding_attention" if number % config["global_attn_every_n_layers"] else "full_attention"
        for number in range(layers)
    ]
    x = g.norm("tokens", "embeddings.norm")
    for number, kind in enumerate(kinds):
        layer, window = f"layers.{number}", "window" if kind == "sliding_attention" else ""
        asking = normed = g.norm(x, f"{layer}.attn_norm") if number else x
        if first_only and number == layers - 1:
            x, asking, window = (
                g.first_token(x),
                g.first_token(normed),
                window and g.first_token(window, axis=2),
            )
        query, key, value = (
            g.linear(y, f"{layer}.attn.Wqkv", n, 3) for n, y in enumerate((asking, normed, normed))
        )
        query, key = (
            g.op("RotaryEmbedding", y, *rotations[kind], domain=_MICROSOFT, num_heads=g.heads)
            for y in (query, key)
        )
        x = g.op("Add", x, g.linear(g.attention(query, key, value, window), f"{layer}.attn.Wo"))
        normed = g.norm(x, f"{layer}.mlp_norm")
        wide, gate = (g.linear(normed, f"{layer}.mlp.Wi", n, 2) for n in range(2))
        wide = g.op("Mul", g.op("Gelu", wide, domain=_MICROSOFT), gate)
        x = g.op("Add", x, g.linear_by_token(wide, f"{layer}.mlp.Wo"))
    inputs: dict[str, list[int | str]] = {
        "tokens": [1, "length", config["hidden_size"]],
        "window": [1, 1, "length", "length"],
    }
    return g.finish(g.norm(x, "final_norm"), inputs)


def _require(config: Mapping[str, Any], **covered: object) -> None:
    for name, value in covered.items():
        if config.get(name, value) != value:
            raise PartError(f"its {name} is {config[name]!r}, and only {value!r} is covered")
