"""Replays the corrections and other labelled questions, against the last run that was accepted."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from stackroom.app.pipeline import Pipeline
from stackroom.evaluation import measures
from stackroom.evaluation.measures import TOP, Labelled, Outcome
from stackroom.indexing.waiting import Progress
from stackroom.printable import counted, one_line
from stackroom.results import Report
from stackroom.system import locations, userdata

# With its rule a corrected question always passes, so every question is also asked without rules.
# These names are stored in the accepted runs.
_MODES = {"with rules": True, "without rules": False}


def audit(
    pipeline: Pipeline, file: str | os.PathLike[str] | None, accept: bool, progress: Progress
) -> Report:
    own_questions = measures.read_questions(file)
    measures.finish_indexing(pipeline, progress)
    faults = [
        f"GONE: {rule.source}, the answer to {one_line(rule.question)!r}"
        for rule in pipeline.corrections.current(pipeline.indexes.get())
        if not rule.document
    ]
    own_questions, lines = measures.resolve(pipeline, own_questions)
    questions = [*measures.corrected_questions(pipeline), *own_questions]
    if not questions:
        advice = "Nothing to replay: add a pair with `stackroom correct`, or pass --questions."
        return Report(text="\n".join(faults) or advice, passed=not faults)

    outcomes = {
        mode: [measures.ask(pipeline, question, with_rules) for question in questions]
        for mode, with_rules in _MODES.items()
    }
    lines.append(counted(len(questions), "question"))
    lines += measures.table({mode: measures.summary(each) for mode, each in outcomes.items()})

    accepted_file = _accepted_file(pipeline)
    accepted = userdata.load(accepted_file, "top", userdata.lists) or {}
    in_top = {mode: _in_top(questions, each) for mode, each in outcomes.items()}
    for number, question in enumerate(questions):
        ranks = {mode: each[number].rank for mode, each in outcomes.items()}
        missed = {mode: rank for mode, rank in ranks.items() if rank > TOP}
        fallen = {
            mode: rank
            for mode, rank in missed.items()
            if not accept
            and question.query in accepted.get(mode, ())
            and question.query not in in_top[mode]
        }
        if fallen:
            faults.append(f"FELL {_describe(question, fallen)}")
        elif missed:
            lines.append(f"miss {_describe(question, missed)}")

    if accept:
        _accept(accepted_file, accepted, in_top, questions)
        lines.append("Accepted: later runs are held against this one.")
    elif not accepted_file.exists():
        lines.append("No run has been accepted yet; --accept makes this the one to hold.")
    return Report(text="\n".join(dict.fromkeys(lines + faults)), passed=not faults)


def _accepted_file(pipeline: Pipeline) -> Path:
    settings = pipeline.settings
    key = locations.key(sorted(settings.folders), settings.scope, sorted(settings.team))
    return locations.data() / "corrections" / f"accepted-{key}.json"


def _in_top(questions: Sequence[Labelled], outcomes: Sequence[Outcome]) -> set[str]:
    pairs = zip(questions, outcomes, strict=True)
    return {question.query for question, outcome in pairs if outcome.rank <= TOP}


def _describe(question: Labelled, ranks: Mapping[str, float]) -> str:
    """Names a miss, given its rank in each mode in which it missed."""
    mode, rank = next(iter(ranks.items()))
    answers = one_line(", ".join(question.relevant))
    text = f"{mode}: {one_line(question.query)!r}: {answers} is {measures.describe_rank(rank)}"
    other_rank = ranks.get("without rules", rank)
    if other_rank != rank:
        text += f" (without rules, {measures.describe_rank(other_rank)})"
    return text


def _accept(
    file: Path,
    accepted: Mapping[str, Sequence[str]],
    in_top: Mapping[str, set[str]],
    questions: Sequence[Labelled],
) -> None:
    """A question that was not replayed stays as it was accepted."""
    replayed = {question.query for question in questions}
    kept = {mode: set(accepted.get(mode, ())) - replayed for mode in _MODES}
    userdata.save(file, "top", {mode: sorted(in_top[mode] | kept[mode]) for mode in _MODES})
