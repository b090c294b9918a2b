"""The building blocks of an int8 transformer, as ONNX nodes.

Each method adds nodes to the graph and returns the name of their output, which later nodes take as
an input. A `layer` is the name under which the weights are stored, without ".weight" or ".bias".
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from stackroom.system.onnx_runtime import LEAST_SCALE, MICROSOFT, quantized

Weights = dict[str, NDArray[np.float32]]


class GraphBuilder:
    def __init__(self, weights: Weights, heads: int, epsilon: float) -> None:
        self._weights = weights
        self._heads = heads
        self._epsilon = epsilon
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, values: NDArray[Any]) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(values), name))
        return name

    def node(self, operator: str, *inputs: str | NDArray[Any] | None, **attributes: Any) -> str:
        """Adds one operator. An input is a name, an array, or None for one that is left out."""
        names = [self._input_name(item) for item in inputs]
        while names[-1] == "":  # a trailing input that is left out crashes the optimiser
            names.pop()
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _input_name(self, item: str | NDArray[Any] | None) -> str:
        if item is None:
            return ""  # as ONNX writes an input that is left out
        return item if isinstance(item, str) else self.constant(item)

    def norm(self, x: str, layer: str) -> str:
        scale = self._weights[f"{layer}.weight"]
        bias = self._weights.get(f"{layer}.bias")
        return self.node("LayerNormalization", x, scale, bias, epsilon=self._epsilon)

    def gelu(self, x: str) -> str:
        return self.node("Gelu", x, domain=MICROSOFT)

    def silu(self, x: str) -> str:
        return self.node("QuickGelu", x, alpha=1.0, domain=MICROSOFT)  # x * sigmoid(alpha * x)

    def linear(self, x: str, layer: str, part: int = 0, of: int = 1) -> str:
        """A linear layer. Where several are stored as one, this is number `part` `of` so many."""
        weight = np.split(self._weights[f"{layer}.weight"], of)[part]
        bias = self._weights.get(f"{layer}.bias")
        if bias is not None:
            bias = np.split(bias, of)[part]
        return self._quantized_product(x, weight, bias)

    def linears(self, x: str, layer: str, count: int) -> list[str]:
        """The outputs of several linear layers that are stored as one, from a single product."""
        outputs = [f"n{len(self._nodes)}-{part}" for part in range(count)]
        joined = self.linear(x, layer)
        self._nodes.append(helper.make_node("Split", [joined], outputs, axis=-1))
        return outputs

    def linear_by_token(self, x: str, layer: str) -> str:
        """A linear layer whose input is scaled token by token, for the MLP's down-projection.

        A few tokens are so large there that one int8 scale for all would lose the rest.
        """
        largest = self.node("ReduceMax", self.node("Abs", x), axes=[-1])
        scale = self.node("Add", largest, np.full(1, LEAST_SCALE, np.float32))
        scaled = self.node("Div", x, scale)
        product = self._quantized_product(scaled, self._weights[f"{layer}.weight"], bias=None)
        unscaled = self.node("Mul", product, scale)
        bias = self._weights.get(f"{layer}.bias")
        if bias is None:
            return unscaled
        return self.node("Add", unscaled, bias)

    def _quantized_product(
        self, x: str, weight: NDArray[np.float32], bias: NDArray[np.float32] | None
    ) -> str:
        """Multiplies by the weight, which is stored as int8 with a scale for each output."""
        codes, scales = quantized(weight.T)
        zero_point = None
        inputs = (x, codes, scales, zero_point, bias)
        return self.node("DynamicQuantizeMatMul", *inputs, domain=MICROSOFT)

    def attention(self, query: str, key: str, value: str, score_bias: str | None = None) -> str:
        input_bias = padding_mask = None
        inputs = (query, key, value, input_bias, padding_mask, score_bias)
        return self.node("MultiHeadAttention", *inputs, domain=MICROSOFT, num_heads=self._heads)

    def rotate(self, x: str, first_position: str, cosines: str, sines: str) -> str:
        """Applies rotary position embeddings."""
        inputs = (x, first_position, cosines, sines)
        return self.node("RotaryEmbedding", *inputs, domain=MICROSOFT, num_heads=self._heads)

    def first_token(self, x: str, axis: int = 1) -> str:
        return self.node("Gather", x, np.zeros(1, np.int64), axis=axis)

    def finish(self, output: str, input_shapes: Mapping[str, list[int | str]]) -> ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, shape in input_shapes.items()
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=9)
