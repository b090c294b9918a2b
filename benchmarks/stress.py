"""A very large file, and several servers under a long run of edits."""

import argparse
import os
import random
import shutil
import subprocess
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from common import HASHING, STACKROOM, Server, report, report_machine, sources, unpacked, until


def seconds_until_found(server, folder, name, text, append=False):
    with (folder / name).open("a" if append else "w") as file:
        file.write(f"{text}\n")
    return until(lambda: text in server.search(text), pause=0.05)


def large_file(work, megabytes):
    """A CSV arrives under a server, and a note is saved every two seconds until it is indexed."""
    folder = work / "large"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    rng = random.Random(0)
    with (work / "large.csv").open("w") as file:
        file.write("id,customer,city,amount\n")
        for row in range(10**9):
            city = rng.choice(["Bath", "Leeds", "Porto", "Graz"])
            file.write(f"{row},customer number{row % 997},{city},{rng.randrange(10**6) / 100}\n")
            if row % 10_000 == 0 and file.tell() > megabytes * 1e6:
                break

    with Server([*STACKROOM, "serve", folder, *HASHING]) as server:
        seconds_until_found(server, folder, "first.md", "ready")
        started = time.perf_counter()
        (work / "large.csv").rename(folder / "large.csv")
        delays, peaks, keywords_s = [], [], None
        while True:
            time.sleep(2)
            peaks.append(server.peak_mb())
            reply = server.search("ready")
            if keywords_s is None and "unfinished" not in reply:
                keywords_s = time.perf_counter() - started
            if keywords_s and "vectors so far" not in reply:
                break
            delays.append(
                seconds_until_found(server, folder, f"{len(delays)}.md", f"zq{len(delays)}x")
            )
        vectors_s = time.perf_counter() - started
        appended = seconds_until_found(server, folder, "large.csv", "okapi,Bath,1.5", append=True)
        report(megabytes=megabytes, keywords_s=keywords_s, vectors_s=vectors_s, peak_mb=max(peaks))
        report(notes=len(delays), median_note_s=sorted(delays)[len(delays) // 2])
        report(slowest_note_s=max(delays), appended_row_s=appended)


def many_edits(corpus, work, edits):
    """Six servers search all the while. Their memory is reported after each tenth of the edits."""
    folder = work / "edited"
    shutil.rmtree(folder, ignore_errors=True)
    files = sorted(unpacked(corpus, folder, every=100).rglob("*.md"))
    texts = [file.read_text()[:4000] for file in files]
    rng, is_over, last_words = random.Random(0), threading.Event(), {}
    subprocess.run([*STACKROOM, "index", folder, *HASHING], check=True, capture_output=True)

    def keep_searching(servers):
        while not is_over.wait(0.2):
            random.choice(servers).search(random.choice(texts)[:80] or "empty")

    with ExitStack() as stack:
        servers = [
            stack.enter_context(Server([*STACKROOM, "serve", folder, *HASHING])) for _ in range(6)
        ]
        searcher = threading.Thread(target=keep_searching, args=[servers])
        searcher.start()
        for edit in range(1, edits + 1):
            file = rng.choice(files)
            last_words[file] = f"kq{edit}x"
            file.write_text(f"{last_words[file]}\n\n{rng.choice(texts)}")
            time.sleep(0.04)
            if edit % (edits // 10) == 0:
                report(edits=edit, resident_mb=[server.resident_mb() for server in servers])
        is_over.set()
        searcher.join()
        until(lambda: "index" not in servers[0].search("kq1x").partition("Note:")[2], pause=1)
        lost = sum(
            sources(servers[0].search(word))[:1] != [file.relative_to(folder).as_posix()]
            for file, word in last_words.items()
        )
        report(edits_lost=lost)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with corpus.jsonl[.xz]")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", choices=["large", "edits"])
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--edits", type=int, default=20_000)
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(work / "stress-home", ignore_errors=True)
    os.environ["STACKROOM_HOME"] = str(work / "stress-home")
    report_machine()
    if arguments.only != "edits":
        large_file(work, arguments.megabytes)
    if arguments.only != "large":
        many_edits(arguments.corpus, work, arguments.edits)
