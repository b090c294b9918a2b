"""The last step of an exact search, for the backends that score every vector themselves."""

import numpy as np
from numpy.typing import NDArray

from stackroom.parts import FileFilter


def best(
    scores: NDArray[np.float32],
    passages: NDArray[np.int64],
    files: NDArray[np.int64],
    limit: int,
    where: FileFilter | None,
) -> list[tuple[int, float]]:
    """A file of -1 marks a free slot. `scores` is overwritten."""
    scores[files < 0] = -np.inf
    if where:
        scores[np.isin(files, np.fromiter(where.files, np.int64)) == where.exclude] = -np.inf
    top = np.argpartition(scores, -limit)[-limit:] if limit < len(scores) else np.arange(len(scores))
    return [(int(passages[at]), float(scores[at])) for at in top[np.argsort(-scores[top])] if np.isfinite(scores[at])]
