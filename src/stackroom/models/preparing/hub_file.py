"""Downloads one file from the hub, carrying on from where an earlier process stopped.

`hf_hub_download` starts again in each new process. Clients end their servers often, so on a slow
line a model would never arrive. The bytes are therefore asked for here, on the hub client's own
session, which knows the user's proxies and token.
"""

from pathlib import Path

from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    get_session,
    hf_hub_url,
    hf_raise_for_status,
)

# Both are public, but mypy cannot see that, since the module works out its `__all__` as it loads.
from huggingface_hub.utils import build_hf_headers, tqdm  # type: ignore[attr-defined]
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_fixed

from stackroom.models.model_cache import sha256
from stackroom.net.endpoint import TEMPORARY_STATUSES
from stackroom.system import locations

_SHA256_DIGITS = 64
_PARTIAL_CONTENT = 206


def fetch(model: str, revision: str | None, name: str, target: Path) -> str | None:
    """Puts the file at `target` once it is whole, and returns the revision that it came from."""
    url = hf_hub_url(model, name, revision=revision)
    remote = get_hf_file_metadata(url, timeout=30)
    # The name holds the file's tag, so that a part of another version is never continued.
    folder = locations.private_folder(target.parent)
    partial = folder / f"{locations.key(name, remote.etag)}.partial"
    _download_the_rest(url, partial, remote.size, label=name)
    if not _is_intact(partial, remote.size, remote.etag):
        partial.unlink()
        raise ValueError(f"{name} arrived damaged")
    partial.replace(target)
    return remote.commit_hash or revision


def status_of(error: BaseException) -> int | None:
    """The HTTP status that caused the error, or None if it had another cause."""
    response = getattr(error, "response", None)
    return getattr(response, "status_code", None)


def _is_temporary(error: BaseException) -> bool:
    """Whether the hub is busy or the connection broke, as opposed to a refusal or a full disk."""
    status = status_of(error)
    if status is not None:
        return status in TEMPORARY_STATUSES
    return isinstance(error, Exception) and not isinstance(error, OSError)


@retry(
    retry=retry_if_exception(_is_temporary),
    stop=stop_after_attempt(10),
    wait=wait_fixed(1),
    reraise=True,
)
def _download_the_rest(url: str, partial: Path, size: int | None, label: str) -> None:
    """Appends to `partial` what it lacks."""
    with partial.open("ab") as file:
        if size is not None and file.tell() >= size:
            return
        headers = build_hf_headers()
        headers["Accept-Encoding"] = "identity"  # a range must count the file's own bytes
        if size is not None and file.tell() > 0:
            headers["Range"] = f"bytes={file.tell()}-"

        timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
        with get_session().stream("GET", url, headers=headers, timeout=timeout) as response:
            hf_raise_for_status(response)
            if response.status_code != _PARTIAL_CONTENT:  # the whole file is coming
                file.seek(0)
                file.truncate()
            # With `disable=None`, the bar shows only on a terminal.
            progress = tqdm(  # type: ignore[no-untyped-call]
                desc=label, initial=file.tell(), total=size, unit="B", unit_scale=True, disable=None
            )
            with progress:
                for piece in response.iter_bytes():
                    file.write(piece)
                    progress.update(len(piece))


def _is_intact(file: Path, size: int | None, tag: str | None) -> bool:
    if size is not None and file.stat().st_size != size:
        return False
    if tag is not None and len(tag) == _SHA256_DIGITS:  # a large file's tag is its checksum
        return sha256(file) == tag
    return True
