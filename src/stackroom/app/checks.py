"""Tries each part of a library's set-up, and says how to mend what does not work."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from stackroom.app import handlers
from stackroom.app.pipeline import Pipeline
from stackroom.errors import StackroomError
from stackroom.models.model_cache import embedder_name
from stackroom.parts import part_errors
from stackroom.printable import counted, one_line
from stackroom.results import Check
from stackroom.sources.gate.audience import unknown_choice
from stackroom.system import locations

_Finding = tuple[Literal["ok", "warn", "FAIL"], str]
_WATCH_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")
_LEAST_FREE_BYTES = 100e6


def run_checks(pipeline: Pipeline) -> list[Check]:
    checks: dict[str, Callable[[Pipeline], _Finding]] = {
        "folders": _folders,
        "embedder": _embedder,
        "backend": _backend,
        "reranker": _reranker,
        "ocr": _ocr,
        "watcher": _watcher,
        "index": _index,
    }
    results = []
    for name, check in checks.items():
        try:
            verdict, finding = check(pipeline)
        except (StackroomError, OSError) as error:
            verdict, finding = "FAIL", str(error)
            if getattr(pipeline.settings, f"{name}_url", None):
                finding += ". Check that its server runs, and the URL and key"
        results.append(Check(verdict=verdict, name=name, finding=one_line(finding, 500)))
    return results


def _folders(pipeline: Pipeline) -> _Finding:
    pipeline.folders.require_present()
    paths = [root.path for root in pipeline.folders.roots]
    for path in paths:
        if not os.access(path, os.R_OK | os.X_OK):
            return "FAIL", f"{path} may not be read; change its permissions"
    unknown = unknown_choice(pipeline.settings)
    if unknown:
        return "FAIL", f"{unknown} Add it there, or correct --scope or --team"
    fault = pipeline.gate.refresh().fault
    if fault:
        return "FAIL", fault
    return "ok", ", ".join(map(str, paths))


def _embedder(pipeline: Pipeline) -> _Finding:
    vectors = pipeline.vectors.open(pipeline.indexes.get())
    vector = vectors.embedder.embed_query("ready")
    vectors.check_dimensions(vector)
    return "ok", f"{embedder_name(pipeline.settings)}, {len(vector)} dimensions"


def _backend(pipeline: Pipeline) -> _Finding:
    vectors = pipeline.vectors.opened
    if not vectors:
        return "warn", "not checked, since the embedder does not work"
    with part_errors("backend"):
        return "ok", f"{pipeline.settings.backend}, {counted(vectors.backend.count(), 'vector')}"


def _reranker(pipeline: Pipeline) -> _Finding:
    reranking = pipeline.search.scorer.reranking
    if reranking:
        reranking.logits("ready", ["ready"])
    return "ok", pipeline.settings.reranker_url or pipeline.settings.reranker


def _ocr(pipeline: Pipeline) -> _Finding:
    advice = pipeline.selector.ocr_advice
    if not advice:
        return "ok", "installed"
    waiting = pipeline.selector.scanned_pages(pipeline.indexes.get())
    if waiting and pipeline.settings.ocr:
        return "warn", f"not searched: {counted(waiting, 'page')}. {advice}"
    return "ok", f"not in use. {advice}"


def _watcher(pipeline: Pipeline) -> _Finding:
    if not _WATCH_LIMIT.exists():
        return "ok", "this system sets no limit"
    limit = int(_WATCH_LIMIT.read_bytes())
    needed = sum(1 for root in pipeline.folders.roots for _ in os.walk(root.path))
    if needed <= limit // 2:  # other programs draw on the same allowance
        return "ok", f"{needed:,} of {limit:,} watches needed"
    return "warn", (
        f"{needed:,} folders against {limit:,} watches, so it may fall back to slower polling; "
        f"run `sudo sysctl fs.inotify.max_user_watches={4 * needed}`"
    )


def _index(pipeline: Pipeline) -> _Finding:
    status = handlers.status(pipeline)
    index = pipeline.indexes.get()
    pipeline.corrections.current(index)  # this raises if their file cannot be read
    cache = locations.private_folder(locations.cache())
    if shutil.disk_usage(cache).free < _LEAST_FREE_BYTES:
        return "FAIL", f"under 100 MB is free in {cache}; make room, or run `stackroom clean`"
    facts = (
        f"{counted(status.files, 'file')}, "
        f"{status.embedded:,} of {status.chunks:,} passages with vectors"
    )
    unread = len(pipeline.selector.unread(index))
    if unread:
        return "warn", f"{facts}; {unread:,} could not be read, and `stackroom status` says why"
    is_whole = status.files and status.embedded == status.chunks
    if is_whole or not status.location:
        return "ok", facts
    return "warn", f"{facts}; run `stackroom index`"
