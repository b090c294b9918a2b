"""Picks the winners, for the backends that score every vector themselves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stackroom.parts import FileFilter


def best(scores: NDArray[Any], files: NDArray[np.int64], limit: int, where: FileFilter | None) -> NDArray[np.intp]:
    """The rows with the highest scores, best first. A file of -1 marks a free slot. `scores` is overwritten."""
    scores[files < 0] = -np.inf
    if where:
        scores[np.isin(files, np.fromiter(where.files, np.int64)) == where.exclude] = -np.inf
    top = np.argpartition(scores, -limit)[-limit:] if limit < len(scores) else np.arange(len(scores))
    ordered: NDArray[np.intp] = top[np.argsort(-scores[top])]
    return ordered[: np.isfinite(scores[top]).sum()]
