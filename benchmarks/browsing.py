"""Overviews, lists and exact searches on a large folder, the last beside ripgrep."""

import argparse
import os
import random
import re
import subprocess
import time
from pathlib import Path
from statistics import median

from common import (
    HASHING,
    STACKROOM,
    Server,
    median_ms,
    report,
    report_machine,
    seconds,
    sources,
    unpacked,
    until,
)

from stackroom import Library, Settings

LISTS = {
    "everything": {"path": "**"},
    "glob": {"path": "*{api,API}*.MD"},
    "negated": {"path": "!amazon*/**"},
    "date": {"date": "2020.."},
    "since": {"since": "2020"},
    "links_to": {"links_to": "document-history"},
}


def overviews_and_lists(server, folder):
    """Each is timed as it is asked again, and as the first request after an edit."""
    subfolder = max(folder.iterdir(), key=lambda each: len(list(each.rglob("*")))).name
    requests = {
        "overview": lambda _: server.call("vectordb_read", source="/"),
        "subfolder": lambda _: server.call("vectordb_read", source=subfolder),
    }
    for name, filters in LISTS.items():
        for limit in (20, 200):
            requests[f"{name} {limit}"] = lambda page, filters=filters, limit=limit: server.search(
                "", limit, offset=page, **filters
            )
    for name, request in requests.items():
        after_an_edit = []
        for _ in range(3):
            edit(server, folder)
            after_an_edit.append(seconds(request, 0))
        report(
            request=name,
            median_ms=median_ms(request, range(9)),
            after_an_edit_ms=round(1000 * median(after_an_edit)),
            characters=len(request(0)),
        )
    (folder / "probe.md").unlink()
    time.sleep(2)


def edit(server, folder):
    word = f"zq{random.getrandbits(40):x}"
    (folder / "probe.md").write_text(f"A saved edit about {word}.")
    time.sleep(1)
    until(lambda: f"{word}." in server.search(word))


def seeded_strings(folder, count):
    """Stretches of real lines. They start and end anywhere, so many hold signs or cut a word."""
    rng, files = random.Random(0), sorted(folder.rglob("*.md"))
    strings = []
    while len(strings) < count:
        line = rng.choice(rng.choice(files).read_text("utf-8").split("\n"))
        start = rng.randrange(len(line) + 1)
        text = line[start : start + rng.randrange(4, 30)].strip()
        if len(text) > 3 and text.isprintable():
            strings.append(text if rng.random() < 0.5 else text.lower())
    return strings


def ripgrep(folder, text):
    """Each matching line's file and number."""
    command = ["rg", "--fixed-strings", "--smart-case", "--line-number", "--null", "--", text, "."]
    output = subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout
    found = re.findall(rb"^\./([^\0]*)\0(\d+):", output, re.MULTILINE)
    return {(name.decode(), int(number)) for name, number in found}


def every_line(library, text):
    """Pages through the files, and through the lines of any that is cut."""
    hits = []
    for page in list(pages(library, text)):
        if any(note.startswith("That file has") for note in page.notes):
            hits += [hit for each in pages(library, text, path=page[0].source) for hit in each]
        else:
            hits += page
    return {
        (hit.source, int(number))
        for hit in hits
        for number in re.findall(r"^(\d+): ", hit.text, re.MULTILINE)
    }


def pages(library, text, **filters):
    offset = 0
    while offset is not None:
        page = library.search(text, 200, exact=True, offset=offset, **filters)
        yield page
        offset = page.next_offset


def exact_times(server, folder):
    strings = seeded_strings(folder, 100)
    ours = [seconds(server.search, text, exact=True) for text in strings]
    theirs = [seconds(ripgrep, folder, text) for text in strings]
    report(
        exact_median_ms=1000 * median(ours),
        exact_slowest_ms=1000 * max(ours),
        ripgrep_median_ms=1000 * median(theirs),
    )


def exact_lines(server, folder):
    strings = seeded_strings(folder, 100)
    same_lines = same_totals = lines = 0
    with Library(Settings(folders=[folder], embedder="hashing", dimensions=384)) as library:
        library.watch()
        for text in strings:
            expected, found = ripgrep(folder, text), every_line(library, text)
            reply = server.search(text, exact=True)
            total = re.search(r"^Note: ([\d,]+) match", reply, re.MULTILINE)[1]
            same_totals += int(total.replace(",", "")) == len(expected)
            same_lines += found == expected
            lines += len(expected)
            if found != expected:
                report(text=text, first=sources(reply)[:1], differ=sorted(found ^ expected)[:3])
    report(strings=len(strings), lines=lines, same_lines=same_lines, same_totals=same_totals)


def megabytes(folder):
    return sum(file.stat().st_blocks for file in folder.rglob("*")) * 512 // 10**6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with corpus.jsonl[.xz]")
    parser.add_argument("--work", type=Path, required=True, help="may be that of scale.py")
    steps = {step.__name__: step for step in (overviews_and_lists, exact_times, exact_lines)}
    parser.add_argument("--only", nargs="+", choices=steps, default=list(steps))
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    files = unpacked(arguments.corpus, work / "every-1")
    os.environ["STACKROOM_HOME"] = str(home := work / "home-1")
    report_machine()
    subprocess.run([*STACKROOM, "index", files, *HASHING], check=True, capture_output=True)
    report(**{f"{each.name}_mb": megabytes(each) for each in home.iterdir()})
    with Server([*STACKROOM, "serve", files, *HASHING]) as served:
        time.sleep(8)  # it compares the index with the disk first
        for step in arguments.only:
            steps[step](served, files)
