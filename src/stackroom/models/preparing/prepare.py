"""Turns a model from the hub or from a folder into a self-contained folder that is ready to run.

That folder holds spec.json, graph.onnx, the tokenizer, tokens.npy (the token table), extras.npz
(small weights that are applied outside the graph) and the checksums of these. A model for
sentence-transformers keeps its own files instead.
"""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError

from stackroom.errors import PartError
from stackroom.models import model_cache
from stackroom.models.model_tokenizer import prepare_tokenizer
from stackroom.models.preparing import graph
from stackroom.models.preparing.download import download, download_folder, download_whole
from stackroom.models.preparing.spec_reader import spec_of
from stackroom.settings import TORCH
from stackroom.system import busy_files, locations

_CHECKSUMS = "checksums.txt"
_CROSS_ENCODER_HEAD = (
    "pooler.dense.weight",
    "pooler.dense.bias",
    "classifier.weight",
    "classifier.bias",
)


def prepare(model: str, offline: bool = False, again: bool = False) -> None:
    """Makes the model ready to run. With `again`, one that is ready is repaired if it is damaged.

    Several processes may call it at once, and it may be killed at any moment.
    """
    if model_cache.is_used_in_place(model):
        if not model_cache.is_prepared(model):
            raise PartError(f"the model {model} cannot be used: there is no such folder")
        return
    target = model_cache.prepared_folder(model)
    try:
        lock_file = locations.private_folder(target.parent) / f".{target.name}.lock"
        with FileLock(lock_file):
            if not model_cache.is_prepared(model) or (again and not _is_intact(model, target)):
                _build_and_move_into_place(model, offline, target)
    except KeyError as error:  # a weight or an option is missing
        raise _unusable(model, f"it has no {error}") from error
    except (PartError, OSError, ValueError, SafetensorError) as error:
        raise _unusable(model, str(error)) from error


def _unusable(model: str, cause: str) -> PartError:
    return PartError(
        f"the model {model} cannot be used: {cause}. "
        f"Run `stackroom models fetch {model}`, or choose another"
    )


def _build_and_move_into_place(model: str, offline: bool, target: Path) -> None:
    partial = target.with_name(f".{target.name}.partial")
    if model.startswith(TORCH):
        download_whole(model.removeprefix(TORCH), offline, partial)
        _write_spec(partial, {"model": model})
    elif model_cache.is_folder(model):
        _convert(model, Path(model), partial)
    else:
        _convert(model, download(model, offline), partial)
    (partial / _CHECKSUMS).write_text(_checksums(partial), encoding="utf-8")
    model_cache.remove(target)
    busy_files.retrying(lambda: partial.rename(target))
    if not model_cache.is_folder(model):  # one copy on the disk is enough
        shutil.rmtree(download_folder(model), ignore_errors=True)


def _checksums(folder: Path) -> str:
    files = [file for file in sorted(folder.rglob("*")) if file.is_file()]
    return "\n".join(model_cache.sha256(file) for file in files if file.name != _CHECKSUMS)


def _is_intact(model: str, folder: Path) -> bool:
    """A user's own folder may have been edited, so its model never counts as intact."""
    if model_cache.is_folder(model) or not (folder / _CHECKSUMS).exists():
        return False
    return (folder / _CHECKSUMS).read_text("utf-8", errors="replace") == _checksums(folder)


def _convert(model: str, source: Path, target: Path) -> None:
    """Writes into `target` the files that `Encoder` runs, from the model's own in `source`."""
    config = json.loads((source / "config.json").read_bytes())
    model_type = config.get("model_type")
    if model_type not in ("bert", "modernbert"):
        raise PartError(
            f"its type is {model_type!r}, and only 'bert' and 'modernbert' run in process"
        )
    spec = spec_of(model, source, config)
    weights = graph.load_weights(source / "model.safetensors")

    extras: dict[str, Any] = {}
    if model_type == "bert":
        onnx_model = graph.bert(config, weights, spec.pools_first_token)
        token_table = weights["embeddings.word_embeddings.weight"]
        extras["positions"] = weights["embeddings.position_embeddings.weight"][: spec.max_tokens]
        extras["segments"] = weights["embeddings.token_type_embeddings.weight"]
    else:
        onnx_model = graph.modernbert(config, weights, spec.pools_first_token, spec.max_tokens)
        token_table = weights["embeddings.tok_embeddings.weight"]
    if spec.is_cross_encoder:
        extras |= {name: weights[name] for name in _CROSS_ENCODER_HEAD}

    target.mkdir(exist_ok=True)
    (target / "graph.onnx").write_bytes(onnx_model.SerializeToString())
    np.save(target / "tokens.npy", token_table.astype(np.float16))
    np.savez(target / "extras.npz", **extras)
    prepare_tokenizer(source, target)
    _write_spec(target, asdict(spec))


def _write_spec(folder: Path, fields: dict[str, Any]) -> None:
    (folder / "spec.json").write_text(json.dumps(fields), encoding="utf-8")
