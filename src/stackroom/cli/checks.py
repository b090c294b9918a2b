"""What `doctor` looks at. This process reads no document: its sealed children do."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import anyio
import mcp

from stackroom import locations
from stackroom.cli.launch import server_entry
from stackroom.cli.options import load_settings
from stackroom.engine import Engine
from stackroom.errors import PartError, StackroomError
from stackroom.library import Library
from stackroom.parts import part_errors
from stackroom.printable import counted, one_line

Row = tuple[str, str, str]  # a verdict, what was checked, and what was found
_Finding = tuple[str, str]


def checks(options: dict[str, Any]) -> Iterator[Row]:
    with ExitStack() as stack:
        try:
            if not load_settings(options).folders:
                sample = stack.enter_context(tempfile.TemporaryDirectory())
                Path(sample, "note.md").write_text("A note to search for.", "utf-8")
                options = options | {"folders": (sample,)}
                options["backend"] = (
                    "memory" if load_settings(options).backend == "embedded" else options["backend"]
                )
                yield "warn", "settings", "no folder is named, so a sample is used"
            engine = stack.enter_context(Library(load_settings(options)))._engine
        except StackroomError as error:
            yield "FAIL", "settings", str(error)
            return
        steps: dict[str, Callable[[], _Finding]] = {
            "folders": lambda: _folders(engine),
            "embedder": lambda: _embedder(engine),
            "backend": lambda: _backend(engine),
            "reranker": lambda: _reranker(engine),
            "watcher": lambda: _watcher(engine),
            "server": lambda: anyio.run(_server, server_entry(options, "--offline")),
            "index": lambda: _index(engine),
            "seal": lambda: _seal(server_entry(options)),
        }
        for name, step in steps.items():
            try:
                verdict, finding = step()
            except (StackroomError, OSError) as error:
                fix = (
                    ". Check that its server runs, and the URL and key"
                    if getattr(engine.settings, f"{name}_url", None)
                    else ""
                )
                verdict, finding = "FAIL", f"{error}{fix}"
            yield verdict, name, one_line(finding, 500)


def _folders(engine: Engine) -> _Finding:
    engine.folders.require_present()
    for root in engine.folders.roots:
        if not os.access(root.path, os.R_OK | os.X_OK):
            return "FAIL", f"{root.path} may not be read; change its permissions"
    if engine.visibility.fault:
        return "FAIL", f"{engine.visibility.fault} Add it there, or correct --scope or --team"
    return "ok", ", ".join(str(root.path) for root in engine.folders.roots)


def _embedder(engine: Engine) -> _Finding:
    side = engine.meaning.open(engine.stores.get())
    side.check_width(vector := side.embedder.embed_query("ready"))
    return (
        "ok",
        f"{engine.settings.embedder_url or engine.settings.embedder}, {len(vector)} dimensions",
    )


def _backend(engine: Engine) -> _Finding:
    if not (side := engine.meaning.opened):
        return "warn", "not checked, since the embedder does not work"
    with part_errors("backend"):
        return "ok", f"{engine.settings.backend}, {counted(side.backend.count(), 'vector')}"


def _reranker(engine: Engine) -> _Finding:
    if reranking := engine.retriever.reranking:
        reranking.logits("ready", ["ready"])
    return "ok", engine.settings.reranker_url or engine.settings.reranker


def _watcher(engine: Engine) -> _Finding:
    with suppress(FileNotFoundError):
        limit = int(Path("/proc/sys/fs/inotify/max_user_watches").read_bytes())
        needed = sum(1 for root in engine.folders.roots for _ in os.walk(root.path))
        if needed > limit // 2:  # other programs draw on the same allowance
            fix = f"run `sudo sysctl fs.inotify.max_user_watches={4 * needed}`"
            return (
                "warn",
                f"{needed:,} folders against {limit:,} watches, so it may fall back to slower polling; {fix}",
            )
        return "ok", f"{needed:,} of {limit:,} watches needed"
    return "ok", "this system sets no limit"


async def _server(entry: dict[str, Any]) -> _Finding:
    # As bare as a desktop app would leave it.
    variables = entry.get("env", {}) | {"PATH": os.defpath}
    server = mcp.StdioServerParameters(command=entry["command"], args=entry["args"], env=variables)
    started = time.monotonic()
    try:
        with anyio.fail_after(60):
            async with mcp.Client(server) as client:
                handshake = time.monotonic() - started
                reply = await client.call_tool("vectordb_search", {"query": "note"})
    except Exception as error:  # the SDK raises groups of all sorts
        raise PartError(
            "no handshake or no reply; run `stackroom serve` by hand to see why"
        ) from error
    if reply.is_error:
        return "FAIL", getattr(reply.content[0], "text", "")
    return "ok", f"shook hands in {handshake:.1f} s, and answered a search"


def _index(engine: Engine) -> _Finding:
    status = engine.status()
    engine.corrections.current(engine.stores.get())
    if shutil.disk_usage(locations.private_folder(locations.cache())).free < 100e6:
        return (
            "FAIL",
            f"under 100 MB is free in {locations.cache()}; make room, or run `stackroom clean`",
        )
    facts = f"{counted(status.files, 'file')}, {status.embedded:,} of {status.chunks:,} passages with vectors"
    if unreadable := len(engine.selector.unreadable(engine.stores.get())):
        return "warn", f"{facts}; {unreadable:,} could not be read, and `stackroom status` says why"
    is_whole = status.files and status.embedded == status.chunks
    return (
        ("ok", facts)
        if is_whole or not engine.meaning.on_disk
        else ("warn", f"{facts}; run `stackroom index`")
    )


def _seal(entry: dict[str, Any]) -> _Finding:
    arguments = list(entry["args"])
    arguments[arguments.index("serve")] = "status"
    done = subprocess.run(
        [entry["command"], *arguments, "--json"], capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        return "FAIL", done.stderr
    facts = json.loads(done.stdout)
    fix = {"kernel": "", "hook": "; only 64-bit Linux offers more", "none": "; drop --no-seal"}[
        facts["seal"]
    ]
    return "warn" if fix else "ok", f"{facts['seal']}: {facts['seal_detail']}{fix}"
