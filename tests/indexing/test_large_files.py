"""Text files that are read in segments. Most tests shrink the segments, to keep the files small."""

import random
import re
import threading
import time

import pytest
from support import eventually, found, index_of, sources, write

from stackroom import Document, RequestError
from stackroom.browse import reading
from stackroom.browse.reading import stretch_of
from stackroom.chunking.structure import StructureChunker
from stackroom.indexing.reading.streaming import StreamedRead
from stackroom.readers import segments
from stackroom.reply.reads import text_of_read
from stackroom.request import Wanted
from stackroom.storage.catalog.queue import end_of_rest
from stackroom.storage.catalog.records import FileRecord
from stackroom.text.decoding import decode


@pytest.fixture
def small_segments(monkeypatch):
    monkeypatch.setattr(segments, "LARGEST_WHOLE_FILE", 4000)
    monkeypatch.setattr(segments, "_SEGMENT_BYTES", 2048)
    monkeypatch.setattr(reading, "_LARGEST_PARSED_WHOLE", 4000)


class Measuring(StructureChunker):
    """Remembers the size of every text that it is given."""

    def __init__(self):
        super().__init__()
        self.sizes = []

    def chunk(self, document):
        self.sizes.append(len(document.text))
        return super().chunk(document)


def log(first, last):
    return "".join(f"request w{n}q was served without delay\n" for n in range(first, last))


def append(file, text):
    with file.open("ab") as stream:
        stream.write(text.encode())


def passages(library, source):
    catalog = index_of(library).catalog
    ids = catalog.segment_ids([catalog.document(source).id])
    return [passage for id in ids for passage in catalog.passages_of(id).values()]


def assert_every_word_is_cited_where_it_stands(library, source, text):
    lines_cited = {}
    for passage in passages(library, source):
        place = passage.place
        for word in re.findall(r"w\d+q", f"{passage.trail} {passage.text}"):
            lines_cited.setdefault(word, set()).update(range(place.first_line, place.last_line + 1))
    words = {w: n for n, line in enumerate(text.split("\n"), 1) for w in re.findall(r"w\d+q", line)}
    assert lines_cited.keys() == words.keys()
    assert [word for word, line in words.items() if line not in lines_cited[word]] == []


def random_text(rng, first=0, count=1500):
    gaps = rng.choice([[" "], [" ", "\n"], [" é字 ", "\n", "\n\n", ". "], [" "] * 400 + ["\n"]])
    return "".join(f"w{n}q{rng.choice(gaps)}" for n in range(first, first + count))


@pytest.mark.parametrize("seed", range(16))
def test_any_text_is_cited_and_read_as_if_it_were_whole(folder, open_library, small_segments, seed):
    rng = random.Random(seed)
    text = random_text(rng)
    encoding = ["utf-8", "utf-8-sig", "utf-16", "utf-32"][seed % 4]
    data = text.replace("\n", rng.choice(["\n", "\r\n", "\r"])).encode(encoding)
    library = open_library(write(folder, {"a.txt": data}))
    assert len(index_of(library).catalog.segment_ids([1])) > 3
    assert_every_word_is_cited_where_it_stands(library, "a.txt", text)

    whole, lines = Document(decode(data)), text.removesuffix("\n").split("\n")
    for offset in {1, len(lines), *(rng.randint(1, len(lines)) for _ in range(8))}:
        for column in (1, rng.randint(1, len(lines[offset - 1]) or 1)):
            limit = rng.choice([None, 1, 40])
            expected = text_of_read(
                stretch_of("a.txt", whole, Wanted(offset, limit, None, column)),
                library.path("a.txt"),
                [],
            )
            assert library.read("a.txt", offset, limit, column=column) == expected
    with pytest.raises(RequestError, match=f"offset from 1 to {len(lines)}"):
        library.read("a.txt", len(lines) + 1)
    with pytest.raises(RequestError, match=f"has {len(lines[0]):,} characters"):
        library.read("a.txt", column=len(lines[0]) + 1)


