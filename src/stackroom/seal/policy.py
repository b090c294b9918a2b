"""Works out from the settings what a process will need, and seals it against all else."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from stackroom import plugins
from stackroom.errors import StackroomError
from stackroom.models import model_cache
from stackroom.seal import opening, porter, temporary_folder
from stackroom.seal.channel import Channel
from stackroom.seal.denying import hook, landlock, seccomp, selftest
from stackroom.seal.errands import Errand, connecting
from stackroom.settings import TORCH, Settings
from stackroom.system import audit_log, locations

_SECONDS_PAUSED_AFTER_A_FAILED_FETCH = 30.0
_CACHE_SUBFOLDERS = ("indexes", "vectors", "parsed", "locks")
_DATA_SUBFOLDERS = ("corrections", "identity", "logs")

_level: selftest.Level | None = None  # None until the process is sealed
_temporary_folder: Path | None = None  # made only if the cache cannot be written


def seal(
    every: Sequence[Settings], more_errands: Sequence[Errand] = (), inputs: Sequence[Path] = ()
) -> None:
    """Seals the whole process for good, leaving it what `every` one of these settings needs.

    Call it before any thread starts, because older kernels confine only later threads. `inputs`
    are files, such as the settings file, that may be read and must not be written.
    """
    global _level
    if _level is None:
        wanted = [errand for settings in every for errand in errands(settings)]
        every_thread_bound = _apply(every, [*wanted, *more_errands], inputs)
        _level = selftest.level(every_thread_bound)
    if _level.name != "kernel" and any(settings.require_seal for settings in every):
        audit_log.record("refusal", cause="no kernel seal")
        raise StackroomError(
            f"--require-seal needs seccomp on 64-bit Linux, and here the seal is {_level.detail}"
        )


def current_level() -> selftest.Level:
    return _level or selftest.level()


def remove_temporary_folder() -> None:
    """Clears the folder that stood in for an unwritable cache, if any. Call it just before exit.

    Under Landlock the empty folder stays, until the next process that needs one removes it.
    """
    if _temporary_folder is not None:
        temporary_folder.remove(_temporary_folder)


def errands(settings: Settings) -> list[Errand]:
    """Every use of the network that these settings call for."""
    wanted = []
    for model in model_cache.all_in_use(settings):
        if not model_cache.is_prepared(model):
            wanted.append(fetching(model, settings))
    for url in (settings.embedder_url, settings.reranker_url):
        if url:
            wanted.append(connecting(url, settings.allow_remote))
    backend_errand = reaching_backend(settings)
    if backend_errand:
        wanted.append(backend_errand)
    return wanted


def fetching(model: str, settings: Settings) -> Errand:
    """The errand that downloads a model and prepares it to run."""
    return Errand(
        "stackroom.models.preparing.prepare",
        "prepare",
        (model, settings.offline),
        seconds_paused_after_failure=_SECONDS_PAUSED_AFTER_A_FAILED_FETCH,
    )


def reaching_backend(settings: Settings) -> Errand | None:
    """The errand that connects to the backend's server, or None if the backend has no server."""
    if settings.backend not in ("chroma", "qdrant"):
        return None
    if settings.backend_url:
        return connecting(settings.backend_url, settings.allow_remote)
    return Errand("stackroom.backends.supervisor", "connect", (settings.backend,))


def _apply(every: Sequence[Settings], wanted: Sequence[Errand], inputs: Sequence[Path]) -> bool:
    """Sets the seal, and returns whether Landlock binds every thread.

    The order matters, because a child inherits what is in force as it starts. The porter starts
    before seccomp and so has the network. The file broker starts after seccomp and before
    Landlock, and so has files but no network.
    """
    global _temporary_folder
    roots = [folder for settings in every for folder in settings.folders]
    protected = [*roots, *inputs, locations.config(), locations.models()]
    own_folders = _make_own_folders(protected)
    if not _can_write_cache():
        _temporary_folder = _make_temporary_folder(roots)

    porter.restrict_to(wanted, through_porter=seccomp.is_supported())
    if _temporary_folder:
        own_folders.append(_temporary_folder)
        _point_tempfile_at(_temporary_folder)

    if not _apply_seccomp():
        hook.apply()
        return False

    if landlock.version():
        settings_files = filter(None, (settings.origin().file for settings in every))
        brief = list(map(str, roots)), list(map(str, settings_files))
        opening.file_broker = Channel("stackroom.seal.file_broker", brief)
    if not _temporary_folder:
        _point_tempfile_at(locations.cache() / "locks")  # the system's own is about to be denied
    return _apply_landlock(every, [*roots, *filter(Path.is_file, inputs)], own_folders)


def _apply_seccomp() -> bool:
    """Returns whether the kernel took the filter."""
    if not seccomp.is_supported():
        return False
    try:
        seccomp.apply()
    except OSError:
        return False
    return True


def _apply_landlock(
    every: Sequence[Settings], users_files: Sequence[Path], own_folders: Sequence[Path]
) -> bool:
    """Returns whether Landlock binds every thread."""
    readable = [
        *users_files,
        locations.models(),
        plugins.approvals_file(),
        *landlock.python_needs(),
    ]
    writable = [*own_folders, Path(os.devnull)]

    models = [model for settings in every for model in model_cache.all_in_use(settings)]
    torch_models = [model for model in models if model.startswith(TORCH)]
    if torch_models:
        readable += map(model_cache.torch_folder, torch_models)
        # PyTorch may use a GPU, and these lead to its driver.
        readable.append(Path("/proc/driver"))
        writable += [*Path("/dev").glob("nvidia*"), Path("/dev/dri"), Path("/dev/kfd")]

    try:
        return landlock.apply(readable, writable)
    except OSError:
        return False


def _make_own_folders(protected: Sequence[Path]) -> list[Path]:
    """Makes Stackroom's own folders, and returns those that the sealed process may write."""
    writable = [
        *_writable_parts(locations.cache(), _CACHE_SUBFOLDERS, protected),
        *_writable_parts(locations.data(), _DATA_SUBFOLDERS, protected),
    ]
    # Landlock can allow only a folder that exists.
    for folder in (locations.models(), *writable, locations.cache() / "locks"):
        with suppress(OSError):  # whatever needs the folder will say what is wrong
            locations.private_folder(folder)
    return writable


def _writable_parts(
    folder: Path, subfolders: Sequence[str], protected: Sequence[Path]
) -> list[Path]:
    """The whole folder or, if it holds something that must not be written, just our subfolders.

    The whole is preferred, so that a subfolder that gets deleted can be made again.
    """
    real_folder = folder.resolve()
    if any(path.resolve().is_relative_to(real_folder) for path in protected):
        return [folder / name for name in subfolders]
    return [folder]


def _can_write_cache() -> bool:
    """Tries it with one byte, since an empty file can be made even on a full disk."""
    try:
        with tempfile.TemporaryFile(dir=locations.cache() / "locks", buffering=0) as probe:
            probe.write(b"?")
    except OSError:
        return False
    return True


def _make_temporary_folder(roots: Sequence[Path]) -> Path | None:
    """A new private folder, or None if there is no place for one."""
    try:
        parent = Path(tempfile.gettempdir()).resolve()
        # As a last resort tempfile offers the working directory, which may be a searched folder.
        if any(parent.is_relative_to(root) for root in roots):
            return None
        return temporary_folder.make(parent)
    except OSError:
        return None


def _point_tempfile_at(folder: Path) -> None:
    tempfile.tempdir = str(folder)
    os.environ["TMPDIR"] = str(folder)  # for native libraries and child processes
