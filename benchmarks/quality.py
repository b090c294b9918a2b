"""Quality, speed and memory over MCP, beside the rival's. Flags after -- go to Stackroom."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from answers import as_one_sentence, holds_an_answer
from common import (
    STACKROOM,
    Server,
    ndcg10,
    questions,
    report,
    report_machine,
    seconds,
    sources,
    unpacked,
)


class Stackroom:
    def __init__(self, folder, home, flags):
        self.env = {"STACKROOM_HOME": str(home)}
        self.index, self.serve = ([*STACKROOM, verb, folder, *flags] for verb in ("index", "serve"))

    def search(self, server, query, limit, **more):
        reply = server.search(query, limit, **more)
        return sources(reply), reply

    def text_of(self, reply):
        return reply


class Rival:
    def __init__(self, folder, home, program):
        models = str(home.parents[1] / "rival-models")
        self.env = {
            "BASE_DIR": str(folder),
            "DB_PATH": str(home),
            "CACHE_DIR": models,
            "ORT_DISABLE_TELEMETRY": "1",
        }
        self.folder, self.index, self.serve = folder, [program, "sync", folder], [program]

    def search(self, server, query, limit):
        reply = server.call("query_documents", query=query, limit=limit)
        found = json.JSONDecoder().raw_decode(reply)[0]
        paths = (
            hit["filePath"] for hit in (found["results"] if isinstance(found, dict) else found)
        )
        return [os.path.relpath(path, self.folder) for path in dict.fromkeys(paths)], reply

    def text_of(self, reply):
        """Its reply is JSON, whose escapes would break the words of an answer."""
        return reply.replace("\\n", " ").replace("\\t", " ")


def index(system):
    return seconds(
        subprocess.run, system.index, env=os.environ | system.env, check=True, capture_output=True
    )


def prepared(kind, extra, collection, work):
    # A folder of one note goes first, so that the download of a model is in nobody's indexing time.
    (primer := work / "primer/files").mkdir(parents=True, exist_ok=True)
    (primer / "note.md").write_text(
        "A first note, which is long enough for every system to take it seriously."
    )
    index(kind(primer, work / "primer" / kind.__name__.lower(), extra))

    home = work / collection.name / kind.__name__.lower()
    is_fresh, system = (
        not home.exists(),
        kind(unpacked(collection, home.with_name("files")), home, extra),
    )
    indexing = index(system)
    system.indexing, system.handshakes, system.times, system.sizes = (
        indexing if is_fresh else None,
        [],
        [],
        [],
    )
    return system


def share_shown(system, server, asked):
    """Of the replies of five hits, those that show a labelled answer. None without such labels."""
    shown = [
        holds_an_answer(
            system.text_of(system.search(server, as_one_sentence(each), 5)[1]), each["answers"]
        )
        for each in asked
        if each.get("answers")
    ]
    return statistics.fmean(shown) if shown else None


def measure(systems, collection):
    """Handshakes and searches go by turns, so that a busy spell slows each system alike."""
    asked = questions(collection)
    for system in systems * 9:
        with Server(system.serve, system.env) as server:
            system.handshakes.append(server.handshake)
    with ExitStack() as stack:
        servers = {
            system: stack.enter_context(Server(system.serve, system.env)) for system in systems
        }
        scores = {
            system: [ndcg10(system.search(server, q["query"], 20)[0], q["relevant"]) for q in asked]
            for system, server in servers.items()
        }
        with_three = []
        for start in range(0, 100, 10):
            for system, server in servers.items():
                time.sleep(0.3)  # for the other's threads to come to rest
                for question in asked[start : start + 10]:
                    started = time.perf_counter()
                    system.sizes.append(len(system.search(server, f"{question['query']} ?", 5)[1]))
                    system.times.append(time.perf_counter() - started)
            # Two other questions stand in for other wordings, at the same cost.
            time.sleep(0.3)
            for at, question in enumerate(asked[start : start + 10], start):
                also = [f"{asked[(at + step) % len(asked)]['query']} !" for step in (100, 200)]
                ask = partial(systems[0].search, servers[systems[0]], also=also)
                with_three.append(seconds(ask, f"{question['query']} !", 5))
        report(three_wordings_ms=round(1000 * statistics.median(with_three), 1))
        for system, server in servers.items():
            report(
                collection=collection.name,
                system=type(system).__name__,
                ndcg10=statistics.fmean(scores[system]),
                shown=share_shown(system, server, asked),
                index_s=system.indexing,
                handshake_s=statistics.median(system.handshakes),
                search_ms=round(1000 * statistics.median(system.times), 1),
                longest_reply=max(system.sizes),
                peak_mb=server.peak_mb(),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="+", type=Path)
    parser.add_argument(
        "--work", type=Path, required=True, help="keeps files and indexes, for later runs to reuse"
    )
    parser.add_argument("--rival", help="the path of the mcp-local-rag program")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:split])
    report_machine()
    for collection in arguments.collections:
        kinds = {Stackroom: sys.argv[split + 1 :]} | (
            {Rival: arguments.rival} if arguments.rival else {}
        )
        measure(
            [prepared(*kind, collection, arguments.work.resolve()) for kind in kinds.items()],
            collection,
        )
