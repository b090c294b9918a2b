"""What is known of a prepared model. It imports little, so a model's process starts quickly."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

GRAPH_VERSION = 1


@dataclass(frozen=True)
class Spec:
    """How to run a prepared model. It is stored as spec.json, so its fields must not change."""

    model: str
    digest: str  # of the weights and the tokenizer
    pooling: str  # "cls", "mean" or "max" for an embedder; "score" for a cross-encoder
    max_tokens: int
    window: int  # how far local attention reaches; stored as 0 where there is none
    lower_case: bool
    query_prefix: str
    passage_prefix: str

    @property
    def is_cross_encoder(self) -> bool:
        return self.pooling == "score"

    @property
    def has_local_attention(self) -> bool:
        return self.window > 0

    @property
    def pools_first_token(self) -> bool:
        return self.pooling in ("cls", "score")


class PreparedModel(NamedTuple):
    spec: Spec
    folder: Path


class Prefixes(NamedTuple):
    """What is put before a text that is embedded."""

    query: str
    passage: str

    def overridden(self, query: str | None, passage: str | None) -> "Prefixes":
        """These prefixes, with each that the user has set in its place."""
        return Prefixes(
            self.query if query is None else query, self.passage if passage is None else passage
        )
