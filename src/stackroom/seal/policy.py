"""Works out from the settings what a process will need, and seals it against all else."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from stackroom import audit_log, locations, plugins
from stackroom.errors import StackroomError
from stackroom.models import model_cache
from stackroom.seal import hook, landlock, opening, porter, seccomp, selftest
from stackroom.seal.channel import Channel
from stackroom.seal.connections import connecting
from stackroom.seal.porter import Errand
from stackroom.settings import TORCH, Settings, local_models

_level: selftest.Level | None = None


def fetching(model: str, settings: Settings) -> Errand:
    return Errand("stackroom.models.prepare", "prepare_patiently", (model, settings.offline))


def reaching_backend(settings: Settings) -> Errand | None:
    if settings.backend not in ("chroma", "qdrant"):
        return None
    if settings.backend_url:
        return connecting(settings.backend_url, settings.allow_remote)
    return Errand("stackroom.backends.supervisor", "connect", (settings.backend,))


def errands(settings: Settings) -> list[Errand]:
    wanted = [
        fetching(model, settings)
        for model in local_models(settings)
        if not model_cache.is_prepared(model)
    ]
    wanted += [
        connecting(url, settings.allow_remote)
        for url in (settings.embedder_url, settings.reranker_url)
        if url
    ]
    return [*wanted, *filter(None, [reaching_backend(settings)])]


def current_level() -> selftest.Level:
    return _level or selftest.level()


def seal(
    every: Sequence[Settings], more_errands: Sequence[Errand] = (), inputs: Sequence[Path] = ()
) -> None:
    """For good, and for the whole process. Call it before any thread starts: older kernels confine only later ones.

    `inputs` are files, such as the settings, that may be read and must not be written.
    """
    global _level
    if not _level:
        _level = selftest.level(
            _seal(every, [*(e for s in every for e in errands(s)), *more_errands], inputs)
        )
    if _level.name != "kernel" and any(settings.require_seal for settings in every):
        audit_log.record("refusal", cause="no kernel seal")
        raise StackroomError(
            f"--require-seal needs seccomp on 64-bit Linux, and here the seal is {_level.detail}"
        )


def _seal(every: Sequence[Settings], wanted: Sequence[Errand], inputs: Sequence[Path]) -> bool:
    roots = [folder for settings in every for folder in settings.folders]
    writable = _own_folders(protected=[*roots, *inputs, locations.config(), locations.models()])
    porter.restrict_to(wanted, through_porter=seccomp.is_supported())
    try:
        if not seccomp.is_supported():
            raise OSError
        seccomp.apply()
    except OSError:
        hook.apply()
        return False
    if landlock.version():
        opening.file_broker = Channel("stackroom.seal.file_broker", list(map(str, roots)))
    tempfile.tempdir = os.environ["TMPDIR"] = str(locations.cache() / "locks")
    readable = [*roots, *filter(Path.is_file, inputs), locations.models(), plugins.approvals_file()]
    for model in (m for settings in every for m in local_models(settings) if m.startswith(TORCH)):
        readable += [model_cache.torch_folder(model), Path("/proc/driver")]
        writable += [
            *Path("/dev").glob("nvidia*"),
            Path("/dev/dri"),
            Path("/dev/kfd"),
        ]  # a GPU's driver
    with suppress(OSError):
        return landlock.apply([*readable, *landlock.python_needs()], [*writable, Path(os.devnull)])
    return False


def _own_folders(protected: Sequence[Path]) -> list[Path]:
    """Whole, so that a deleted index can be made again; piece by piece where they hold what must not be written."""
    with suppress(OSError):
        locations.private_folder(locations.models())
    pieces = {
        locations.cache(): ("indexes", "vectors", "locks"),
        locations.data(): ("corrections", "logs"),
    }
    if locations.cache() == locations.data():
        pieces = {locations.cache(): ("indexes", "vectors", "locks", "corrections", "logs")}
    allowed: list[Path] = []
    for folder, names in pieces.items():
        is_shared = any(path.resolve().is_relative_to(folder.resolve()) for path in protected)
        allowed += [folder / name for name in names] if is_shared else [folder]
    for folder in (*allowed, locations.cache() / "locks"):
        with suppress(OSError):  # whatever needs it will say what is wrong
            locations.private_folder(folder)
    return allowed
