"""What words and meaning are worth, and how corrections, doubt and known notes fare."""

import argparse
import json
import os
import random
import shutil
from pathlib import Path
from statistics import fmean

from common import backend_recall, ndcg10, questions, report, report_machine, unpacked

from stackroom import Library, Settings
from stackroom.search.score.signals import SIGNALS
from stackroom.settings import DEFAULT_EMBEDDER, ENGLISH_EMBEDDER
from stackroom.system import locations

SUM = SIGNALS["sum"]
OTHER_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
REWORDINGS = json.loads(Path(__file__).with_name("rewordings.json").read_bytes())


def indexed(collection, work, **settings):
    library = Library(
        Settings(folders=[unpacked(collection, work / collection.name / "files")], **settings)
    )
    library.reindex()
    return library


def ranked(library, question):
    return [hit.source for hit in library.search(question["query"], 20)]


def ndcg(library, asked):
    return fmean(ndcg10(ranked(library, question), question["relevant"]) for question in asked)


def in_top_3(library, question):
    return not question["relevant"].keys().isdisjoint(ranked(library, question)[:3])


def sides(collections, work):
    class NoEmbedder:
        @property
        def name(self):
            raise LookupError

    for collection in collections:
        asked, row = questions(collection), {}
        with indexed(collection, work) as library:
            row["default"] = ndcg(library, asked)
            with Library(library.settings, embedder=NoEmbedder()) as keywords:
                row["keywords"] = ndcg(keywords, asked)
            with Library(library.settings.model_copy(update={"fusion": "rrf"})) as by_rank:
                row["rrf"] = ndcg(by_rank, asked)
            library._pipeline.search.scorer.signals = [s for s in SUM if s.name == "meaning"]
            row["vectors"] = ndcg(library, asked)
        report(collection=collection.name, **row)


def corrections(collections, work):
    for collection, embedder in [
        *((c, DEFAULT_EMBEDDER) for c in collections),
        (collections[0], OTHER_EMBEDDER),
    ]:
        shutil.rmtree(locations.data() / "corrections", ignore_errors=True)
        asked = questions(collection)
        with indexed(collection, work, embedder=embedder) as library:
            half, rest, fixed = asked[::2], asked[1::2], []
            before, recall = ndcg(library, rest), fmean(in_top_3(library, q) for q in half)
            for question in [q for q in half if not in_top_3(library, q)]:
                library.correct(
                    question["query"],
                    source := max(question["relevant"], key=question["relevant"].get),
                )
                fixed += [
                    (text, source)
                    for text in REWORDINGS.get(collection.name, {}).get(str(question["id"]), ())
                ]
            report(
                collection=collection.name,
                embedder=embedder,
                recall_before=recall,
                recall_after=fmean(in_top_3(library, question) for question in half),
                other_half_change=ndcg(library, rest) - before,
                rewordings=len(fixed),
                pinned=sum(
                    hit.pinned and hit.source == source
                    for text, source in fixed
                    for hit in library.search(text)
                ),
            )
    shutil.rmtree(locations.data() / "corrections")


def share_doubted(library, asked):
    return fmean("Nothing matches" in str(library.search(each["query"])) for each in asked)


def doubt(collections, work):
    """Translations of one another, whose names start alike, do not count as unrelated."""
    for collection, embedder in [
        *((c, DEFAULT_EMBEDDER) for c in collections),
        (collections[0], OTHER_EMBEDDER),
    ]:
        others = [c for c in collections if c.name.split("-")[0] != collection.name.split("-")[0]]
        with indexed(collection, work, embedder=embedder) as library:
            own, *foreign = (
                share_doubted(library, questions(c)[: 300 if c is collection else 100])
                for c in (collection, *others)
            )
        report(
            collection=collection.name,
            embedder=embedder,
            own=own,
            unrelated=fmean(foreign),
            worst=min(foreign),
        )


def known_notes(collections, work):
    """Notes of the last collection with a title of their own. Each is given a made-up alias."""
    rng, folder = random.Random(0), work / "known-notes"
    with indexed(collections[-1], work) as library:
        files = library._pipeline.indexes.get().catalog.searchable()
    titles = [file.title.casefold() for file in files]
    known = rng.sample(
        [f for f in files if len(f.title) > 4 and titles.count(f.title.casefold()) == 1], 200
    )
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(library.settings.folders[0], folder)
    aliases = {file: " ".join(reversed(file.names()[-1].split())) + " notes" for file in known}
    for file, alias in aliases.items():
        (folder / file.source).write_bytes(
            f"---\naliases: [{alias}]\n---\n".encode() + (folder / file.source).read_bytes()
        )

    def with_typo(title):
        at, letter = (
            rng.choice([n for n, c in enumerate(title[:-1]) if c.isalpha()]),
            rng.choice("aeinorst"),
        )
        slips = (
            title[at + 1 :],
            letter + title[at:],
            letter + title[at + 1 :],
            title[at + 1] + title[at] + title[at + 2 :],
        )
        return title[:at] + rng.choice(slips)

    with Library(folder) as library:
        library.reindex()
        ways = {
            "title": lambda f: f.title,
            "alias": aliases.get,
            "typo": lambda f: with_typo(f.title),
        }
        report(
            **{
                way: fmean(library.search(ask(f))[0].source == f.source for f in known)
                for way, ask in ways.items()
            }
        )


def across_languages(collections, work):
    """The second collection's questions on the first's documents, of which it is a translation."""
    for embedder in (DEFAULT_EMBEDDER, ENGLISH_EMBEDDER):
        with indexed(collections[0], work, embedder=embedder) as library:
            across, within = (ndcg(library, questions(collections[at])) for at in (1, 0))
            doubted = share_doubted(library, questions(collections[1]))
        report(embedder=embedder, across=across, within=within, doubted_across=doubted)


def recall(collections, work):
    with indexed(collections[-1], work) as library:
        report(
            recall_at_10=backend_recall(
                library, [question["query"] for question in questions(collections[-1])]
            )
        )


if __name__ == "__main__":
    steps = {
        step.__name__: step
        for step in (sides, corrections, doubt, known_notes, across_languages, recall)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "collections",
        nargs="+",
        type=Path,
        help="first a small one and its translation; last, titled notes",
    )
    parser.add_argument(
        "--work", type=Path, required=True, help="keeps files and vectors, for later runs to reuse"
    )
    parser.add_argument("--only", nargs="+", choices=steps, default=list(steps))
    arguments = parser.parse_args()
    os.environ["STACKROOM_HOME"] = str(arguments.work.resolve() / "home")
    report_machine()
    for name in arguments.only:
        report(step=name)
        steps[name](arguments.collections, arguments.work.resolve())
