"""Finds the models that are ready to run on this machine.

It imports nothing heavy, so that it can be consulted before the seal is set.
"""

import hashlib
import json
import re
import secrets
import shutil
from pathlib import Path

from stackroom.errors import PartError
from stackroom.models.spec import GRAPH_VERSION, Prefixes, PreparedModel, Spec
from stackroom.settings import TORCH, Settings, local_model
from stackroom.system import busy_files, locations

# Families that were trained with prefixes, but name them only in their model cards.
_PREFIXES = {
    r"e5-(small|base|large)(?!-instruct)": Prefixes("query: ", "passage: "),
    r"bge-(small|base|large)-en": Prefixes(
        "Represent this sentence for searching relevant passages: ", ""
    ),
    r"nomic-embed-text": Prefixes("search_query: ", "search_document: "),
}


def usual_prefixes(model: str) -> Prefixes:
    """The prefixes that a model's name suggests. For most models they are empty."""
    for family, prefixes in _PREFIXES.items():
        if re.search(family, Path(model).name):
            return prefixes
    return Prefixes("", "")


def is_folder(model: str) -> bool:
    """Whether the name is a folder's. Only an absolute path counts; see `resolve_model`."""
    return Path(model).is_absolute()


def prepared_folder(model: str) -> Path:
    """Where the model is kept once it is prepared. New weights in a folder get a new place."""
    weights = Path(model, "model.safetensors")
    stamp = None
    if is_folder(model) and weights.exists():
        status = weights.stat()
        stamp = (status.st_size, status.st_mtime_ns)
    readable_name = re.sub(r"[^\w.-]", "_", Path(model).name)
    key = locations.key(model, stamp, GRAPH_VERSION)
    return locations.models() / "prepared" / f"{readable_name}-{key}"


def torch_folder(model: str) -> Path:
    """The folder that sentence-transformers loads. A user's own folder is used where it lies."""
    name = model.removeprefix(TORCH)
    return Path(name) if is_folder(name) else prepared_folder(model)


def is_used_in_place(model: str) -> bool:
    """Whether it is a folder of the user's for sentence-transformers, which needs no preparing."""
    return model.startswith(TORCH) and is_folder(model.removeprefix(TORCH))


def is_prepared(model: str) -> bool:
    if is_used_in_place(model):
        return torch_folder(model).is_dir()
    return (prepared_folder(model) / "spec.json").exists()


def embedder_name(settings: Settings) -> str:
    """The embedder in use, as the user would name it."""
    return settings.embedder_url or settings.embedder


def all_in_use(settings: Settings) -> list[str]:
    models = [local_model(settings, kind) for kind in ("embedder", "reranker")]
    return [model for model in models if model]


def find(model: str) -> PreparedModel:
    folder = prepared_folder(model)
    try:
        fields = json.loads((folder / "spec.json").read_bytes())
        return PreparedModel(Spec(**fields), folder)
    except (OSError, ValueError, TypeError):
        raise PartError(
            f"the model {model} is not on this machine; run `stackroom models fetch {model}`"
        ) from None


def prepared_models() -> dict[str, Path]:
    """The folder of each prepared model, by the model's name."""
    # A folder whose name starts with a dot is being prepared or removed.
    spec_files = sorted((locations.models() / "prepared").glob("[!.]*/spec.json"))
    return {json.loads(file.read_bytes())["model"]: file.parent for file in spec_files}


def remove(folder: Path) -> None:
    """Removes a prepared model, whole or not at all.

    Windows cannot delete a file that a running server has mapped. So the folder is first renamed,
    which either fails and changes nothing, or takes all of it out of use.
    """
    if folder.exists():
        aside = folder.with_name(f".{folder.name}.{secrets.token_hex(4)}.removed")
        try:
            busy_files.retrying(lambda: folder.rename(aside))
        except PermissionError as error:
            raise PartError(
                f"{folder} is in use or may not be changed, so it is left as it is; "
                "close the clients that use Stackroom first"
            ) from error
    for removed in folder.parent.glob(".*.removed"):
        shutil.rmtree(removed, ignore_errors=True)


def sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
