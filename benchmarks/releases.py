"""Speed and memory beside an earlier release, over MCP and by turns. Less is better throughout."""

import argparse
import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from common import (
    HASHING,
    STACKROOM,
    Server,
    questions,
    report,
    report_machine,
    seconds,
    unpacked,
    until,
)


class Sides:
    """This source and the earlier one, each with stores of its own."""

    def __init__(self, earlier, work):
        self.paths, self.work = {"this": "", "earlier": str(earlier)}, work
        self.figures = defaultdict(lambda: defaultdict(list))

    def by_turns(self, rounds):
        for number in range(rounds):
            yield from sorted(self.paths, reverse=number % 2)

    def serve(self, side, *arguments, is_new=False):
        home = self.work / f"home-{side}"
        if is_new:
            shutil.rmtree(home, ignore_errors=True)
        env = {"STACKROOM_HOME": str(home), "PYTHONPATH": self.paths[side]}
        return Server([*STACKROOM, "serve", *arguments], env)

    def report(self, title):
        for name, by_side in self.figures.items():
            this, earlier = (statistics.median(by_side[side]) for side in self.paths)
            report(folder=title, measure=name, this=this, earlier=earlier, ratio=this / earlier)
        self.figures.clear()


def store_mb(home):
    """Without the vectors, of which there are just a few when the keywords are ready."""
    sizes = subprocess.run(["du", "-sb", "--exclude=vectors*", home], capture_output=True).stdout
    return int(sizes.split()[0]) / 1e6


def index(sides, rounds, folder, *options):
    for side in sides.by_turns(rounds):
        for file in filter(Path.is_file, folder.rglob("*")):  # so that no side waits for the disk
            file.read_bytes()
        started = time.perf_counter()
        with sides.serve(side, folder, *options, is_new=True) as server:
            for name, note in {"keywords_s": "unfinished", "vectors_s": "vectors so far"}.items():
                until(lambda note=note: note not in server.search("ready"), pause=0.5)
                sides.figures[name][side].append(time.perf_counter() - started)
                if name == "keywords_s":
                    sides.figures["store_mb"][side].append(store_mb(sides.work / f"home-{side}"))
                    sides.figures["keywords_peak_mb"][side].append(server.peak_mb())
            sides.figures["indexing_peak_mb"][side].append(server.peak_mb())


def ask(sides, queries, folder, *options):
    requests = {
        "search_ms": lambda server, at: server.search(queries[at]),
        "also_ms": lambda server, at: server.search(queries[at], also=queries[at - 2 : at]),
        "twenty_hits_ms": lambda server, at: server.search(queries[at], 20),
        "exact_ms": lambda server, at: server.search(max(queries[at].split(), key=len), exact=True),
        "list_ms": lambda server, at: server.search("", path="**", offset=at),
        "overview_ms": lambda server, at: server.call("vectordb_read", source="/"),
    }
    for side in sides.by_turns(7):
        with sides.serve(side, folder, *options) as server:
            sides.figures["handshake_s"][side].append(server.handshake)
    with ExitStack() as stack:
        servers = {s: stack.enter_context(sides.serve(s, folder, *options)) for s in sides.paths}
        time.sleep(10)  # for both to catch up
        for name, request in requests.items():
            for turn, side in enumerate(sides.by_turns(len(queries))):
                sides.figures[name][side].append(1000 * seconds(request, servers[side], turn // 2))
        for turn, side in enumerate(sides.by_turns(5)):
            word, probe = f"zq{turn}x{time.time_ns()}", folder / "probe.md"
            probe.write_text(f"A saved edit about {word}.")
            found = until(lambda word=word, side=side: f"{word}." in servers[side].search(word))
            sides.figures["edit_found_s"][side].append(found)
            probe.unlink()
            time.sleep(1)
        for side, server in servers.items():
            sides.figures["serving_peak_mb"][side].append(server.peak_mb())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with corpus.jsonl[.xz]")
    parser.add_argument("questions", type=Path, help="a folder with queries.jsonl[.xz]")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--earlier", type=Path, required=True, help="an earlier release's src")
    parser.add_argument("--rounds", type=int, default=2, help="of indexing; 0 keeps the last index")
    parser.add_argument("--hashing", action="store_true", help="in place of the default model")
    arguments = parser.parse_args()
    work = arguments.work.resolve() / arguments.corpus.name
    folder = unpacked(arguments.corpus, work / "files")
    options = HASHING if arguments.hashing else []
    sides = Sides(arguments.earlier.resolve(), work)
    report_machine()
    index(sides, arguments.rounds, folder, *options)
    ask(sides, [each["query"] for each in questions(arguments.questions)[:100]], folder, *options)
    sides.report(arguments.corpus.name)
