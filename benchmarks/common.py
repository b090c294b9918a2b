"""What the benchmarks share: the data's layout, a minimal MCP client, and the measures."""

import json
import lzma
import math
import os
import platform
import random
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

STACKROOM = [sys.executable, "-m", "stackroom"]
HASHING = ["--embedder", "hashing", "--dimensions", "384"]


def rows(collection, name):
    plain = Path(collection, f"{name}.jsonl")
    with plain.open("rb") if plain.exists() else lzma.open(f"{plain}.xz") as lines:
        return [json.loads(line) for line in lines]


def questions(collection):
    """A fixed sample of at most 300."""
    asked = rows(collection, "queries")
    return random.Random(0).sample(asked, 300) if len(asked) > 300 else asked


def unpacked(collection, folder, every=1):
    """Writes the collection's documents as files, unless an earlier run has."""
    if not folder.exists():
        staging = folder.with_suffix(".staging")
        for document in rows(collection, "corpus")[::every]:
            (staging / document["path"]).parent.mkdir(parents=True, exist_ok=True)
            (staging / document["path"]).write_bytes(document["text"].encode())
        staging.rename(folder)
    return folder


def ndcg10(ranking, grades):
    ideal = sum(
        grade / math.log2(rank) for rank, grade in enumerate(sorted(grades.values())[::-1][:10], 2)
    )
    return (
        sum(grades.get(source, 0) / math.log2(rank) for rank, source in enumerate(ranking[:10], 2))
        / ideal
    )


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def median_ms(work, items):
    return round(1000 * statistics.median(seconds(work, item) for item in items), 1)


def until(check, limit=600, pause=0.01):
    """The seconds until the check holds."""
    started = time.perf_counter()
    while not check():
        if time.perf_counter() > started + limit:
            raise TimeoutError(f"not within {limit} s")
        time.sleep(pause)
    return time.perf_counter() - started


def report(**figures):
    print(
        json.dumps(
            {name: round(v, 3) if isinstance(v, float) else v for name, v in figures.items()}
        ),
        flush=True,
    )


def report_machine():
    facts = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", facts)
    report(
        cpu=name and name[1],
        cores=os.cpu_count(),
        vnni="vnni" in facts,
        python=platform.python_version(),
    )


class Server:
    """Bare JSON-RPC over stdio, so that the time measured is the server's. Linux only."""

    def __init__(self, command, env=None):
        started = time.perf_counter()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(
            list(map(str, command)), env=os.environ | (env or {}), **pipes
        )
        client = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._write(method="notifications/initialized")
        self.ask("tools/list")
        self.handshake = time.perf_counter() - started

    def _write(self, **message):
        self.process.stdin.write(f"{json.dumps({'jsonrpc': '2.0', **message})}\n".encode())
        self.process.stdin.flush()

    def ask(self, method, **params):
        self._write(id=(id := time.perf_counter_ns()), method=method, params=params)
        return next(m for m in map(json.loads, self.process.stdout) if m.get("id") == id)["result"]

    def call(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            raise RuntimeError(result["content"][0]["text"])
        return result["content"][0]["text"]

    def search(self, query, limit=5, **more):
        return self.call("vectordb_search", query=query, limit=limit, **more)

    def peak_mb(self):
        """Of the server and of the children that it has now, added up."""
        return self.summed("VmHWM") // 1024

    def pids(self):
        children = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [self.process.pid, *(pid for task in children for pid in _read(task).split())]

    def summed(self, fact):
        """A line of the status of the server and of each of its children."""
        statuses = "".join(_read(f"/proc/{pid}/status") for pid in self.pids())
        return sum(map(int, re.findall(rf"^{fact}:\s*(\d+)", statuses, re.MULTILINE)))

    def resident_mb(self):
        status = _read(f"/proc/{self.process.pid}/status")
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) // 1024

    def cpu_seconds(self):
        fields = _read(f"/proc/{self.process.pid}/stat").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        try:
            self.process.wait(10)
        finally:
            self.process.kill()


def indexed_server(folder, work):
    """A server on a folder that has been indexed to the end. The index is kept below `work`."""
    env = {"STACKROOM_HOME": str(work / "stackroom")}
    subprocess.run(
        [*STACKROOM, "index", folder], env=os.environ | env, check=True, capture_output=True
    )
    return Server([*STACKROOM, "serve", folder], env)


def _read(file):
    try:
        return Path(file).read_text()
    except OSError:  # the process has just ended
        return ""


def sources(reply):
    return re.findall(r"^\d+\. (.+?) \(score=", reply, re.MULTILINE)


def backend_recall(library, queries):
    """Of the backend's best 10, against a plain float32 product with every stored vector."""
    index = library._pipeline.indexes.get()
    side = library._pipeline.vectors.open(index)
    ids, keys = zip(*index.database.rows("SELECT id, key FROM passages"), strict=True)
    stored = side.store.get(keys)
    matrix = np.stack([stored[key] for key in keys])
    row_of = {id: row for row, id in enumerate(ids)}
    found = []
    for vector in map(side.embedder.embed_query, queries):
        exact = matrix @ vector
        tenth = np.partition(exact, -10)[-10] - 1e-6  # equal texts tie
        found.append(
            sum(exact[row_of[id]] >= tenth for id, _ in side.backend.query(vector, 10)) / 10
        )
    return float(np.mean(found))
