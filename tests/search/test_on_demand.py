"""Searching while vectors are still missing."""

import os
import threading

import pytest
from support import CountingEmbedder, sources, vectors_of, write

BOATS = {f"{n}.md": f"The boat number{n} needs paint." for n in range(60)}


@pytest.fixture
def without_vectors(folder, open_library, embedder):
    """Opens a library whose files are searchable by keyword, and whose vectors are yet to come."""

    def open_one(files, embedder=embedder, **settings):
        write(folder, files)
        for age, name in enumerate(files):
            os.utime(folder / name, (1e9 - age, 1e9 - age))
        library = open_library(folder, index=False, parts={"embedder": embedder}, **settings)
        library.catch_up(wait=0)
        return library

    return open_one


def embedded_notes(embedder):
    return [text for text in embedder.texts if "needs" in text]


def test_a_search_embeds_its_best_candidates_and_keeps_them(without_vectors, embedder):
    library = without_vectors(BOATS, search_embed_seconds=60)
    assert not embedded_notes(embedder)
    library.search("boat paint")
    assert 5 <= len(embedded_notes(embedder)) <= 30
    library.search("boat paint")
    library.reindex()
    assert len(embedded_notes(embedder)) == len(BOATS)  # so none was embedded twice


@pytest.mark.parametrize(("query", "seconds"), [("number7", 60), ("boat paint", 0)])
def test_it_embeds_nothing_if_keywords_are_sure_or_it_is_told_not_to(
    without_vectors, embedder, query, seconds
):
    assert without_vectors(BOATS, search_embed_seconds=seconds).search(query)
    assert not embedded_notes(embedder)


def test_a_stalled_embedder_does_not_hold_the_reply(without_vectors):
    released = threading.Event()

    class Stalled(CountingEmbedder):
        def embed_passages(self, texts):
            if "needs" in texts[0]:
                released.wait()
            return super().embed_passages(texts)

    library = without_vectors(BOATS, Stalled(), search_embed_seconds=0.5)
    try:
        assert len(sources(library.search("boat paint"))) == 5
    finally:
        released.set()


def test_the_folder_of_a_hit_goes_ahead_in_the_backlog(without_vectors, embedder):
    old = {"shed/mower.md": "The mower needs oil.", "shed/rake.md": "The rake needs a handle."}
    library = without_vectors(BOATS | old | {"shed/loft/kite.md": "The kite needs a tail."})
    vectors_of(library)
    assert sources(library.search("mower"))[0] == "shed/mower.md"
    library.reindex()
    order = embedded_notes(embedder)
    assert any("rake" in text for text in order[:2])
    assert "kite" in order[-1]


def test_the_best_hit_goes_ahead_of_the_files_beside_it(without_vectors, embedder):
    chapters = "".join(f"# Day {n}\n\nThe pump ran for {n} hours.\n\n" for n in range(9))
    logs = {f"{name}.md": chapters.replace("pump", f"{name} pump") for name in ("ada", "bo", "cy")}
    library = without_vectors(logs, search_embed_seconds=0)
    vectors_of(library).embed_first(["bo.md", "ada.md"])
    library.reindex()
    order = [text for text in embedder.texts if "pump" in text]
    assert all("bo pump" in text for text in order[:3])
