"""Two settings on the same questions. Each gets an index of its own in memory, so the live one stays as it was."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from statistics import median

import numpy as np

from stackroom.engine import Engine, Given
from stackroom.errors import SettingsError
from stackroom.evaluation.measures import Labelled, ask, pairs, place, resolved, summary, table
from stackroom.index.keeper import Progress
from stackroom.printable import counted, one_line
from stackroom.settings import Settings


def compare(
    both: Mapping[str, Settings], questions: Sequence[Labelled], progress: Progress
) -> list[str]:
    """Without `questions`, the corrections' pairs are used. Their rules never are: they would hide the difference."""
    with ExitStack() as stack:
        engines = [
            stack.enter_context(closing(Engine(settings, Given(), scratch=True)))
            for settings in both.values()
        ]
        for engine in engines:
            engine.folders.require_present()
            engine.finish_indexing(progress)
        questions, unknown = resolved(engines[0], questions or pairs(engines[0]))
        if not questions:
            raise SettingsError(
                "there are no questions; pass --questions, or add pairs with `stackroom correct`"
            )
        # Asked by turns, so that a busy spell of the machine slows both alike.
        rows = [
            [ask(engine, question, with_rules=False) for engine in engines]
            for question in questions
        ]
    figures = {
        name: summary(each) | {"median ms": 1000 * median(outcome.seconds for outcome in each)}
        for name, each in zip(both, zip(*rows, strict=True), strict=True)
    }
    gains, rng = (
        np.array([second.ndcg - first.ndcg for first, second in rows]),
        np.random.default_rng(0),
    )
    low, high = np.quantile(
        [rng.choice(gains, len(gains)).mean() for _ in range(5000)], [0.025, 0.975]
    )
    verdict = "B is better" if low > 0 else "A is better" if high < 0 else "no clear difference"
    lines = [*unknown, counted(len(questions), "question"), *table(figures)]
    lines.append(
        f"nDCG@10, B minus A: {gains.mean():+.3f} (95% confidence interval {low:+.3f} to {high:+.3f}, paired "
        f"bootstrap): {verdict if len(gains) >= 10 else 'too few questions to tell'}. "
        f"B won {sum(gains > 0)} and lost {sum(gains < 0)}."
    )
    for at in filter(gains.__getitem__, np.argsort(-gains, kind="stable")):
        change = " -> ".join(place(outcome.rank) for outcome in rows[at])
        lines.append(
            f"{'won ' if gains[at] > 0 else 'lost'} {one_line(questions[at].query, 100)!r}: {change}"
        )
    return lines
