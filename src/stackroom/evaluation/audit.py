"""Replays the corrections and other labelled questions, against the last run that was accepted."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from stackroom import locations, userdata
from stackroom.evaluation import measures
from stackroom.evaluation.measures import TOP, Labelled, Outcome
from stackroom.indexing.waiting import Progress
from stackroom.printable import counted, one_line
from stackroom.results import Report
from stackroom.wiring import Pipeline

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
    for mode, each in outcomes.items():
        fallen = set() if accept else set(accepted.get(mode, ())) - in_top[mode]
        for question, outcome in zip(questions, each, strict=True):
            if question.query in fallen:
                faults.append(f"FELL {mode}: {_describe(question, outcome)}")
            elif outcome.rank > TOP:
                lines.append(f"miss {mode}: {_describe(question, outcome)}")

    if accept:
        _accept(accepted_file, accepted, in_top, questions)
        lines.append("Accepted: later runs are held against this one.")
    elif not accepted_file.exists():
        lines.append("No run has been accepted yet; --accept makes this the one to hold.")
    return Report(text="\n".join(lines + faults), passed=not faults)


def _accepted_file(pipeline: Pipeline) -> Path:
    settings = pipeline.settings
    key = locations.key(sorted(settings.folders), settings.scope, sorted(settings.team))
    return locations.data() / "corrections" / f"accepted-{key}.json"


def _in_top(questions: Sequence[Labelled], outcomes: Sequence[Outcome]) -> set[str]:
    pairs = zip(questions, outcomes, strict=True)
    return {question.query for question, outcome in pairs if outcome.rank <= TOP}


def _describe(question: Labelled, outcome: Outcome) -> str:
    answers = one_line(", ".join(question.relevant))
    return f"{one_line(question.query)!r}: {answers} is {measures.describe_rank(outcome.rank)}"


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
