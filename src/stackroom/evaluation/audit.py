"""Replays the corrections and other labelled questions, and holds the result against the last accepted one."""

import json
from collections.abc import Sequence
from pathlib import Path

from stackroom import locations
from stackroom.engine import Engine
from stackroom.errors import StorageError
from stackroom.evaluation.measures import TOP, Labelled, ask, place, summary, table
from stackroom.printable import counted, one_line

_FORMAT = 1
_MODES = {"with rules": True, "without rules": False}


def audit(engine: Engine, extra: Sequence[Labelled], accept: bool) -> tuple[list[str], bool]:
    """The report, and whether it passed. A pair always passes with its rule, so a fall without it counts too."""
    rules = engine.rules.current(engine.stores.get())
    faults = [f"GONE: {rule.source}, the answer to {one_line(rule.question)!r}" for rule in rules if not rule.file]
    questions = [*(Labelled(rule.question, {rule.source: 1}) for rule in rules if rule.file), *extra]
    if not questions:
        return faults or ["Nothing to replay: add a pair with `stackroom correct`, or pass --questions."], not faults
    outcomes = {mode: [ask(engine, question, on) for question in questions] for mode, on in _MODES.items()}
    lines = [counted(len(questions), "question"), *table({mode: summary(each) for mode, each in outcomes.items()})]

    settings = engine.settings
    name = locations.key(sorted(settings.folders), settings.scope, sorted(settings.team))
    file = locations.data() / "corrections" / f"accepted-{name}.json"
    accepted, top = {} if accept else _accepted(file), {}
    for mode, each in outcomes.items():
        top[mode] = sorted({q.query for q, outcome in zip(questions, each, strict=True) if outcome.rank <= TOP})
        for question, outcome in zip(questions, each, strict=True):
            if outcome.rank > TOP:
                what = (
                    f"{one_line(question.query)!r}: {one_line(', '.join(question.relevant))} is {place(outcome.rank)}"
                )
                fell = question.query in accepted.get(mode, ()) and question.query not in top[mode]
                (faults if fell else lines).append(f"{'FELL' if fell else 'miss'} {mode}: {what}")
    if accept:
        locations.write_atomically(file, json.dumps({"format": _FORMAT, "top": top}, indent=2).encode())
        lines.append("Accepted: later runs are held against this one.")
    elif not file.exists():
        lines.append("No run has been accepted yet; --accept makes this the one to hold.")
    return lines + faults, not faults


def _accepted(file: Path) -> dict[str, list[str]]:
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] != _FORMAT:
            raise ValueError("another version of Stackroom wrote it")
        return dict(stored["top"])
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise StorageError(f"cannot read {file} ({error}); --accept writes it anew") from error
