"""The sealed process that parses binary formats."""

import os

import psutil
import pytest
from samples import docx
from support import WINDOWS, linux_only, pdf, write

from stackroom import Settings
from stackroom.readers.limits import Limits
from stackroom.readers.worker import worker

LIMITS = Limits(*(getattr(Settings(), name) for name in Limits._fields))


def test_kept_text_spares_a_read_the_parser_until_the_file_changes(
    folder, open_library, monkeypatch
):
    library = open_library(write(folder, {"a.pdf": pdf("First")}))
    with monkeypatch.context() as patch:
        patch.setattr(worker.Workers, "run", None)
        assert "First" in library.read("a.pdf")
    write(folder, {"a.pdf": pdf("Second")})
    assert "Second" in library.read("a.pdf")


@pytest.mark.parametrize(("fate", "cause"), [("kill", "crashed"), ("suspend", "too slow")])
def test_a_crash_or_hang_costs_one_file_until_it_changes(
    fate, cause, folder, open_library, monkeypatch
):
    take, taken = worker.Workers._take, []

    def sabotaged(self, limits):
        taken.append(process := take(self, limits))
        if len(taken) == 1:
            getattr(psutil.Process(process.pid), fate)()
        return process

    monkeypatch.setattr(worker.Workers, "_take", sabotaged)
    library = open_library(
        write(folder, {"a.pdf": pdf("One"), "b.pdf": pdf("Two")}), max_file_seconds=4
    )
    ((lost, reason),) = library.status().skipped.items()
    os.utime(folder / lost)
    assert cause in reason and library.reindex().files == 1 and len(taken) == 2
    content = (folder / lost).read_bytes()
    write(folder, {lost: pdf("Mended")})
    assert library.reindex().files == 2
    write(folder, {"copy.pdf": content})
    assert library.reindex().files == 3


def test_the_workers_memory_is_capped(folder, open_library):
    write(folder, {"huge.docx": docx("<w:p/>" * 5_000_000), "fine.docx": docx()})
    library = open_library(folder, max_parser_mb=300)
    assert "max_parser_mb" in library.status().skipped["huge.docx"] and library.status().files == 1


def test_a_worker_for_the_background_has_a_low_priority():
    workers = worker.Workers(is_low_priority=True)
    try:
        priority = psutil.Process(workers._take(LIMITS).pid).nice()
    finally:
        workers.close()
    assert priority == (psutil.BELOW_NORMAL_PRIORITY_CLASS if WINDOWS else min(os.nice(0) + 10, 19))


@linux_only
def test_the_worker_is_sealed(folder, open_library):
    process = open_library(folder)._pipeline.parser.workers._take(LIMITS)
    with process, open(f"/proc/{process.pid}/status") as facts:
        assert "NoNewPrivs:\t1\nSeccomp:\t2" in facts.read()