@pytest.mark.parametrize("seed", range(6))
def test_after_any_edits_the_segments_match_the_file(folder, open_library, small_segments, seed):
    rng = random.Random(seed)
    words = random_text(rng, count=800).split(" ")
    library = open_library(write(folder, {"a.log": " ".join(words)}))
    for step in range(1, 9):
        new = random_text(rng, 10_000 * step, rng.choice([1, 20, 600])).split(" ")
        at = rng.choice([0, rng.randrange(len(words)), len(words), len(words)])
        words[at : at + rng.choice([0, 0, 1, 500])] = new
        write(folder, {"a.log": " ".join(words)})
        status = library.reindex()
        assert_every_word_is_cited_where_it_stands(library, "a.log", " ".join(words))
        assert status.embedded == status.chunks == len(passages(library, "a.log"))


def test_every_passage_of_a_table_has_its_header(folder, open_library, small_segments):
    text = "Stock list\n\nitem;count\n" + "".join(f"w{n}q;{n}\n" for n in range(2000))
    library = open_library(write(folder, {"a.csv": text}))
    assert all(
        passage.text.startswith("item;count\n") for passage in passages(library, "a.csv")[1:]
    )
    assert_every_word_is_cited_where_it_stands(library, "a.csv", text)


def test_headings_fences_tables_and_tags_outlast_a_segment(folder, open_library, small_segments):
    code = "# no heading\n\n" * 400
    rows = "| bolt | 3 |\n" * 400
    prose = "Some words about the voyage.\n\n" * 200
    text = f"---\ntitle: Log\n---\n## Day one\n\n{prose}okapi\n\n```\n{code}```\n\nquokka\n\n"
    text += f"| part | price |\n|-|-|\n{rows}| wombat | 9 |\n\n## Day two\n\nIbex #sighting\n"
    library = open_library(write(folder, {"a.md": text}))
    assert {passage.trail for passage in passages(library, "a.md")} == {
        "Log > Day one",
        "Log > Day two",
    }
    assert library.search("wombat")[0].text.startswith("| part | price |\n")
    hit = library.search("ibex", tag="sighting")[0]
    assert "Ibex" in library.read("a.md", hit.line, 3)


def test_no_step_holds_the_whole_file_and_an_append_costs_what_was_added(
    folder, open_library, embedder
):
    chunker = Measuring()
    write(folder, {"app.log": log(0, 40_000)})
    library = open_library(folder, parts={"chunker": chunker, "embedder": embedder})
    assert max(chunker.sizes) <= 256 * 1024 < sum(chunker.sizes) / 5
    for number in range(3):
        chunker.sizes.clear(), embedder.texts.clear()
        append(folder / "app.log", f"an okapi{number} went by\n")
        assert library.reindex().updated == 1
        assert sum(chunker.sizes) < 100 and len(embedder.texts) == 1
        assert library.search(f"okapi{number}")[0].place == f"lines 40001-{40_001 + number}"


def test_an_edit_that_keeps_the_length_is_found_along_with_an_append(
    folder, open_library, small_segments
):
    library = open_library(write(folder, {"a.log": log(0, 1000)}))
    library.watch()
    library.reindex()
    write(folder, {"a.log": log(0, 1001).replace("w500q", "okapi")})
    eventually(lambda: found(library, "okapi") and found(library, "w1000q"))
    assert not found(library, "w500q")


def test_watched_appends_share_one_comparison_that_they_cannot_put_off_for_ever(
    folder, open_library, small_segments, monkeypatch
):
    compared, compare = [], StreamedRead._compare
    monkeypatch.setattr(
        StreamedRead, "_compare", lambda *call: compared.append(1) or compare(*call)
    )
    monkeypatch.setattr("stackroom.indexing.reading.slow_lane._LEAST_SECONDS_PUT_OFF", 60)
    library = open_library(write(folder, {"a.log": log(0, 1000)}))
    library.watch()
    eventually(lambda: library.reindex() and index_of(library).catalog.file("a.log").stamp)
    compared.clear()
    append(folder / "a.log", "an okapi\n")
    eventually(lambda: found(library, "okapi"))
    assert compared == []

    library._pipeline.indexer._slow_reader._comparisons_due["a.log"] = 0  # its time has come
    write(folder, {"a.log": log(0, 1000).replace("w500q", "hippo") + "an okapi\na quokka\n"})
    eventually(lambda: found(library, "hippo") and found(library, "quokka"))


