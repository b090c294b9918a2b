"""Quality, indexing speed, latency and memory over MCP, beside the rival's. Flags after -- go to Stackroom."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from common import STACKROOM, Server, median_ms, ndcg10, questions, report, report_machine, seconds, sources, unpacked


class Stackroom:
    def __init__(self, folder, home, flags):
        self.env = {"STACKROOM_HOME": str(home)}
        self.index, self.serve = ([*STACKROOM, verb, folder, *flags] for verb in ("index", "serve"))

    def search(self, server, query, limit):
        return sources(reply := server.search(query, limit)), reply


class Rival:
    def __init__(self, folder, home, program):
        models = str(home.parents[1] / "rival-models")
        self.env = {"BASE_DIR": str(folder), "DB_PATH": str(home), "CACHE_DIR": models, "ORT_DISABLE_TELEMETRY": "1"}
        self.folder, self.index, self.serve = folder, [program, "sync", folder], [program]

    def search(self, server, query, limit):
        reply = server.call("query_documents", query=query, limit=limit)
        found = json.JSONDecoder().raw_decode(reply)[0]
        paths = (hit["filePath"] for hit in (found["results"] if isinstance(found, dict) else found))
        return [os.path.relpath(path, self.folder) for path in dict.fromkeys(paths)], reply


def index(system):
    return seconds(subprocess.run, system.index, env=os.environ | system.env, check=True, capture_output=True)


def measure(kind, extra, collection, work):
    # A folder of one note goes first, so that the download of a model is in nobody's indexing time.
    (primer := work / "primer/files").mkdir(parents=True, exist_ok=True)
    (primer / "note.md").write_text("A first note, which is long enough for every system to take it seriously.")
    index(kind(primer, work / "primer" / kind.__name__.lower(), extra))

    home = work / collection.name / kind.__name__.lower()
    is_fresh, system = not home.exists(), kind(unpacked(collection, home.with_name("files")), home, extra)
    indexing, asked, handshakes = index(system), questions(collection), []
    for _ in range(4):
        with Server(system.serve, system.env) as server:
            handshakes.append(server.handshake)
    with Server(system.serve, system.env) as server:
        scores = [ndcg10(system.search(server, q["query"], 20)[0], q["relevant"]) for q in asked]
        replies = []
        latency = median_ms(lambda q: replies.append(system.search(server, f"{q['query']} ?", 5)[1]), asked[:100])
        report(
            collection=collection.name,
            system=kind.__name__,
            ndcg10=statistics.fmean(scores),
            index_s=indexing if is_fresh else None,
            handshake_s=statistics.median([*handshakes, server.handshake]),
            search_ms=latency,
            longest_reply=max(map(len, replies)),
            peak_mb=server.peak_mb(),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="+", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps files and indexes, for later runs to reuse")
    parser.add_argument("--rival", help="the path of the mcp-local-rag program")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:split])
    report_machine()
    for collection in arguments.collections:
        measure(Stackroom, sys.argv[split + 1 :], collection, arguments.work.resolve())
        if arguments.rival:
            measure(Rival, arguments.rival, collection, arguments.work.resolve())
