"""Fetches a model's files from the Hugging Face hub, and checks them.

This module and `hub_file` are the only code that talks to the hub.
"""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from stackroom.errors import PartError
from stackroom.models.model_cache import sha256
from stackroom.printable import one_line
from stackroom.settings import DEFAULT_EMBEDDER, ENGLISH_EMBEDDER
from stackroom.system import locations

_OPTIONAL_FILES = (
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
)
_REQUIRED_FILES = ("config.json", "tokenizer.json", "model.safetensors")

# For sentence-transformers. Pickles and code are left out, since they could run anything.
_SAFE_SUFFIXES = (".json", ".safetensors", ".txt", ".model")
_FOLDERS_OF_OTHER_RUNTIMES = ("onnx/", "openvino/")


class _Pin(NamedTuple):
    """The one version of a model that is accepted."""

    revision: str
    checksums: dict[str, str]  # the SHA-256 of each file, with the weights last


_PINS = {
    DEFAULT_EMBEDDER: _Pin(
        revision="d0638e6c9b1f30388df3fd3187951b547c422883",
        checksums={
            "config.json": "de948b0bdc6f356afad7a84b276d8dd7e7fe10fb9add1bb5e610621c28e41ebc",
            "modules.json": "84e40c8e006c9b1d6c122e02cba9b02458120b5fb0c87b746c41e0207cf642cf",
            "1_Pooling/config.json": (
                "8bc5c9a40814fcf48d2fbe7cfeff4bee6736c3c2a823ba0ce098985c59d12ab7"
            ),
            "sentence_bert_config.json": (
                "967ef958285e4a7a37d8ff1832473d967edd913b4e48572f31c3d3ea361d5327"
            ),
            "tokenizer.json": "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
            "model.safetensors": (
                "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be"
            ),
        },
    ),
    ENGLISH_EMBEDDER: _Pin(
        revision="2ab6fa8ea2d674564defd37171ae19079b864b33",
        checksums={
            "config.json": "154518e6452854eb11123ce433d165f2773437aa0f36935d2204249b2c327198",
            "modules.json": "0580fad756940809b1bc064ce1e7c1275c8b0dd80869562fe0abeb6f7059cb97",
            "1_Pooling/config.json": (
                "7fae3727656cff4a760964a58f1e4b31695c97c75d2e26346df32a87d494bbca"
            ),
            "sentence_bert_config.json": (
                "23aa234ef6021d513cdf56947c07aaa6977000d85dcd1fd423f650b3382a39ca"
            ),
            "tokenizer.json": "6c8aaa9a542084f2457eab775d4eeb51f92a70c0fd9de28d5edb0ddec3c08d30",
            "model.safetensors": (
                "dcbfaf2ee50d358763cbc0c08e5b045ecbf6aeb02dc0e86ffb910029bf9ebb5f"
            ),
        },
    ),
}


def download_folder(model: str) -> Path:
    return locations.models() / "downloads" / model.replace("/", "--")


def download(model: str, offline: bool) -> Path:
    """Returns the folder that holds the model's files, after fetching them if any is missing."""
    folder = download_folder(model)
    pin = _PINS.get(model)
    needed = list(pin.checksums) if pin else _REQUIRED_FILES
    if not all((folder / name).exists() for name in needed):
        _allow_download(offline)
        if pin:
            _fetch(model, pin.revision, list(pin.checksums), folder)
        else:
            _fetch(model, None, [*_OPTIONAL_FILES, *_REQUIRED_FILES], folder)
    if pin:
        _verify(folder, pin)
    return folder


def download_whole(model: str, offline: bool, folder: Path) -> None:
    """Fetches into `folder` every file that sentence-transformers may need."""
    _allow_download(offline)
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        # `snapshot_download` would use threads, and the audit hook lets only this one out.
        for name in list_repo_files(model):
            if name.endswith(_SAFE_SUFFIXES) and not name.startswith(_FOLDERS_OF_OTHER_RUNTIMES):
                hf_hub_download(model, name, local_dir=folder)
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise _download_failed(error) from error
    # The client's notes, and the pieces of any earlier download that was stopped.
    shutil.rmtree(folder / ".cache", ignore_errors=True)


def _allow_download(offline: bool) -> None:
    """Call it before the hub's client is imported, which is when that reads its variables."""
    if offline:
        raise PartError("it is not on this machine, and --offline forbids a download")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def _fetch(model: str, revision: str | None, names: list[str], folder: Path) -> None:
    """Fetches the files in order. The weights come last, so a folder that has them is whole."""
    from stackroom.models.preparing import hub_file

    for name in names:
        try:
            # The first reply fixes the revision, so that all the files belong together.
            revision = hub_file.fetch(model, revision, name, folder / name)
        except Exception as error:  # the hub's client lets its HTTP library's errors through
            if hub_file.status_of(error) != 404:
                raise _download_failed(error) from error
            if name in _REQUIRED_FILES:
                raise PartError(f"the hub has no {name} under that name") from error


def _verify(folder: Path, pin: _Pin) -> None:
    for name, checksum in pin.checksums.items():
        if sha256(folder / name) != checksum:
            (folder / name).unlink()
            raise PartError(f"its {name} did not match the pinned checksum, and was removed")


def _download_failed(error: Exception) -> PartError:
    return PartError(f"the download failed ({one_line(str(error), 120)})")