def test_a_large_file_that_its_parser_fails_on_stops_no_other(
    folder, open_library, small_segments, monkeypatch
):
    monkeypatch.setattr(segments, "parse_markdown", lambda text: 1 / 0)
    library = open_library(write(folder, {"a.md": log(0, 200), "b.log": log(0, 400)}))
    assert "division by zero" in library.status().skipped["a.md"]
    assert found(library, "w399q") == ["b.log"]


def test_a_file_that_was_left_half_read_counts_as_behind(folder, open_library, small_segments):
    library = open_library(write(folder, {"a.log": log(0, 1000)}))
    index = index_of(library)
    with index.database.writing() as connection:
        connection.execute("UPDATE files SET stamp = NULL, size = 2048")
    library._pipeline.indexer._parts.scanner.scan_everything(index)
    assert "changed since it was read: a.log" in str(library.search("w5q"))


def test_a_clock_that_was_set_back_does_not_prolong_a_rest():
    an_hour_ahead = FileRecord("a.log", None, 0, rest_until=time.time() + 3600)
    assert end_of_rest(an_hour_ahead) <= time.time() + 30


def test_old_text_stays_findable_while_the_file_grows(folder, open_library, small_segments):
    library = open_library(write(folder, {"a.log": log(0, 1000)}))
    append(folder / "a.log", "one more line\n")
    for word in ("w0q", "w999q"):
        assert sources(hits := library.search(word)) == ["a.log"] and not hits.notes
    assert (
        library.read("a.log", 1001)
        == f"a.log lines 1001-1001 of 1001 · {library.path('a.log')}\none more line"
    )
    write(folder, {"a.log": log(0, 1000).replace("w500q", "okapi")})
    assert "w500q" not in str(library.search("w500q"))


def test_a_note_does_not_wait_for_a_large_file(notes, open_library, small_segments, monkeypatch):
    has_begun, may_go_on = threading.Event(), threading.Event()
    chunk = StructureChunker.chunk

    def held_at_the_log(self, document):
        if "request" in document.text:
            has_begun.set()
            may_go_on.wait(60)
        return chunk(self, document)

    monkeypatch.setattr(StructureChunker, "chunk", held_at_the_log)
    library = open_library(notes)
    library.watch()
    write(notes, {"big.log": log(0, 1000)})
    assert has_begun.wait(60)
    write(notes, {"new.md": "okapi"})
    eventually(lambda: found(library, "okapi"))
    eventually(lambda: "still to come: big.log." in str(library.search("w5q")))
    may_go_on.set()
    eventually(lambda: found(library, "w999q") and not library.search("w999q").notes)


def test_a_busy_file_rests_and_replies_say_that_it_is_behind(folder, open_library, monkeypatch):
    monkeypatch.setattr("stackroom.storage.catalog.queue._SHORTEST_REST_SECONDS", 600)
    monkeypatch.setattr("stackroom.storage.catalog.queue._LONGEST_REST_SECONDS", 600)
    monkeypatch.setattr("stackroom.storage.catalog.queue._BUSY_WITHIN_SECONDS", 600)
    library = open_library(write(folder, {"a.log": "first\n"}))
    library.watch()
    library.reindex()
    append(folder / "a.log", "second\n")
    eventually(lambda: found(library, "second"))
    append(folder / "a.log", "third\n")
    eventually(lambda: "changed since it was read: a.log" in str(library.search("first")))
    assert not found(library, "third") and found(library, "second")
    assert not library.reindex().notes and found(library, "third")


def test_a_large_file_that_is_binary_or_blank_is_named(folder, open_library, small_segments):
    files = {"a.txt": bytes(range(256)) * 40, "b.txt": " \n" * 5000}
    files["c.log"] = log(0, 200).encode() + b"\1\2" * 3000 + b"\nokapi\n"
    library = open_library(write(folder, files))
    skipped = library.status().skipped
    assert skipped["a.txt"].startswith("binary") and skipped["b.txt"] == "empty"
    assert found(library, "okapi") == ["c.log"]
