"""What keeping things private costs, and which ordinary files are taken for key files."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

from common import (
    HASHING,
    STACKROOM,
    Server,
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

TIMED_INDEXING = """
import sys, time
from stackroom import Library, Settings
library = Library(Settings(folders=sys.argv[1:], embedder="hashing", dimensions=384))
started = time.perf_counter()
library.catch_up(wait=0)
print(time.perf_counter() - started)
library.close()
"""


def key_files_in(folder, work):
    os.environ["STACKROOM_HOME"] = str(work / "key-files")
    with Library(Settings(folders=[folder], embedder="hashing", ocr=False)) as library:
        status = library.catch_up(wait=0)
        withheld = library.search("[Secret withheld]", exact=True).total
    key_files = [source for source, reason in status.skipped.items() if reason == "key file"]
    report(folder=folder.name, files=status.files, with_secrets=withheld, key_files=key_files)
    shutil.rmtree(work / "key-files")


def indexing(folder, work, earlier_source, rounds):
    """Until every file is searchable by keyword, by turns with an earlier release."""
    paths = {"this": "", "earlier": str(earlier_source)}
    times = {name: [] for name in paths}
    for number in range(rounds):
        for name in sorted(paths, reverse=number % 2):
            env = {"STACKROOM_HOME": str(work / "timed"), "PYTHONPATH": paths[name]}
            command = [sys.executable, "-c", TIMED_INDEXING, folder]
            times[name].append(
                round(float(subprocess.check_output(command, env=os.environ | env)), 1)
            )
            shutil.rmtree(work / "timed")
    report(**times, ratio=statistics.median(times["this"]) / statistics.median(times["earlier"]))


def searching(folder, work, queries):
    """With nothing hidden, after a new rule has hidden one folder, and with half of them hidden."""
    env, settings = {"STACKROOM_HOME": str(work / "searched")}, work / "settings.toml"
    settings.write_text("")
    subprocess.run([*STACKROOM, "index", folder, *HASHING], env=os.environ | env, check=True)
    subfolders = sorted(each.name for each in folder.iterdir() if each.is_dir())
    command = [*STACKROOM, "serve", folder, *HASHING, "--config", settings, "--index", "manual"]
    with Server(command, env) as server:
        report(first_search_s=seconds(server.search, queries[0]))
        report(hidden="nothing", search_ms=median_ms(server.search, queries))
        for name, hidden in {"one folder": subfolders[:1], "half": subfolders[::2]}.items():
            time.sleep(1)
            settings.write_text(f"exclude = {json.dumps(hidden)}")
            delay = until(lambda last=hidden[-1]: not sources(server.search("", path=last)))
            report(hidden=name, in_force_s=delay, search_ms=median_ms(server.search, queries))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with corpus.jsonl[.xz]")
    parser.add_argument("questions", type=Path, help="a folder with queries.jsonl[.xz]")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--earlier", type=Path, required=True, help="an earlier release's src")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", default=["key-files", "indexing", "searching"])
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    folder = unpacked(arguments.corpus, work / "every-1")
    report_machine()
    if "key-files" in arguments.only:
        for each in (folder, Path(sysconfig.get_path("purelib"))):
            key_files_in(each, work)
    if "indexing" in arguments.only:
        indexing(folder, work, arguments.earlier.resolve(), arguments.rounds)
    if "searching" in arguments.only:
        searching(folder, work, [each["query"] for each in questions(arguments.questions)])
