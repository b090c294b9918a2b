"""A model runs in a process of its own, which may end at any time."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import psutil
import pytest
from support import eventually, linux_only, model_processes

from stackroom import PartError, StackroomError
from stackroom.models import model_cache
from stackroom.models.model_process import ModelProcess
from stackroom.models.onnx_models import OnnxEmbedder
from stackroom.system.threads import Threads

LONG = ["The committee met again on a grey day. " * 40] * 20


@pytest.fixture
def make(default_model):
    return partial(OnnxEmbedder, model_cache.find(default_model), 2)


@pytest.fixture
def process(make):
    made = ModelProcess(make)
    yield made
    made.close()


def test_calls_from_many_threads_each_get_their_own_answer(make, process):
    texts = [f"question number {number}" for number in range(12)]
    with ThreadPoolExecutor(6) as pool:
        vectors = list(pool.map(process.embed_query, texts))
    here = make()
    assert process.name == here.name
    assert np.array_equal(vectors, list(map(here.embed_query, texts)))


def test_a_call_outlives_a_killed_process(process):
    expected = process.embed_passages(LONG[:1])[0]
    call = Threads().start("caller", partial(process.embed_passages, LONG))
    eventually(lambda: process._child._waiting)
    for child in model_processes():
        child.kill()
    assert np.array_equal(call.result()[-1], expected)


def test_closing_leaves_no_process_and_no_thread(make):
    before = set(threading.enumerate())
    process = ModelProcess(make)
    process.embed_query("a")
    assert model_processes()
    process.close()
    eventually(lambda: not model_processes())
    assert set(threading.enumerate()) <= before
    with pytest.raises(StackroomError, match="closed"):
        process.embed_query("a")


def test_a_damaged_model_is_named_with_the_next_step(default_model, tmp_path):
    model = model_cache.find(default_model)
    (tmp_path / "ranked-tokens.json").write_bytes(
        (model.folder / "ranked-tokens.json").read_bytes()
    )
    (tmp_path / "graph.onnx").write_bytes(b"cut short")
    process = ModelProcess(partial(OnnxEmbedder, model._replace(folder=tmp_path), 1))
    with pytest.raises(PartError, match="is damaged; run `stackroom models fetch"):
        process.embed_query("a")
    process.close()


@linux_only
def test_background_work_lowers_only_its_own_threads(process):
    """It also starts the process, which must not keep its priority."""
    call = Threads().start("caller", partial(process.embed_passages, LONG), low_priority=True)
    (child,) = eventually(model_processes)

    def has_a_low_thread():
        try:
            return any(psutil.Process(each.id).nice() == 19 for each in child.threads())
        except psutil.NoSuchProcess:
            return False

    eventually(has_a_low_thread)
    assert child.nice() == os.nice(0)
    call.result()
