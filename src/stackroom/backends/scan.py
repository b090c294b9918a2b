"""Picks the best rows, for the backends that score every vector themselves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stackroom.parts import FileFilter

_SAMPLE_ROWS_FOR_EACH_WINNER = 32


def best(
    scores: NDArray[Any], files: NDArray[np.int64], limit: int, where: FileFilter | None
) -> NDArray[np.intp]:
    """The rows with the highest scores that pass the filter, in no order. Overwrites `scores`.

    `files` has each row's file. A negative file marks a row that is not in use.
    """
    scores[files < 0] = -np.inf
    if where:
        is_listed = np.isin(files, np.fromiter(where.files, np.int64))
        is_filtered_out = is_listed if where.exclude else ~is_listed
        scores[is_filtered_out] = -np.inf

    candidates = np.flatnonzero(scores >= _score_that_every_winner_reaches(scores, limit))
    rows: NDArray[np.intp] = candidates[np.isfinite(scores[candidates])]
    if len(rows) > limit:
        highest = np.argpartition(scores[rows], -limit)[-limit:]
        rows = rows[highest]
    return rows


def _score_that_every_winner_reaches(scores: NDArray[Any], limit: int) -> Any:
    """The lowest winning score within a sample, which is far quicker to find than the winners."""
    step = max(len(scores) // (_SAMPLE_ROWS_FOR_EACH_WINNER * limit), 1)
    sample = scores[::step]
    if len(sample) <= limit:
        return -np.inf
    return np.partition(sample, -limit)[-limit]
