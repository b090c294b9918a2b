"""The models that are ready to run on this machine. Light enough to consult before the seal."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from stackroom import locations
from stackroom.errors import PartError
from stackroom.settings import TORCH

GRAPH_VERSION = 1
# Families that were trained with prefixes, but name them only in their model cards.
_PREFIXES = {
    r"e5-(small|base|large)(?!-instruct)": ("query: ", "passage: "),
    r"bge-(small|base|large)-en": ("Represent this sentence for searching relevant passages: ", ""),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
}


@dataclass(frozen=True)
class Spec:
    """What running a prepared model takes, besides its graph, token table and tokenizer."""

    model: str
    digest: str
    pooling: str  # "cls", "mean" or "max" for an embedder; "score" for a cross-encoder
    max_tokens: int
    window: int  # how far local attention reaches; 0 where all attention is global
    lower_case: bool
    query_prefix: str
    passage_prefix: str


def usual_prefixes(model: str) -> tuple[str, str]:
    return next(
        (pair for family, pair in _PREFIXES.items() if re.search(family, Path(model).name)),
        ("", ""),
    )


def is_folder(model: str) -> bool:
    """A folder is named by an absolute path, so that a folder in the working directory cannot pose as a hub model."""
    return Path(model).is_absolute()


def prepared_folder(model: str) -> Path:
    weights = Path(model, "model.safetensors")
    stamp = (
        (weights.stat().st_size, weights.stat().st_mtime_ns)
        if is_folder(model) and weights.exists()
        else None
    )
    slug = re.sub(r"[^\w.-]", "_", Path(model).name)
    return locations.models() / "prepared" / f"{slug}-{locations.key(model, stamp, GRAPH_VERSION)}"


def torch_folder(model: str) -> Path:
    return Path(name) if is_folder(name := model.removeprefix(TORCH)) else prepared_folder(model)


def is_prepared(model: str) -> bool:
    if model.startswith(TORCH) and is_folder(model.removeprefix(TORCH)):
        return torch_folder(model).is_dir()
    return (prepared_folder(model) / "spec.json").exists()


def read_spec(model: str) -> Spec:
    try:
        return Spec(**json.loads((prepared_folder(model) / "spec.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        raise PartError(
            f"the model {model} is not on this machine; run `stackroom models fetch {model}`"
        ) from None


def prepared_models() -> dict[str, Path]:
    specs = sorted((locations.models() / "prepared").glob("[!.]*/spec.json"))
    return {json.loads(spec.read_bytes())["model"]: spec.parent for spec in specs}
