"""What a server does on battery and when it is idle, and what it spares the model and the disk."""

import random

import pytest
from support import (
    CountingEmbedder,
    eventually,
    linux_only,
    model_processes,
    sources,
    status,
    write,
)

from stackroom.indexing import indexer
from stackroom.system import power
from stackroom.text.condensing import condensed, telling_words


@pytest.fixture
def supply(tmp_path, monkeypatch):
    """Stands in for the kernel's folder, with a wireless mouse and the machine's own battery."""
    monkeypatch.setattr(power, "_SUPPLIES", tmp_path / "power")
    monkeypatch.setattr(indexer, "_CHECK_SECONDS", 0.1)
    mouse = {"mouse/type": "Battery\n", "mouse/status": "Discharging\n", "mouse/scope": "Device\n"}
    return lambda state: write(
        tmp_path / "power", mouse | {"BAT0/type": "Battery\n", "BAT0/status": f"{state}\n"}
    )


@linux_only
def test_on_battery_vectors_wait_unless_they_are_asked_for(folder, open_library, supply):
    supply("Discharging")
    library = open_library(write(folder, {"a.md": "An okapi."}), index=False)
    library.watch()
    eventually(lambda: "on battery" in str(library.status()) and library.status().files)
    assert sources(library.search("okapi")) == ["a.md"] and library.status().embedded == 0
    assert library.reindex().embedded == 1

    write(folder, {"b.md": "A heron."})
    eventually(lambda: library.status().files == 2)
    assert library.status().embedded == 1
    supply("Charging")
    eventually(lambda: library.status().embedded == 2)
    assert not library.status().notes


@linux_only
def test_a_setting_lets_the_work_go_on(folder, open_library, supply):
    supply("Discharging")
    library = open_library(write(folder, {"a.md": "An okapi."}), index=False, work_on_battery=True)
    library.watch()
    assert eventually(lambda: library.status().embedded)


@linux_only
def test_an_idle_server_unloads_its_model_and_still_follows_edits(
    folder, open_library, default_model, monkeypatch
):
    monkeypatch.setattr(indexer, "_IDLE_SECONDS", 1.5)

    def is_loaded():
        return bool(model_processes())

    library = open_library(
        write(folder, {"a.md": "The okapi eats leaves."}), embedder=default_model
    )
    assert is_loaded()
    library.start()
    eventually(lambda: not is_loaded())
    write(folder, {"b.md": "The physician came."})
    eventually(lambda: library.status().embedded == 2)
    assert library.search("doctor")[0].source == "b.md"
    eventually(lambda: not is_loaded())


def test_the_figures_of_a_table_are_found_but_not_embedded(folder, open_library):
    rng = random.Random(1)
    rows = "".join(f"2024-03-{day:02},Grocer,{rng.random() * 99:.2f}\n" for day in range(1, 29))
    embedder = CountingEmbedder()
    files = {"a.csv": f"Date,Payee,Amount\n{rows}2024-04-01,Inn,77123.45\n"}
    library = open_library(write(folder, files), parts={"embedder": embedder})
    assert "a\nDate,Payee,Amount\nGrocer\nInn" in embedder.texts
    assert sources(library.search("77123.45")) == ["a.csv"]


def test_prose_keeps_its_figures():
    text = "The rent rose to 950 euros on the first of May, as the lease of 2024 allows.\n" * 12
    assert condensed(text) == text.partition("\n")[0]
    assert condensed("Pay 950 by 1.3.2026 | ref 77") == "Pay 950 by 1.3.2026 | ref 77"


def test_status_gives_the_disk_that_each_part_takes(folder, open_library):
    words = " ".join(f"The heron number {n} stands in the shallow water." for n in range(9000))
    open_library(write(folder, {"a.md": words})).close()
    disk = status(folder, "--embedder", "hashing")["disk"]
    assert list(disk) == ["passages", "keywords", "vector_search", "vectors", "parsed_text"]
    assert all(disk.values())


def test_of_a_long_document_only_the_telling_words_are_embedded(folder, open_library):
    clause = "The rent of the IT room is\n950 euros (as of 2024), and it is due in May.\n"
    filler = "".join(f"# Part {number}\n\nNothing happens.\n\n" for number in range(70))
    embedder = CountingEmbedder()
    files = {"long.md": f"{filler}# Rent\n\n{clause}", "short.md": f"# Fee\n\n{clause}"}
    library = open_library(write(folder, files), parts={"embedder": embedder})
    assert "Part 0 > Rent\nrent IT room euros 2024 due May" in embedder.texts
    assert f"Fee\n{clause.strip()}" in embedder.texts
    assert sorted(sources(library.search("950"))) == ["long.md", "short.md"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Die Miete ist am Monatsende für die Wohnung fällig.", "Miete Monatsende Wohnung fällig"),
        ("It is the man who would die for us in a war.", "man die us war"),
        ("房租每月一日支付。", "房租每月一日支付。"),
        ("12 | 14", "12 | 14"),
    ],
)
def test_stop_words_are_those_of_the_passages_own_language(text, expected):
    assert telling_words(text) == expected
