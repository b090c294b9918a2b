"""A book's speed and completeness, and the time and memory that very large files take."""

import argparse
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import STACKROOM, report, report_machine, seconds

from stackroom import Library, Settings


def book(pdf, reference):
    with Library(Settings(folders=[pdf.parent], embedder="hashing")) as library:
        parse, data = library._pipeline.parser.parse, pdf.read_bytes()
        document = parse(pdf.name, data)
        took = statistics.median(seconds(parse, pdf.name, data) for _ in range(5))
    expected, found = (
        re.findall(r"\w+", text.lower()) for text in (reference.read_text("utf-8"), document.text)
    )
    missing = set(expected) - set(found)
    report(
        pages_per_s=len(document.pages) / took,
        words_found=statistics.fmean(word not in missing for word in expected),
        distinct_words_found=1 - len(missing) / len(set(expected)),
    )


def large_files(work):
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlucm", k=rng.randrange(2, 10))) for _ in range(50_000)]
    for shape, ending in (("one line", " "), ("short lines", "\n")):
        for megabytes in (5, 50):
            (folder := work / f"{shape} {megabytes}").mkdir()
            with (folder / "large.md").open("w") as file:
                for _ in range(megabytes * 20_000):
                    file.write(" ".join(rng.choices(words, k=8))[:49] + ending)
                file.write("okapi")
            started = time.perf_counter()
            with subprocess.Popen(
                [*STACKROOM, "search", "okapi", folder, "--embedder=hashing", "--wait=0"],
                stdout=subprocess.PIPE,
            ) as child:
                found, usage = b"okapi" in child.stdout.read(), os.wait4(child.pid, 0)[2]
            took = time.perf_counter() - started
            report(
                shape=shape,
                megabytes=megabytes,
                seconds=took,
                peak_mb=usage.ru_maxrss // 1024,
                last_word=found,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdf", type=Path)
    parser.add_argument("reference", type=Path, help="the text that the PDF should give")
    arguments = parser.parse_args()
    report_machine()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["STACKROOM_HOME"] = f"{scratch}/home"
        book(arguments.pdf, arguments.reference)
        large_files(Path(scratch))
