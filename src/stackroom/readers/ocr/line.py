"""Reads the picture of one line of text, with RapidOCR's model for that.

Most of the model's time goes to convolutions of 1 by 1, which are matrix products. Running them
in int8 makes the model about 1.5 times as fast, and no less accurate.
"""

from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from stackroom.system.onnx_runtime import MICROSOFT, quantized

Pixels = NDArray[np.uint8]

_HEIGHT = 48  # at which the model reads
_LEAST_WIDTH = 96
_FEWEST_CHANNELS = 96  # a smaller product gains nothing


class LineReader:
    def __init__(self, model_file: Path) -> None:
        model = onnx.load(model_file)
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        # The first class stands for "no new character here".
        self._characters = ["", *metadata["character"].splitlines(), " "]
        _quantize(model)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def read(self, line: Pixels, narrowed_to: float = 1) -> tuple[str, float]:
        """Its text, and how sure that is. The time grows with the width."""
        height, width = line.shape[:2]
        width = max(round(width * narrowed_to * _HEIGHT / height), 1)
        levels = cv2.resize(line, (width, _HEIGHT)).transpose(2, 0, 1) / 127.5 - 1
        padded = np.zeros((1, 3, _HEIGHT, max(width, _LEAST_WIDTH)), np.float32)
        padded[0, :, :, :width] = levels
        (chances,) = self._session.run(None, {"x": padded})[0]  # of each class, step by step
        best = chances.argmax(axis=1)
        steps = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        if not len(steps):
            return "", 0
        text = "".join(self._characters[each] for each in best[steps])
        return text, float(chances[steps, best[steps]].mean())


def _quantize(model: onnx.ModelProto) -> None:
    graph = model.graph
    weights = {each.name: each for each in graph.initializer}
    nodes = []
    for node in graph.node:
        weight = weights.get(node.input[1]) if node.op_type == "Conv" else None
        if weight and weight.dims[2:] == [1, 1] and min(weight.dims[:2]) >= _FEWEST_CHANNELS:
            nodes += _as_product(node, numpy_helper.to_array(weight)[:, :, 0, 0].T, graph)
        else:
            nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)
    model.opset_import.append(helper.make_opsetid(MICROSOFT, 1))


def _as_product(
    convolution: onnx.NodeProto, matrix: NDArray[np.float32], graph: onnx.GraphProto
) -> list[onnx.NodeProto]:
    """The nodes that take its place. A product needs the channels last, and gives them so."""
    source, _, *bias = convolution.input
    (result,) = convolution.output
    codes, scales, before, after = (f"{result}-{number}" for number in range(4))
    code_values, scale_values = quantized(matrix)
    graph.initializer.append(numpy_helper.from_array(code_values, codes))
    graph.initializer.append(numpy_helper.from_array(scale_values, scales))
    inputs = [before, codes, scales, "", *bias]
    return [
        helper.make_node("Transpose", [source], [before], perm=[0, 2, 3, 1]),
        helper.make_node("DynamicQuantizeMatMul", inputs, [after], domain=MICROSOFT),
        helper.make_node("Transpose", [after], [result], perm=[0, 3, 1, 2]),
    ]
