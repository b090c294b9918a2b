"""The models that run in this process, and their download and preparation."""

import json
import shutil

import numpy as np
import pytest
from fixtures.make_reference_vectors import EMBEDDERS, PASSAGES, QUERY
from hypothesis import given, settings
from hypothesis import strategies as st
from support import PROJECT, run, sources

from stackroom import PartError
from stackroom.models import model_cache
from stackroom.models.model_tokenizer import load_general, load_tokenizer
from stackroom.models.onnx_models import OnnxEmbedder
from stackroom.models.preparing import download
from stackroom.models.preparing.prepare import prepare

REFERENCE = dict(np.load(PROJECT / "tests/fixtures/reference_vectors.npz"))
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def own_model_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("stackroom.system.locations.models", lambda: tmp_path / "models")


@pytest.fixture(scope="module")
def downloaded(tmp_path_factory):
    """Gives a model's files as the hub has them. Preparing a model deletes its own download."""
    models = tmp_path_factory.mktemp("downloads")

    def fetch(model):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("stackroom.system.locations.models", lambda: models)
            return download.download(model, offline=False)

    yield fetch
    shutil.rmtree(models)


@pytest.fixture
def model_folder(tmp_path, downloaded):
    return shutil.copytree(downloaded(MINILM), tmp_path / "model")


@pytest.mark.parametrize("model", EMBEDDERS)
def test_the_graph_agrees_with_sentence_transformers(model):
    def centred_unit_rows(vectors):
        """All of a model's vectors share a large mean, which would hide an error."""
        centred = vectors - vectors.mean(axis=0)
        return centred / np.linalg.norm(centred, axis=1, keepdims=True)

    prepare(model)
    embedder = OnnxEmbedder(model_cache.find(model), 2)
    ours = np.vstack([embedder.embed_query(QUERY), embedder.embed_passages(PASSAGES)])
    expected = REFERENCE[model.split("/")[1]].astype(np.float32)
    cosines = (centred_unit_rows(ours) * centred_unit_rows(expected)).sum(axis=1)
    assert cosines.min() > 0.96
    assert cosines.mean() > 0.985


def test_text_past_the_token_limit_still_counts(default_model):
    embedder = OnnxEmbedder(model_cache.find(default_model), 2)
    filler = "The committee met again on a grey day. " * 60
    plain, ending = embedder.embed_passages([filler, filler + "Volcanoes erupt molten lava. " * 30])
    query = embedder.embed_query("volcanic eruptions")
    assert ending @ query > plain @ query + 0.03


def test_the_default_model_finds_meaning_without_shared_words(notes, open_library, default_model):
    library = open_library(notes, embedder=default_model)
    assert sources(library.search("penalty overdue payment"))[0] == "billing/late.md"
    assert sources(library.search("baking loaves"))[0] == "home/bread.md"


def test_a_folder_loads_like_the_hub_and_its_prompt_is_honoured(model_folder, own_model_cache):
    prompts = {"prompts": {"query": "ask: "}}
    (model_folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    prepare(str(model_folder))
    embedder = OnnxEmbedder(model_cache.find(str(model_folder)), 1)
    (prompted_by_hand,) = embedder.embed_passages(["ask: tides"])
    assert np.allclose(embedder.embed_query("tides"), prompted_by_hand, atol=1e-4)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config.json", {"model_type": "mpnet"}, "its type is 'mpnet'"),
        ("config.json", {"hidden_act": "relu"}, "hidden_act is 'relu'"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "pooling"),
    ],
)
def test_a_model_that_the_graph_does_not_cover_is_refused(
    model_folder, own_model_cache, file, change, message
):
    options = json.loads((model_folder / file).read_text())
    (model_folder / file).write_text(json.dumps(options | change))
    with pytest.raises(PartError, match=message):
        prepare(str(model_folder))


def test_a_download_that_was_cut_short_is_never_used(default_model, downloaded, own_model_cache):
    whole = downloaded(default_model)
    weights = shutil.copytree(whole, download.download_folder(default_model)) / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(PartError, match=r"pinned checksum.*stackroom models fetch"):
        prepare(default_model, offline=True)
    assert not weights.exists()


def test_one_copy_of_a_model_is_kept(downloaded, own_model_cache):
    fetched = shutil.copytree(downloaded(MINILM), download.download_folder(MINILM))
    prepare(MINILM, offline=True)
    assert not fetched.exists()
    assert OnnxEmbedder(model_cache.find(MINILM), 1).embed_query("tides").shape == (384,)


def test_the_lean_tokenizer_gives_the_ids_of_the_models_own(default_model, downloaded):
    folder = model_cache.prepared_folder(default_model)
    assert not (folder / "tokenizer.json").exists()
    lean = load_tokenizer(folder)
    general = load_general(downloaded(default_model) / "tokenizer.json")

    assert lean("\x0c\x00", False) == general("\x0c\x00", False) == []  # not in the vocabulary
    printable = st.text(st.characters(exclude_categories=["C"]))

    @settings(max_examples=500)
    @given(st.lists(printable | st.sampled_from([*PASSAGES, " ", "\n\n", "'s", "1234"])))
    def agree(pieces):
        assert lean("".join(pieces), True) == general("".join(pieces), True)

    agree()


def test_a_question_finds_a_note_in_another_language(notes, open_library, default_model):
    library = open_library(notes, embedder=default_model)
    assert sources(library.search("Wie oft muss ich Tomaten gießen?"))[0] == "home/garden.txt"
    assert sources(library.search("逾期付款的罚金"))[0] == "billing/late.md"


def test_models_lists_what_is_ready(default_model):
    assert f"{default_model}: ready" in run("models").stdout
