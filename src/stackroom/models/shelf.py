"""The models that are ready to run on this machine. Light enough to consult before the seal."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from stackroom import locations
from stackroom.errors import PartError

GRAPH_VERSION = 1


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


def is_folder(model: str) -> bool:
    """A folder is named by an absolute path, so that a folder in the working directory cannot pose as a hub model."""
    return Path(model).is_absolute()


def prepared_folder(model: str) -> Path:
    weights = Path(model, "model.safetensors")
    stamp = (weights.stat().st_size, weights.stat().st_mtime_ns) if is_folder(model) and weights.exists() else None
    slug = re.sub(r"[^\w.-]", "_", Path(model).name)
    return locations.models() / "prepared" / f"{slug}-{locations.key(model, stamp, GRAPH_VERSION)}"


def is_prepared(model: str) -> bool:
    return (prepared_folder(model) / "spec.json").exists()


def read_spec(model: str) -> Spec:
    try:
        return Spec(**json.loads((prepared_folder(model) / "spec.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        raise PartError(f"the model {model} is not on this machine; run `stackroom models fetch {model}`") from None


def prepared_models() -> dict[str, Path]:
    specs = sorted((locations.models() / "prepared").glob("[!.]*/spec.json"))
    return {json.loads(spec.read_bytes())["model"]: spec.parent for spec in specs}
