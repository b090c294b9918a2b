"""What each collection loses when each signal of the ranking in turn is switched off."""

import argparse
import os
from functools import cache
from pathlib import Path
from statistics import fmean

from answers import as_one_sentence, holds_an_answer
from common import ndcg10, questions, report, report_machine, unpacked
from pages import outcomes

from stackroom import Library, Settings
from stackroom.search.score.signals import SIGNALS
from stackroom.settings import DEFAULT_EMBEDDER


def quality(library, collection):
    """For PDFs the mean of the measures of pages.py; else answers shown, or else nDCG@10."""
    asked = questions(collection)
    if (collection / "files").is_dir():
        results = outcomes(lambda **arguments: str(library.search(**arguments)), asked)
        return fmean(map(fmean, results.values()))
    if "question" in asked[0]:
        return fmean(
            holds_an_answer(str(library.search(as_one_sentence(each))), each["answers"])
            for each in asked
            if each.get("answers")
        )
    rankings = ([hit.source for hit in library.search(each["query"], 10)] for each in asked)
    return fmean(map(ndcg10, rankings, (each["relevant"] for each in asked)))


def noting_use(signal, used):
    def measure(seen):
        value = signal.measure(seen)
        if value:
            used.add(signal.name)
        return value

    return signal._replace(measure=measure)


def losses(library, collection):
    """A signal that no question of the collection brings into play is left out."""
    search, used = library._pipeline.search, set()
    search.parser.embed = cache(search.parser.embed)
    search.scorer.signals = [noting_use(signal, used) for signal in SIGNALS["sum"]]
    row = {"all": quality(library, collection)}
    for off in (signal for signal in SIGNALS["sum"] if signal.name in used):
        search.scorer.signals = [signal for signal in SIGNALS["sum"] if signal is not off]
        row[off.name] = row["all"] - quality(library, collection)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="+", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps files and vectors")
    parser.add_argument("--embedder", default=DEFAULT_EMBEDDER)
    arguments = parser.parse_args()
    os.environ["STACKROOM_HOME"] = str(arguments.work.resolve() / "home")
    report_machine()
    for collection in arguments.collections:
        folder = collection / "files"
        if not folder.is_dir():
            folder = unpacked(collection, arguments.work / collection.name / "files")
        with Library(Settings(folders=[folder], embedder=arguments.embedder)) as library:
            library.reindex()
            report(collection=collection.name, **losses(library, collection))
