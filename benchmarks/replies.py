"""Records the replies to many requests, so that `diff` shows all that a change does to them.

Run it before and after the change, with the same `--work`. Each argument is a collection or a
plain folder.
"""

import argparse
import json
import os
import random
import re
from pathlib import Path

from common import questions, unpacked

from stackroom import Library, Settings, StackroomError

SAMPLED = 40


def folder_and_questions(given, work):
    if not (given / "queries.jsonl.xz").exists():
        return given, []
    asked = [question["query"] for question in questions(given)]
    return unpacked(given, work / given.name / "files"), asked[: 3 * SAMPLED]


def requests(library, asked):
    """Each is a method's name and its arguments."""
    rng = random.Random(0)
    yield "read", {"source": "/"}
    yield "read", {"source": "no such file.md"}
    yield "search", {"query": "zebra crossing on jupiter"}
    for filters in ({"path": "**"}, {"path": "nowhere/*.md"}, {"tag": "work"}, {"date": "2023"}):
        yield "search", filters
    yield "search", {"path": "**", "limit": 50, "offset": 1}
    yield "search", {"property": "status=open", "links_to": "index"}
    for at, query in enumerate(asked):
        yield "search", {"query": query, "also": asked[at - 2 : at] if at % 5 == 4 else []}

    sources = sorted(hit.source for hit in library.search(path="**", limit=200))
    for source in rng.sample(sources, min(SAMPLED, len(sources))):
        yield "read", {"source": source, "limit": 200}
        yield "search", {"query": Path(source).stem}
        words = re.findall(r"\w{3,}", library.read(source).partition("\n")[2])
        if words:
            at = rng.randrange(len(words))
            yield "search", {"query": " ".join(words[at : at + 4])}
            yield "search", {"query": " ".join(words[at : at + 2]), "path": source}
            yield "search", {"query": words[at], "exact": True}


def record(library, asked):
    library.reindex()
    for method, arguments in requests(library, asked):
        print(f">>> {method} {json.dumps(arguments, ensure_ascii=False)}")
        try:
            print(getattr(library, method)(**arguments))
        except StackroomError as error:
            print(f"Error: {error}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps files and vectors")
    parser.add_argument("--embedder", default="hashing")
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    os.environ["STACKROOM_HOME"] = str(work / "home")
    for given in arguments.folders:
        print(f"=== {given.name}")
        folder, asked = folder_and_questions(given, work)
        with Library(Settings(folders=[folder], embedder=arguments.embedder, ocr=False)) as library:
            record(library, asked)
