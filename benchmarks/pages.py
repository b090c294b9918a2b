"""Whether a reply shows the right page of the right PDF, over MCP."""

import argparse
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean

from common import (
    STACKROOM,
    Server,
    indexed_server,
    report,
    report_machine,
    rows,
    seconds,
    sources,
    until,
)

PAGES_COUNTED = 5
_label = re.compile(r"(?:\d+\. (?P<source>.+?) \(score=[^)]*\)|  ) page (?P<page>\d+)\b.*")


def pages_in(reply):
    """The first few pages of which the reply shows some text, each with its source."""
    pages, source, page = {}, None, None
    for line in reply.splitlines():
        label = _label.fullmatch(line)
        if label and (label["source"] or line.endswith(":")):
            source, page = label["source"] or source, int(label["page"])
        elif line.startswith("   "):
            pages[source, page] = True
    return list(pages)[:PAGES_COUNTED]


def outcomes(search, asked):
    """For each measure, whether each question came out right. `search` gives a reply's text."""
    results = defaultdict(list)
    for question in asked:
        right = {(question["file"], page) for page in question["pages"]}
        ways = {"asked": {"query": question["query"]}, "reworded": question["reworded"]}
        for way, arguments in ways.items():
            reply = search(**arguments, path=question["file"])
            results[f"page_in_file {way}"].append(not right.isdisjoint(pages_in(reply)))
            if not question.get("needs_path"):
                reply = search(**arguments)
                results[f"file_first {way}"].append(sources(reply)[:1] == [question["file"]])
                results[f"page_shown {way}"].append(not right.isdisjoint(pages_in(reply)))
    return results


def measure(server, collection):
    """The weights were chosen on the first question of each two, so the others are given apart."""
    results = outcomes(server.search, rows(collection, "queries"))
    for name, values in sorted(results.items()):
        report(
            collection=collection.name, measure=name, all=fmean(values), unseen=fmean(values[1::2])
        )


def measure_early(collection):
    command = [*STACKROOM, "serve", collection / "files"]
    with tempfile.TemporaryDirectory() as home, Server(command, {"STACKROOM_HOME": home}) as server:
        until(lambda: "unfinished" not in server.search("", path="**"), pause=2)
        measure(server, collection)


def time_vectors(collection, work, earlier):
    """From the keywords to the last vector, beside an earlier release. `work` must be empty."""
    taken = {}
    for home, source in {"earlier": str(earlier), "stackroom": ""}.items():
        env = os.environ | {"STACKROOM_HOME": str(work / home), "PYTHONPATH": source}
        run = partial(subprocess.run, env=env, check=True, capture_output=True)
        run([*STACKROOM, "search", "ready", collection / "files", "--exact"])
        taken[home] = seconds(run, [*STACKROOM, "index", collection / "files"])
    this, before = taken["stackroom"], taken["earlier"]
    report(collection=collection.name, vectors_s=this, earlier=before, ratio=this / before)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="+", type=Path, help="with files/ and queries.jsonl")
    parser.add_argument("--work", type=Path, required=True, help="keeps the indexes")
    parser.add_argument("--early", action="store_true", help="ask before the vectors are made")
    parser.add_argument("--earlier", type=Path, help="a release's src, to time the vectors beside")
    arguments = parser.parse_args()
    report_machine()
    for collection in map(Path.resolve, arguments.collections):
        if arguments.earlier:
            time_vectors(collection, arguments.work.resolve(), arguments.earlier.resolve())
        if arguments.early:
            measure_early(collection)
        else:
            with indexed_server(collection / "files", arguments.work.resolve()) as server:
                measure(server, collection)
