"""How a model is named: by its id on the hub, or by the path of a folder."""

import os
from pathlib import Path

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-97m-multilingual-r2"
ENGLISH_EMBEDDER = "ibm-granite/granite-embedding-small-english-r2"
TORCH = "sentence-transformers:"  # before either kind of name, it has that library run the model
MODEL_SETTINGS = ("embedder", "reranker")


def resolve_model(model: str, base: Path = Path()) -> str:
    """Makes a folder's path absolute, starting from `base`. Any other name is left as it is.

    A name counts as a folder only if it looks like a path, so that nothing in the working
    directory can pose as a hub model.
    """
    if model.startswith(TORCH):
        return TORCH + resolve_model(model.removeprefix(TORCH), base)
    if model.startswith(("~", ".")) or os.path.isabs(model):
        return os.path.realpath(base / os.path.expanduser(model))
    return model
