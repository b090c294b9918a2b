"""Fetches a model's files from the Hugging Face hub. The only code that talks to it."""

import hashlib
import os
from pathlib import Path

from stackroom import locations
from stackroom.errors import PartError
from stackroom.printable import one_line
from stackroom.settings import DEFAULT_EMBEDDER

_REQUIRED = ("config.json", "tokenizer.json", "model.safetensors")
_OPTIONAL = (
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
)
_PINNED = {
    DEFAULT_EMBEDDER: (
        "2ab6fa8ea2d674564defd37171ae19079b864b33",
        {
            "config.json": "154518e6452854eb11123ce433d165f2773437aa0f36935d2204249b2c327198",
            "modules.json": "0580fad756940809b1bc064ce1e7c1275c8b0dd80869562fe0abeb6f7059cb97",
            "1_Pooling/config.json": "7fae3727656cff4a760964a58f1e4b31695c97c75d2e26346df32a87d494bbca",
            "sentence_bert_config.json": "23aa234ef6021d513cdf56947c07aaa6977000d85dcd1fd423f650b3382a39ca",
            "tokenizer.json": "6c8aaa9a542084f2457eab775d4eeb51f92a70c0fd9de28d5edb0ddec3c08d30",
            "model.safetensors": "dcbfaf2ee50d358763cbc0c08e5b045ecbf6aeb02dc0e86ffb910029bf9ebb5f",
        },
    )
}


def sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def download_folder(model: str) -> Path:
    return locations.models() / "downloads" / model.replace("/", "--")


def download(model: str, offline: bool) -> Path:
    """Returns the folder that holds the model's files, fetching those that it lacks."""
    folder = download_folder(model)
    revision, checksums = _PINNED.get(model, (None, {}))
    if not all((folder / name).exists() for name in checksums or _REQUIRED):
        _allow_download(offline)
        _fetch(model, revision, list(checksums) or [*_OPTIONAL, *_REQUIRED], folder)
    for name, checksum in checksums.items():
        if sha256(folder / name) != checksum:
            (folder / name).unlink()
            raise PartError(f"its {name} did not match the pinned checksum, and was removed")
    return folder


def download_whole(model: str, offline: bool, folder: Path) -> None:
    """For sentence-transformers: all but other runtimes' weights, pickles and code."""
    _allow_download(offline)
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        for name in list_repo_files(
            model
        ):  # one by one, since the audit hook lets only this thread out
            if name.endswith((".json", ".safetensors", ".txt", ".model")) and not name.startswith(
                ("onnx/", "openvino/")
            ):
                hf_hub_download(model, name, local_dir=folder)
    except Exception as error:
        raise PartError(f"the download failed ({one_line(str(error), 120)})") from error


def _allow_download(offline: bool) -> None:
    if offline:
        raise PartError("it is not on this machine, and --offline forbids a download")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def _fetch(model: str, revision: str | None, names: list[str], folder: Path) -> None:
    for name in names:  # the weights come last, so a folder that has them is whole
        try:
            revision = _fetch_file(model, revision, name, folder / name)
        except Exception as error:  # the hub's client lets its HTTP library's errors through
            status = getattr(getattr(error, "response", None), "status_code", 0)
            if status != 404:
                raise PartError(f"the download failed ({one_line(str(error), 120)})") from error
            if name in _REQUIRED:
                raise PartError(f"the hub has no {name} under that name") from error


def _fetch_file(model: str, revision: str | None, name: str, file: Path) -> str | None:
    """Returns the revision that it came from. `hf_hub_download` would start again after an exit; this resumes."""
    from huggingface_hub import file_download
    from huggingface_hub.utils._headers import build_hf_headers

    url = file_download.hf_hub_url(model, name, revision=revision)
    remote = file_download.get_hf_file_metadata(url, timeout=30)
    partial = locations.private_folder(file.parent) / f"{locations.key(name, remote.etag)}.partial"
    with partial.open("ab") as stream:
        file_download.http_get(
            url,
            stream,
            resume_size=stream.tell(),
            expected_size=remote.size,
            headers=build_hf_headers(),
            displayed_filename=name,
        )
    if (
        len(remote.etag or "") == 64 and sha256(partial) != remote.etag
    ):  # a large file's tag is its checksum
        partial.unlink()
        raise ValueError(f"{name} arrived damaged")
    partial.replace(file)
    return remote.commit_hash or revision
