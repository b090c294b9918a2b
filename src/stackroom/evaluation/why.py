"""Explains where a file ranks for a question, or why it cannot rank at all."""

import os
from collections.abc import Iterable
from contextlib import suppress

from stackroom.engine import Engine
from stackroom.errors import PartError
from stackroom.index.catalog import File
from stackroom.index.records import file_of
from stackroom.index.store import Store
from stackroom.parts import FileFilter, part_errors
from stackroom.printable import one_line
from stackroom.query.ranking import by_file

_DEEP = 1000  # passages looked at on each side


def why(engine: Engine, query: str, given: str) -> list[str]:
    """For the person at the terminal, who picks the scope: unlike a tool, it tells a hidden file from a missing one."""
    store, known = engine.stores.get(), engine.look_up(given)
    source = known.source if known else engine.folders.as_source(given)
    is_below = any(
        source.startswith(root.prefix) for root in engine.folders.roots
    ) and ".." not in source.split("/")
    if (
        not is_below
        or "\0" in source
        or os.path.isabs(source)
        or not os.path.lexists(engine.folders.path(source))
    ):
        return [f"{one_line(given)} is not in these folders. Give it as a hit would print it."]
    if not engine.visibility.shows(source):
        return [f"{source} is out of scope: this --scope or --team does not see it."]
    names = source.split("/")
    for name in (source, *("/".join(names[:depth]) + "/" for depth in range(1, len(names) + 1))):
        if file := store.catalog.file(name):
            if not file.reason:
                return _ranking(engine, store, query, file)
            kind = (
                "unreadable" if file.modified else "ignored"
            )  # what is skipped by rule is never opened
            return [
                f"{source} is {kind}{'' if name == source else f', as is all of {name}'}: {file.reason}."
            ]
    return [f"{source} is not in the index; if it is a folder, name a file in it."]


def _rank(passages: Iterable[int], file: File) -> str:
    files = list(dict.fromkeys(map(file_of, passages)))
    return (
        str(files.index(file.id) + 1)
        if file.id in files
        else f"none (not among {len(files)} files)"
    )


def _ranking(engine: Engine, store: Store, query: str, file: File) -> list[str]:
    selection = engine.selector.select(store)
    found = engine.searcher.retrieve(store, query, 20, selection)
    own = engine.retriever.retrieve(store, query, FileFilter(frozenset([file.id])), 1).candidates
    question, order = found.question, [group[0] for group in by_file(found.candidates)]
    by_keywords = _rank(
        store.keywords.snapshot().passages.best(question.query, _DEEP, selection.where), file
    )
    by_vector = "none (not yet embedded)"
    if found.sense and file.id not in found.sense.side.backlog.missing_by_file():
        with suppress(PartError), part_errors("backend"):
            by_vector = _rank(
                (
                    id
                    for id, _ in found.sense.side.backend.query(
                        found.sense.vector, _DEEP, selection.where
                    )
                ),
                file,
            )
    if order and order[0].file.id == file.id:
        verdict = "comes first, pinned by a correction" if order[0].pinned else "comes first"
    else:
        verdict = (
            f"is outranked, first by {order[0].file.source}{' (pinned)' * order[0].pinned}"
            if order
            else "is not found"
        )
    matched = (
        question.matched(f"{own[0].record.trail}\n{own[0].record.text}") if own else frozenset()
    )
    words = [
        ", ".join(w.text for w in question.words if (w in matched) == has) or "none"
        for has in (True, False)
    ]
    cosine = f", cosine {own[0].cosine:.3f}" if own and own[0].cosine is not None else ""
    return [
        f"{file.source} {verdict}.",
        f"keyword rank   {by_keywords}",
        f"vector rank    {by_vector}",
        f"final rank     {_rank((candidate.id for candidate in order), file)}",
        f"best passage   {f'{own[0].record.place}{cosine}' if own else 'none'}",
        f"terms matched  {words[0]}",
        f"terms missing  {words[1]}",
        *(f"Note: {fault}." for fault in found.faults),
    ]
