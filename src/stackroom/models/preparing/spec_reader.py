"""Reads from a model's sentence-transformers files how it wants to be run."""

import json
from pathlib import Path
from typing import Any

from stackroom.errors import PartError
from stackroom.models.model_cache import sha256, usual_prefixes
from stackroom.models.spec import Prefixes, Spec
from stackroom.system import locations

_MOST_TOKENS = 512  # attention costs the square of this; longer texts are embedded in windows
_COVERED_MODULES = ("Transformer", "Pooling", "Normalize")
_POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_max_tokens": "max",
}


def spec_of(model: str, source: Path, config: dict[str, Any]) -> Spec:
    """The spec of the model in the folder `source`. Raises `PartError` if it is not covered."""
    for module in _read_optional(source / "modules.json"):
        class_name = module["type"].rpartition(".")[2]
        if class_name not in _COVERED_MODULES:
            raise PartError(f"its {class_name} module is not covered")

    options = _read_optional(source / "sentence_bert_config.json")
    trained_length = options.get("max_seq_length") or _MOST_TOKENS
    prefixes = _prefixes(model, source)
    checksums = [sha256(source / name) for name in ("model.safetensors", "tokenizer.json")]
    return Spec(
        model=model,
        digest=locations.key(*checksums),
        pooling="score" if _is_cross_encoder(config) else _pooling(source, prefixes),
        max_tokens=min(trained_length, config["max_position_embeddings"], _MOST_TOKENS),
        window=config.get("local_attention", 0) // 2,
        lower_case=options.get("do_lower_case", False),
        query_prefix=prefixes.query,
        passage_prefix=prefixes.passage,
    )


def _read_optional(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.exists() else {}


def _prefixes(model: str, source: Path) -> Prefixes:
    """The prompts that the model declares, or else those that its name suggests."""
    prompts = _read_optional(source / "config_sentence_transformers.json").get("prompts")
    if not prompts or not any(prompts.values()):
        return usual_prefixes(model)
    query = prompts.get("query") or ""
    passage = prompts.get("document") or prompts.get("passage") or ""
    return Prefixes(query, passage)


def _is_cross_encoder(config: dict[str, Any]) -> bool:
    is_classifier = config.get("architectures") == ["BertForSequenceClassification"]
    return is_classifier and len(config.get("id2label", ())) == 1


def _pooling(source: Path, prefixes: Prefixes) -> str:
    """How an embedder makes one vector from those of its tokens."""
    options = _read_optional(source / "1_Pooling/config.json")
    # Older files have a switch for each mode, and newer ones name the mode.
    switched_on = [name for name, on in options.items() if name.startswith("pooling_mode_") and on]
    modes = [_POOLINGS.get(name, name) for name in switched_on]
    if not modes:
        modes = [str(options.get("pooling_mode"))]

    is_plain = len(modes) == 1 and modes[0] in _POOLINGS.values()
    leaves_out_a_prompt = any(prefixes) and not options.get("include_prompt", True)
    if not is_plain or leaves_out_a_prompt:
        raise PartError(
            "its 1_Pooling/config.json is missing, or asks for other than plain CLS, mean or max "
            "pooling"
        )
    return modes[0]
