"""Whether the first reply holds the answer: in documents, in code, and before vectors exist."""

import argparse
import json
import os
import re
import shutil
import time
from pathlib import Path
from statistics import fmean, median

from common import (
    STACKROOM,
    Server,
    indexed_server,
    ndcg10,
    questions,
    report,
    report_machine,
    rows,
    sources,
    unpacked,
    until,
)

CODE_QUESTIONS = Path(__file__).with_name("code-questions.jsonl")
A_LONG_TIME_AGO = 1e9


def holds_an_answer(reply, answers):
    """Four fifths of an answer's runs of three words must be there, or sixty of them."""

    def runs(text):
        words = re.findall(r"\w+", text.lower())
        return {tuple(words[at : at + 3]) for at in range(len(words) - 2)}

    shown = runs(reply)
    wanted = filter(None, map(runs, answers))
    return any(len(each & shown) >= min(0.8 * len(each), 60) for each in wanted)


def as_one_sentence(question):
    """The collections ask "Consider X; question", which leaves no doubt where the name ends."""
    name = question["query"].removeprefix("Consider ").rsplit(f"; {question['question'][:15]}")[0]
    name = name.replace('"', "")
    return f"{question['question'].rstrip('?. ')} according to {name}?"


def shown(data, work):
    for name in ("privacyqa", "contractnli"):
        asked = [each for each in questions(data / name) if each.get("answers")]
        answers = [each["answers"] for each in asked]
        with indexed_server(unpacked(data / name, work / name / "files"), work / name) as server:
            named = [server.search(each["query"]) for each in asked]
            plain = [server.search(as_one_sentence(each)) for each in asked]
            in_file = [
                server.search(each["question"], path=min(each["relevant"])) for each in asked
            ]
        report(
            collection=name,
            shown=fmean(map(holds_an_answer, named, answers)),
            shown_plain=fmean(map(holds_an_answer, plain, answers)),
            shown_in_file=fmean(map(holds_an_answer, in_file, answers)),
            doubted=fmean("Nothing matches well" in reply for reply in named),
            longest_reply=max(map(len, named + plain + in_file)),
        )


def reworded(data, work):
    for name in ("pira-pt-en", "stackfaq"):
        asked = [each for each in rows(data / name, "queries") if "also" in each]
        with indexed_server(unpacked(data / name, work / name / "files"), work / name) as server:
            report(
                collection=name,
                all_questions=fmean(_ndcg(server, each) for each in questions(data / name)),
                without_also=fmean(_ndcg(server, each) for each in asked),
                with_also=fmean(_ndcg(server, each, also=each["also"]) for each in asked),
            )


def _ndcg(server, question, **more):
    return ndcg10(sources(server.search(question["query"], 20, **more)), question["relevant"])


def code(data, work):
    """A question is answered if the reply shows the line that defines the labelled name."""
    asked = list(map(json.loads, CODE_QUESTIONS.read_bytes().splitlines()))
    for package in dict.fromkeys(each["package"] for each in asked):
        own = [each for each in asked if each["package"] == package]
        with indexed_server(data / "code" / package, work / package) as server:
            pairs = [(each, server.search(each["query"])) for each in own]
        report(
            package=package,
            questions=len(own),
            file_first=sum(sources(reply)[0] == each["source"] for each, reply in pairs),
            definition_shown=sum(_defines(reply, each["defines"]) for each, reply in pairs),
        )


def _defines(reply, name):
    python, go = rf"(def|class) {name}\b", rf"func (\(.*?\) )?{name}\("
    javascript = rf"const {name} =|^ +{name} \("
    return bool(re.search(f"{python}|{go}|{javascript}", reply, re.MULTILINE))


def first_minute(data, work):
    """stackfaq's files are the oldest in a large folder, so their vectors would come last."""
    folder, home = work / "first-minute/files", work / "first-minute/home"
    if not folder.exists():
        unpacked(data / "aws-docs-full", folder)
        for file in unpacked(data / "stackfaq", folder / "faq").rglob("*"):
            os.utime(file, (A_LONG_TIME_AGO, A_LONG_TIME_AGO))
    shutil.rmtree(home, ignore_errors=True)
    scores, times = [], []
    with Server([*STACKROOM, "serve", folder], {"STACKROOM_HOME": str(home)}) as server:
        until(lambda: "in all" in server.search("", path="faq"), pause=1)
        until(lambda: "unfinished" not in server.search("", path="faq"), pause=1)
        for question in questions(data / "stackfaq")[:150]:
            started = time.perf_counter()
            ranking = sources(server.search(question["query"], 20))
            times.append(time.perf_counter() - started)
            grades = {f"faq/{source}": grade for source, grade in question["relevant"].items()}
            scores.append(ndcg10(ranking, grades))
    report(
        ndcg10=fmean(scores),
        median_s=median(times),
        first_30_ndcg10=fmean(scores[:30]),
        first_30_median_s=median(times[:30]),
    )


if __name__ == "__main__":
    steps = {step.__name__: step for step in (shown, reworded, code, first_minute)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the collections, and the packages in code/")
    parser.add_argument("--work", type=Path, required=True, help="keeps files and indexes")
    parser.add_argument("--only", nargs="+", choices=steps, default=list(steps))
    arguments = parser.parse_args()
    report_machine()
    for step in arguments.only:
        steps[step](arguments.data.resolve(), arguments.work.resolve())
