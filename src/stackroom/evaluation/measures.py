"""Labelled questions, and how well a ranking answers them."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from stackroom.engine import Engine
from stackroom.errors import PartError, SettingsError
from stackroom.printable import one_line
from stackroom.query.filters import Filters

TOP = 3
_DEPTH = 20


class Labelled(NamedTuple):
    query: str
    relevant: Mapping[str, float]  # each source that answers it, with a grade


class Outcome(NamedTuple):
    rank: float  # of the first relevant file; infinite if there is none among the hits
    ndcg: float
    seconds: float


def read_questions(file: str | None) -> list[Labelled]:
    """A line is like {"query": "...", "relevant": ["a.md"]}. `relevant` may also map sources to grades."""
    try:
        lines = Path(file).read_text("utf-8-sig").split("\n") if file else []
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot read the questions in {file}: {error}") from None
    questions = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                questions.append(_labelled(json.loads(line)))
        except (ValueError, LookupError, TypeError, AttributeError):
            example = '{"query": "when is rent due", "relevant": ["lease.pdf"]}'
            raise SettingsError(
                f"line {number} of {file} is not a question; it should be like {example}"
            ) from None
    return questions


def _labelled(row: dict[str, object]) -> Labelled:
    query, given = row["query"], row.get("relevant") or row["source"]
    grades = (
        dict.fromkeys([given] if isinstance(given, str) else given, 1)
        if isinstance(given, str | list)
        else given
    )
    if not (
        isinstance(query, str)
        and query.strip()
        and isinstance(grades, dict)
        and max(grades.values()) > 0
    ):
        raise ValueError
    return Labelled(query.strip(), {source: grade for source, grade in grades.items() if grade > 0})


def pairs(engine: Engine) -> list[Labelled]:
    rules = engine.corrections.current(engine.stores.get())
    return [Labelled(rule.question, {rule.source: 1}) for rule in rules if rule.file]


def resolved(engine: Engine, questions: Sequence[Labelled]) -> tuple[list[Labelled], list[str]]:
    """With sources spelt as hits print them, and a warning for each that is not searchable."""
    files = {
        source: engine.look_up(source) for question in questions for source in question.relevant
    }
    known = {
        s: file.source
        for s, file in files.items()
        if file and file.passages and engine.visibility.shows(file.source)
    }
    warnings = [
        f"warning: {one_line(s)} is not in the index, and counts as a miss"
        for s in files
        if s not in known
    ]
    return [
        Labelled(q.query, {known.get(s, s): g for s, g in q.relevant.items()}) for q in questions
    ], warnings


def ask(engine: Engine, question: Labelled, with_rules: bool) -> Outcome:
    started = time.perf_counter()
    results, found = engine.searcher.run(
        engine.stores.get(), question.query, _DEPTH, Filters(), list, with_rules
    )
    seconds = time.perf_counter() - started
    if found.faults:
        raise PartError(f"nothing was measured, since {found.faults[0]}")
    gains = [question.relevant.get(hit.source, 0) for hit in results]
    rank = next((rank for rank, gain in enumerate(gains, 1) if gain), math.inf)
    return Outcome(
        rank, _gain(gains) / _gain(sorted(question.relevant.values(), reverse=True)), seconds
    )


def _gain(grades: Sequence[float]) -> float:
    return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades[:10], 1))


def summary(outcomes: Sequence[Outcome]) -> dict[str, float]:
    return {
        "Recall@3": fmean(outcome.rank <= TOP for outcome in outcomes),
        "MRR": fmean(1 / outcome.rank for outcome in outcomes),
        "nDCG@10": fmean(outcome.ndcg for outcome in outcomes),
    }


def table(rows: Mapping[str, Mapping[str, float]]) -> list[str]:
    width = max(map(len, rows))
    header = " " * width + "".join(f"{name:>11}" for name in next(iter(rows.values())))
    return [
        header,
        *(
            name.ljust(width) + "".join(f"{v:>11.3f}" for v in row.values())
            for name, row in rows.items()
        ),
    ]


def place(rank: float) -> str:
    return f"rank {rank}" if rank <= _DEPTH else f"not in the top {_DEPTH}"
