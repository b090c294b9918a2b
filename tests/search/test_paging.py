"""Pages are slices of one ranking, whatever their size."""

import random

import pytest
from support import write

WORDS = "walrus seal tusk ice floe fish dive herd calf whisker".split()


def sentences(rng, count):
    return "".join(
        f"# Part {n}\n\n{' '.join(rng.choices(WORDS, k=rng.randint(4, 30)))} {rng.random()}\n\n"
        for n in range(count)
    )


def paged(library, size, **arguments):
    hits = []
    for offset in range(0, 201 - size, size):
        page = library.search("walrus ice", size, offset=offset, **arguments)
        hits += [(hit.source, hit.score, hit.place if "path" in arguments else "") for hit in page]
        if len(page) < size:
            break
    return hits


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("also", [[], ["seal tusk"]])
def test_pages_of_any_size_give_every_file_once_and_in_one_order(folder, open_library, seed, also):
    rng = random.Random(seed)
    files = {f"{n}.md": sentences(rng, rng.choice([1, 1, 1, 3, 40])) for n in range(70)}
    library = open_library(write(folder, files))
    deleted = rng.sample(sorted(files), 10 * seed)
    for name in deleted:
        (folder / name).unlink()
    hits = paged(library, 20, also=also)
    assert sorted(source for source, _, _ in hits) == sorted(files.keys() - deleted)
    scores = [score for _, score, _ in hits]
    assert scores == sorted(scores, reverse=True)
    for size in (3, 7):
        assert [hit[0] for hit in paged(library, size, also=also)] == [hit[0] for hit in hits]


def test_the_pages_of_one_file_go_on_for_as_long_as_it_has_passages(folder, open_library):
    library = open_library(write(folder, {"book.md": sentences(random.Random(0), 150)}))
    hits = paged(library, 20, path="book.md")
    assert len({place for _, _, place in hits}) == len(hits) == 150
    assert paged(library, 7, path="book.md") == hits
    assert "no more hits after the first 150" in str(
        library.search("walrus ice", path="book.md", offset=150)
    )


def test_a_file_that_has_been_edited_gives_no_place_twice(folder, open_library):
    library = open_library(write(folder, {"book.md": sentences(random.Random(0), 30)}))
    write(folder, {"book.md": sentences(random.Random(1), 30)})
    places = [place for _, _, place in paged(library, 20, path="book.md")]
    assert len(set(places)) == len(places) > 0
