"""Two settings on the same questions. Each is indexed in memory, apart from the live index."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from statistics import median

import numpy as np

from stackroom.app.pipeline import GivenParts, Pipeline
from stackroom.errors import SettingsError
from stackroom.evaluation import measures
from stackroom.evaluation.measures import Labelled, Outcome
from stackroom.indexing.waiting import Progress
from stackroom.printable import counted, one_line
from stackroom.settings import Settings

_RESAMPLINGS = 5000
_FEWEST_FOR_A_VERDICT = 10


def compare(
    both: Mapping[str, Settings], file: str | os.PathLike[str] | None, progress: Progress
) -> list[str]:
    """Without a `file` of questions, the corrected ones are asked.

    Corrections are never applied, since they would hide the difference.
    """
    if len(both) != 2:
        raise SettingsError(f"two settings are compared, and {len(both)} were given")
    questions = measures.read_questions(file)
    with ExitStack() as stack:
        pipelines = [
            stack.enter_context(closing(Pipeline(settings, GivenParts(), is_scratch=True)))
            for settings in both.values()
        ]
        for pipeline in pipelines:
            pipeline.folders.require_present()
            measures.finish_indexing(pipeline, progress)
        questions = questions or measures.corrected_questions(pipelines[0])
        questions, warnings = measures.resolve(pipelines[0], questions)
        if not questions:
            raise SettingsError(
                "there are no questions; pass --questions, or add pairs with `stackroom correct`"
            )
        # They are asked by turns, so that a busy spell of the machine slows both alike.
        pairs = [
            [measures.ask(pipeline, question, with_corrections=False) for pipeline in pipelines]
            for question in questions
        ]
    figures = {name: _figures([pair[side] for pair in pairs]) for side, name in enumerate(both)}
    gains = [second.ndcg - first.ndcg for first, second in pairs]
    return [
        *warnings,
        counted(len(questions), "question"),
        *measures.table(figures),
        _verdict(gains),
        *_changes(questions, pairs, gains),
    ]


def _figures(outcomes: Sequence[Outcome]) -> dict[str, float]:
    milliseconds = 1000 * median(outcome.seconds for outcome in outcomes)
    return measures.summary(outcomes) | {"median ms": milliseconds}


def _verdict(gains: Sequence[float]) -> str:
    generator = np.random.default_rng(0)
    means = [generator.choice(gains, len(gains)).mean() for _ in range(_RESAMPLINGS)]
    low, high = np.quantile(means, [0.025, 0.975])
    if len(gains) < _FEWEST_FOR_A_VERDICT:
        verdict = "too few questions to tell"
    elif low > 0:
        verdict = "B is better"
    elif high < 0:
        verdict = "A is better"
    else:
        verdict = "no clear difference"
    won, lost = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    return (
        f"nDCG@10, B minus A: {np.mean(gains):+.3f} (95% confidence interval {low:+.3f} to "
        f"{high:+.3f}, paired bootstrap): {verdict}. B won {won} and lost {lost}."
    )


def _changes(
    questions: Sequence[Labelled], pairs: Sequence[Sequence[Outcome]], gains: Sequence[float]
) -> list[str]:
    """A line for each question that B won or lost, from its greatest win to its greatest loss."""
    lines = []
    for at in sorted(range(len(gains)), key=lambda at: -gains[at]):
        if gains[at]:
            result = "won " if gains[at] > 0 else "lost"
            ranks = " -> ".join(measures.describe_rank(outcome.rank) for outcome in pairs[at])
            lines.append(f"{result} {one_line(questions[at].query, 100)!r}: {ranks}")
    return lines
