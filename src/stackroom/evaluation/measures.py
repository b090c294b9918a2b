"""Labelled questions, and how well a ranking answers them."""

import json
import math
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from stackroom.app.pipeline import Pipeline
from stackroom.errors import PartError, SettingsError
from stackroom.indexing.waiting import Progress
from stackroom.printable import one_line
from stackroom.reply.hits import ranked_results
from stackroom.request import SearchRequest

TOP = 3
_DEPTH = 20
_EXAMPLE = '{"query": "when is rent due", "relevant": ["lease.pdf"]}'


class Labelled(NamedTuple):
    query: str
    relevant: Mapping[str, float]  # each source that answers it, with a grade


class Outcome(NamedTuple):
    rank: float  # of the first relevant file; infinite if there is none among the hits
    ndcg: float
    seconds: float


def read_questions(file: str | os.PathLike[str] | None) -> list[Labelled]:
    """Each line is a JSON object. Its `relevant` lists sources, or maps them to grades."""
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
            raise SettingsError(
                f"line {number} of {file} is not a question; it should be like {_EXAMPLE}"
            ) from None
    return questions


def _labelled(row: dict[str, Any]) -> Labelled:
    query = row["query"].strip()
    given = row.get("relevant") or row["source"]
    if isinstance(given, str):
        given = [given]
    grades = dict.fromkeys(given, 1) if isinstance(given, list) else given
    relevant = {source: grade for source, grade in grades.items() if grade > 0}
    if not query or not relevant:
        raise ValueError
    return Labelled(query, relevant)


def finish_indexing(pipeline: Pipeline, progress: Progress) -> None:
    """Raises `PartError` unless the index is whole, since a degraded one would mislead."""
    pipeline.waiting.reindex(False, math.inf, progress)
    pipeline.gate.refresh(at_once=True)
    pipeline.warm_up()
    health = pipeline.monitor.health(pipeline.indexes.get())
    fault = health.text_fault or health.vector_fault
    if fault:
        raise PartError(f"nothing was measured, since {fault}")


def corrected_questions(pipeline: Pipeline) -> list[Labelled]:
    rules = pipeline.corrections.current(pipeline.indexes.get())
    return [Labelled(rule.question, {rule.source: 1}) for rule in rules if rule.document]


def resolve(pipeline: Pipeline, questions: Sequence[Labelled]) -> tuple[list[Labelled], list[str]]:
    """Spells their sources as hits print them. Also returns a warning for each that is unknown."""
    index = pipeline.indexes.get()
    spelling: dict[str, str] = {}
    warnings = []
    for given in dict.fromkeys(source for question in questions for source in question.relevant):
        document = pipeline.documents.look_up(index, given)
        if document and not document.skip and pipeline.gate.view().shows(document.source):
            spelling[given] = document.source
        else:
            spelling[given] = given
            warnings.append(f"warning: {one_line(given)} is not in the index, and counts as a miss")
    resolved = [
        Labelled(query, {spelling[source]: grade for source, grade in relevant.items()})
        for query, relevant in questions
    ]
    return resolved, warnings


def ask(pipeline: Pipeline, question: Labelled, with_corrections: bool) -> Outcome:
    request = SearchRequest(question.query, _DEPTH)
    started = time.perf_counter()
    answer = pipeline.search.run(pipeline.indexes.get(), request, with_corrections)
    ranked_results(answer, 0, [], {})  # the reply is part of the time that a search takes
    seconds = time.perf_counter() - started
    for fault in answer.ranking.faults:
        raise PartError(f"nothing was measured, since {fault}")
    sources = [name for each in answer.findings for name in each.sources]
    gains = [question.relevant.get(source, 0) for source in sources]
    best_gains = sorted(question.relevant.values(), reverse=True)
    rank = next((rank for rank, gain in enumerate(gains, 1) if gain), math.inf)
    return Outcome(rank, _discounted(gains) / _discounted(best_gains), seconds)


def _discounted(gains: Sequence[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains[:10], 1))


def summary(outcomes: Sequence[Outcome]) -> dict[str, float]:
    return {
        "Recall@3": fmean(outcome.rank <= TOP for outcome in outcomes),
        "MRR": fmean(1 / outcome.rank for outcome in outcomes),
        "nDCG@10": fmean(outcome.ndcg for outcome in outcomes),
    }


def table(rows: Mapping[str, Mapping[str, float]]) -> list[str]:
    width = max(map(len, rows))
    columns = next(iter(rows.values()))
    lines = [" " * width + "".join(f"{column:>11}" for column in columns)]
    for name, figures in rows.items():
        lines.append(name.ljust(width) + "".join(f"{value:>11.3f}" for value in figures.values()))
    return lines


def describe_rank(rank: float) -> str:
    return f"rank {rank}" if rank <= _DEPTH else f"not in the top {_DEPTH}"
