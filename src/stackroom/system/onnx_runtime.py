"""What the embedder and OCR share: ONNX Runtime without its telemetry, and weights in int8."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

MICROSOFT = "com.microsoft"  # the domain of ONNX Runtime's own operators
LEAST_SCALE = 1e-12  # keeps a row of zeros from being divided by zero
# Weights keep 7 bits, because processors without VNNI saturate when they add two 8-bit products.
_GREATEST_CODE = 63


def load() -> Any:
    """The module `onnxruntime`. Call this before any library imports it."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read by native code as it loads
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows traces by this other route
    return onnxruntime


def quantized(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The matrix as small whole numbers, and the scale of each of its columns."""
    scales = np.maximum(np.abs(matrix).max(axis=0), LEAST_SCALE) / _GREATEST_CODE
    return np.round(matrix / scales).astype(np.int8), scales
