"""A large folder: the first scan, restarts, edits, latency, memory, idling and kills."""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from common import (
    HASHING,
    STACKROOM,
    Server,
    backend_recall,
    median_ms,
    questions,
    report,
    report_machine,
    seconds,
    sources,
    unpacked,
    until,
)

from stackroom import Library, Settings
from stackroom.backends.embedded import EmbeddedBackend

SEAL_TIMING = """
import sys, time
from stackroom import Settings
from stackroom.seal import policy
settings = Settings(folders=sys.argv[1:], embedder="hashing")
started = time.perf_counter()
policy.seal([settings])
print(time.perf_counter() - started)
"""


def hashing_library(folder):
    return Library(Settings(folders=[folder], embedder="hashing", dimensions=384))


def first_scan(folder, queries):
    started, peaks = time.perf_counter(), []
    with Server([*STACKROOM, "serve", folder, *HASHING]) as server:

        def lacks(words):
            peaks.append(server.peak_mb())
            return words not in server.search(queries[len(peaks) % len(queries)])

        until(lambda: lacks("unfinished"), pause=0.5)
        keywords = time.perf_counter() - started
        until(lambda: lacks("have vectors so far"), pause=0.5)
        vectors = time.perf_counter() - started
        latency = median_ms(server.search, queries)
        report(
            handshake_s=server.handshake, keywords_s=keywords, vectors_s=vectors, search_ms=latency
        )
        report(peak_mb=max(*peaks, server.peak_mb()))


def steady_state(folder, queries):
    probe, command = folder / "probe.md", [*STACKROOM, "serve", folder, *HASHING]
    report(
        restart_s=seconds(
            subprocess.run, [*STACKROOM, "index", folder, *HASHING], check=True, capture_output=True
        )
    )
    with Server(command) as first, Server(command) as second:
        time.sleep(6)
        delays = []
        for word in (f"zq{random.getrandbits(40):x}" for _ in range(10)):
            probe.write_text(f"A saved edit about {word}.")
            delays.append(
                until(lambda w=word: all(f"{w}." in server.search(w) for server in (first, second)))
            )
            # Or the next edit would be found by the check against the disk, not by the watcher.
            probe.unlink()
            time.sleep(1)
        report(edit_found_s=statistics.median(delays), slowest_edit_s=max(delays))
        time.sleep(3)
        before = [server.cpu_seconds() for server in (first, second)]
        time.sleep(60)
        report(
            idle_cpu_percent=[
                round((s.cpu_seconds() - b) / 0.6, 2)
                for s, b in zip((first, second), before, strict=True)
            ]
        )
    with Server(
        [*STACKROOM, "serve", folder]
    ) as server:  # the default model, with hours of work ahead of it
        until(
            lambda: (
                "have vectors so far" in (reply := server.search("ready"))
                and "Note: 0 of" not in reply
            ),
            pause=1,
        )
        report(
            search_while_embedding_ms=median_ms(server.search, queries),
            peak_while_embedding_mb=server.peak_mb(),
        )


def seal_cost(folder, queries):
    """Setting the seal in a new process; and searches by turns with it and without."""
    timing = SEAL_TIMING

    setting = [
        float(subprocess.check_output([sys.executable, "-c", timing, folder])) for _ in range(9)
    ]
    command, flags = (
        [*STACKROOM, "serve", folder, *HASHING, "--index", "manual"],
        ([], ["--no-seal"]),
    )

    def handshake(extra):
        with Server(command + extra) as server:
            return server.handshake

    starts = np.median([[handshake(extra) for extra in flags] for _ in range(15)], axis=0)
    with Server(command) as sealed, Server(command + flags[1]) as unsealed:
        times = np.median(
            [[seconds(s.search, query) for s in (sealed, unsealed)] for query in queries * 3],
            axis=0,
        )
    report(
        seal_ms=1000 * statistics.median(setting),
        handshake_s=starts.round(3).tolist(),
        search_ms=(1000 * times).round(1).tolist(),
    )


def recall(folder, queries):
    with hashing_library(folder) as library:
        status = library.reindex()
        report(
            files=status.files,
            passages=status.chunks,
            recall_at_10=backend_recall(library, queries),
        )


def vector_search_alone(work):
    rng, backend, held = np.random.default_rng(0), EmbeddedBackend(work / "vectors"), 0
    backend.delete_all()
    for size in (10_000, 100_000, 1_000_000):
        for start in range(held, size, 2000):
            vectors = rng.standard_normal((2000, 384), np.float32)
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            backend.upsert(range(start, start + 2000), range(start, start + 2000), vectors)
        held = size
        edit = median_ms(
            lambda n, v=vectors: (backend.delete([n]), backend.upsert([n], [n], v[:1])), range(10)
        )
        report(
            vectors=size,
            query_ms=median_ms(lambda vector: backend.query(vector, 50), vectors[:30]),
            edit_ms=edit,
        )
    backend.delete_all()


def kills(folder, count):
    """Each process is killed at a random moment, while files are changing."""
    rng, files, expected = random.Random(0), sorted(folder.rglob("*.md")), {}
    watcher = "import sys, time, stackroom; sys.path.insert(0, sys.argv[2]); import scale; "
    watcher += "library = scale.hashing_library(sys.argv[1]); library.status(); print(flush=True); "
    watcher += "library.watch(); time.sleep(60)"
    (scratch := folder / "kills").mkdir(exist_ok=True)
    with hashing_library(folder) as library:
        library.reindex()
        build = library._pipeline.indexes.get().database.id
    for number in range(count):
        with subprocess.Popen(
            [sys.executable, "-c", watcher, folder, Path(__file__).parent], stdout=subprocess.PIPE
        ) as child:
            child.stdout.readline()
            for edit in range(rng.randrange(1, 40)):
                name = f"{rng.randrange(200)}.md"
                expected[name] = f"kq{number}x{edit}"
                (scratch / name).write_bytes(
                    f"{expected[name]}\n\n".encode() + rng.choice(files).read_bytes()
                )
                time.sleep(rng.random() / 20)
            child.kill()
    with hashing_library(folder) as library:
        status = library.reindex()
        lost = sum(
            sources(str(library.search(word)))[:1] != [f"kills/{name}"]
            for name, word in expected.items()
        )
        rebuilt = library._pipeline.indexes.get().database.id != build
    report(
        kills=count,
        edits_lost=lost,
        vectors_missing=status.chunks - status.embedded,
        needed_a_rebuild=rebuilt,
    )
    shutil.rmtree(scratch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with corpus.jsonl[.xz]")
    parser.add_argument("questions", type=Path, help="a folder with queries.jsonl[.xz]")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--every", type=int, default=1, help="take every Nth file")
    parser.add_argument(
        "--only", nargs="+", default=["scan", "steady", "seal", "recall", "vectors", "kills"]
    )
    parser.add_argument("--kills", type=int, default=1000)
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    folder = unpacked(arguments.corpus, work / f"every-{arguments.every}", arguments.every)
    os.environ["STACKROOM_HOME"] = str(home := work / f"home-{arguments.every}")
    queries = [question["query"] for question in questions(arguments.questions)]
    report_machine()
    steps = {
        "scan": lambda: (shutil.rmtree(home, ignore_errors=True), first_scan(folder, queries)),
        "steady": lambda: steady_state(folder, queries),
        "seal": lambda: seal_cost(folder, queries),
        "recall": lambda: recall(folder, queries),
        "vectors": lambda: vector_search_alone(work),
        "kills": lambda: kills(folder, arguments.kills),
    }
    for step in arguments.only:
        steps[step]()
