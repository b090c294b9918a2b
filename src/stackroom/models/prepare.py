"""Turns a model from the hub or a folder into a self-contained folder that is ready to run."""

import json
import shutil
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError

from stackroom import locations
from stackroom.errors import PartError
from stackroom.models import graph, model_cache
from stackroom.models.download import download, download_whole, sha256
from stackroom.settings import TORCH

_MAX_TOKENS = 512  # attention costs the square of this; longer texts are windowed
_PAUSE = 30.0
_failures: dict[str, tuple[float, str]] = {}
_POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_max_tokens": "max",
}


def prepare(model: str, offline: bool = False, again: bool = False) -> None:
    """Does nothing if the model is ready, unless asked to do it `again`. Safe from several processes."""
    target = model_cache.prepared_folder(model)
    try:
        with FileLock(locations.private_folder(target.parent) / f".{target.name}.lock"):
            if again or not model_cache.is_prepared(model):
                partial = target.with_name(f".{target.name}.partial")
                if model.startswith(TORCH):
                    download_whole(model.removeprefix(TORCH), offline, partial)
                    (partial / "spec.json").write_text(
                        json.dumps({"model": model}), encoding="utf-8"
                    )
                else:
                    _convert(
                        model,
                        Path(model) if model_cache.is_folder(model) else download(model, offline),
                        partial,
                    )
                shutil.rmtree(target, ignore_errors=True)
                partial.rename(target)
    except (PartError, OSError, ValueError, KeyError, SafetensorError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise PartError(
            f"the model {model} cannot be used: {cause}. Run `stackroom models fetch {model}`, or choose another"
        ) from error


def prepare_patiently(model: str, offline: bool) -> None:
    """For background work, which tries again and again: a hub that has just failed is left alone for a while."""
    if (
        (failure := _failures.get(model))
        and time.monotonic() < failure[0] + _PAUSE
        and not model_cache.is_prepared(model)
    ):
        raise PartError(failure[1])
    try:
        prepare(model, offline)
    except PartError as error:
        _failures[model] = time.monotonic(), str(error)
        raise


def _convert(model: str, source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    if (kind := config.get("model_type")) not in ("bert", "modernbert"):
        raise PartError(f"its type is {kind!r}, and only 'bert' and 'modernbert' run in process")
    spec, weights = _spec(model, source, config), graph.load_weights(source / "model.safetensors")
    first_only = spec.pooling in ("cls", "score")
    extras: dict[str, Any] = {}
    if kind == "bert":
        built, table = (
            graph.bert(config, weights, first_only),
            weights["embeddings.word_embeddings.weight"],
        )
        extras["positions"] = weights["embeddings.position_embeddings.weight"][: spec.max_tokens]
        extras["segments"] = weights["embeddings.token_type_embeddings.weight"]
    else:
        built = graph.modernbert(config, weights, first_only, spec.max_tokens)
        table = weights["embeddings.tok_embeddings.weight"]
    if spec.pooling == "score":
        extras |= {
            f"{name}.{kind}": weights[f"{name}.{kind}"]
            for name in ("pooler.dense", "classifier")
            for kind in ("weight", "bias")
        }
    target.mkdir(exist_ok=True)
    (target / "graph.onnx").write_bytes(built.SerializeToString())
    np.save(target / "tokens.npy", table.astype(np.float16))
    np.savez(target / "extras.npz", **extras)
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    (target / "spec.json").write_text(json.dumps(asdict(spec)), encoding="utf-8")


def _spec(model: str, source: Path, config: dict[str, Any]) -> model_cache.Spec:
    def optional(name: str) -> Any:
        return json.loads((source / name).read_bytes()) if (source / name).exists() else {}

    for module in optional("modules.json"):
        if (name := module["type"].rpartition(".")[2]) not in (
            "Transformer",
            "Pooling",
            "Normalize",
        ):
            raise PartError(f"its {name} module is not covered")
    limits, prompts = (
        optional("sentence_bert_config.json"),
        optional("config_sentence_transformers.json").get("prompts"),
    )
    prefixes = model_cache.usual_prefixes(model)
    if prompts and any(prompts.values()):
        prefixes = (
            prompts.get("query") or "",
            prompts.get("document") or prompts.get("passage") or "",
        )
    return model_cache.Spec(
        model=model,
        digest=locations.key(
            *(sha256(source / name) for name in ("model.safetensors", "tokenizer.json"))
        ),
        pooling=_pooling(config, optional("1_Pooling/config.json")),
        max_tokens=min(
            limits.get("max_seq_length") or _MAX_TOKENS,
            config["max_position_embeddings"],
            _MAX_TOKENS,
        ),
        window=config.get("local_attention", 0) // 2,
        lower_case=limits.get("do_lower_case", False),
        query_prefix=prefixes[0],
        passage_prefix=prefixes[1],
    )


def _pooling(config: dict[str, Any], pooling: dict[str, Any]) -> str:
    if (
        config.get("architectures") == ["BertForSequenceClassification"]
        and len(config.get("id2label", ())) == 1
    ):
        return "score"
    modes = [
        _POOLINGS.get(name, name)
        for name, on in pooling.items()
        if name.startswith("pooling_mode_") and on
    ]
    modes = modes or [str(pooling.get("pooling_mode"))]
    if (
        len(modes) > 1
        or modes[0] not in _POOLINGS.values()
        or not pooling.get("include_prompt", True)
    ):
        raise PartError(
            "its 1_Pooling/config.json is missing, or asks for other than plain CLS, mean or max pooling"
        )
    return modes[0]
