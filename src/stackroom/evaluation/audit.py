"""Replays the corrections and other labelled questions, and holds the result against the last accepted one."""

from collections.abc import Sequence

from stackroom import locations, userdata
from stackroom.engine import Engine
from stackroom.evaluation.measures import TOP, Labelled, ask, pairs, place, resolved, summary, table
from stackroom.printable import counted, one_line

_MODES = {"with rules": True, "without rules": False}


def audit(engine: Engine, extra: Sequence[Labelled], accept: bool) -> tuple[list[str], bool]:
    """The report, and whether it passed. A pair always passes with its rule, so a fall without it counts too."""
    rules = engine.corrections.current(engine.stores.get())
    faults = [
        f"GONE: {rule.source}, the answer to {one_line(rule.question)!r}"
        for rule in rules
        if not rule.file
    ]
    extra, unknown = resolved(engine, extra)
    questions = [*pairs(engine), *extra]
    if not questions:
        return faults or [
            "Nothing to replay: add a pair with `stackroom correct`, or pass --questions."
        ], not faults
    outcomes = {
        mode: [ask(engine, question, on) for question in questions] for mode, on in _MODES.items()
    }
    lines = [
        *unknown,
        counted(len(questions), "question"),
        *table({mode: summary(each) for mode, each in outcomes.items()}),
    ]

    settings = engine.settings
    name = locations.key(sorted(settings.folders), settings.scope, sorted(settings.team))
    file = locations.data() / "corrections" / f"accepted-{name}.json"
    accepted, top = userdata.load(file, "top", userdata.lists) or {}, {}
    for mode, each in outcomes.items():
        top[mode] = sorted(
            {q.query for q, outcome in zip(questions, each, strict=True) if outcome.rank <= TOP}
        )
        for question, outcome in zip(questions, each, strict=True):
            if outcome.rank > TOP:
                what = f"{one_line(question.query)!r}: {one_line(', '.join(question.relevant))} is {place(outcome.rank)}"
                fell = (
                    not accept
                    and question.query in accepted.get(mode, ())
                    and question.query not in top[mode]
                )
                (faults if fell else lines).append(f"{'FELL' if fell else 'miss'} {mode}: {what}")
    if accept:
        asked = {
            question.query for question in questions
        }  # what was not replayed stays as it was accepted
        userdata.save(
            file, "top", {m: sorted({*top[m], *set(accepted.get(m, ())) - asked}) for m in _MODES}
        )
        lines.append("Accepted: later runs are held against this one.")
    elif not file.exists():
        lines.append("No run has been accepted yet; --accept makes this the one to hold.")
    return lines + faults, not faults
