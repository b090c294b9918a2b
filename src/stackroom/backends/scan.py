"""Picks the winners, for the backends that score every vector themselves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stackroom.parts import FileFilter


def best(
    scores: NDArray[Any], files: NDArray[np.int64], limit: int, where: FileFilter | None
) -> NDArray[np.intp]:
    """The rows with the highest scores, in no order. A file of -1 marks a free slot. `scores` is overwritten."""
    scores[files < 0] = -np.inf
    if where:
        scores[np.isin(files, np.fromiter(where.files, np.int64)) == where.exclude] = -np.inf
    # No winner is below the same place in a sample, and that is far quicker to find than the winners themselves.
    sample = scores[:: max(len(scores) // (32 * limit), 1)]
    rows = np.flatnonzero(
        scores >= (np.partition(sample, -limit)[-limit] if limit < len(sample) else -np.inf)
    )
    rows = rows[np.isfinite(scores[rows])]
    top: NDArray[np.intp] = (
        rows[np.argpartition(scores[rows], -limit)[-limit:]] if limit < len(rows) else rows
    )
    return top
