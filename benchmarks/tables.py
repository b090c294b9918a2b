"""How well the cells of tables in PDFs are found, against tables that people have labelled."""

import argparse
import json
import os
import statistics
import tempfile
import unicodedata
from collections import Counter
from itertools import pairwise, zip_longest
from pathlib import Path

from common import report, report_machine

from stackroom import Library, Settings


def letters_and_digits(text):
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text))).lower()


def labelled_rows(cells):
    """`cells` are triples of a row, a column and a text."""
    rows = [[""] * (max(cell[1] for cell in cells) + 1) for _ in range(max(cells)[0] + 1)]
    for row, column, text in cells:
        rows[row][column] = text
    return rows


def neighbours(tables):
    """Each filled cell with the next filled one on its right, and with the next below it."""
    pairs = Counter()
    for rows in tables:
        for direction, lines in (("right", rows), ("below", zip_longest(*rows, fillvalue=""))):
            for line in lines:
                filled = filter(None, map(letters_and_digits, line))
                pairs.update((direction, *pair) for pair in pairwise(filled))
    return pairs


def found_rows(document):
    for table in document.blocks:
        yield list(document.rows(table._replace(first_line=table.first_line - table.caption_rows)))


def measure(collection):
    precisions, recalls = [], []
    with Library(Settings(folders=[collection / "files"], embedder="hashing")) as library:
        for line in (collection / "tables.jsonl").read_text("utf-8").splitlines():
            file = json.loads(line)
            data = (collection / "files" / file["file"]).read_bytes()
            found = neighbours(found_rows(library._pipeline.parser.parse(file["file"], data)))
            labelled = neighbours(map(labelled_rows, file["tables"]))
            right = (found & labelled).total()
            precisions.append(right / (found.total() or 1))
            recalls.append(right / (labelled.total() or 1))
    precision, recall = statistics.fmean(precisions), statistics.fmean(recalls)
    report(precision=precision, recall=recall, f1=statistics.harmonic_mean([precision, recall]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path, help="a folder with files/ and tables.jsonl")
    report_machine()
    with tempfile.TemporaryDirectory() as home:
        os.environ["STACKROOM_HOME"] = home
        measure(parser.parse_args().collection)
