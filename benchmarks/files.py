"""A book's speed, completeness and images, and the time and memory that very large files take."""

import argparse
import base64
import os
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import pypdf
from common import STACKROOM, report, report_machine, seconds
from PIL import Image

from stackroom import Library, RequestError, Settings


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


def images(pdf, work):
    """Every page of the book as an image, and a page and a picture of absurd size."""
    (folder := work / "images").mkdir()
    shutil.copy(pdf, folder / "book.pdf")
    Image.new("1", (30_000, 30_000)).save(folder / "vast.png")
    Image.new("1", (100, 100)).save(folder / "vast.pdf", resolution=0.001)
    with Library(Settings(folders=[folder], embedder="hashing", ocr=False)) as library:
        library.catch_up()
        took, sizes = [], []
        for page in range(1, len(pypdf.PdfReader(pdf).pages) + 1):
            started = time.perf_counter()
            sizes.append(
                len(base64.b64encode(library.read("book.pdf", page=page, image=True).data))
            )
            took.append(time.perf_counter() - started)
        report(
            image_median_s=statistics.median(took),
            image_slowest_s=max(took),
            largest_base64_kb=max(sizes) // 1000,
        )
        for name in ("vast.png", "vast.pdf"):
            started = time.perf_counter()
            try:
                reply = str(library.read(name, image=True))
            except RequestError as error:
                reply = str(error)
            report(file=name, seconds=time.perf_counter() - started, reply=reply)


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
    parser.add_argument("--book-only", action="store_true", help="leave out the large files")
    arguments = parser.parse_args()
    report_machine()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["STACKROOM_HOME"] = f"{scratch}/home"
        book(arguments.pdf, arguments.reference)
        images(arguments.pdf, Path(scratch))
        if not arguments.book_only:
            large_files(Path(scratch))
