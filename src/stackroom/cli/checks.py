"""What `doctor` looks at. This process reads no document: its sealed children do."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import anyio
import mcp

from stackroom.cli.launch import server_entry
from stackroom.cli.options import load_settings
from stackroom.errors import StackroomError
from stackroom.library import Library
from stackroom.printable import one_line
from stackroom.results import Check

_SERVER_SECONDS = 60
_SEAL_ADVICE = {"hook": "only 64-bit Linux offers more", "none": "drop --no-seal"}


def checks(options: dict[str, Any]) -> Iterator[Check]:
    with ExitStack() as stack:
        try:
            if not load_settings(options).folders:
                options = _with_sample(options, stack.enter_context(tempfile.TemporaryDirectory()))
                finding = "no folder is named, so a sample is used"
                yield Check(verdict="warn", name="settings", finding=finding)
            library = stack.enter_context(Library(load_settings(options)))
            offline_entry, entry = server_entry(options, "--offline"), server_entry(options)
        except StackroomError as error:
            yield Check(verdict="FAIL", name="settings", finding=str(error))
            return
        server = anyio.run(_server, offline_entry)  # first, since it begins the index
        yield from library.check()
        yield server
        yield _seal(entry)


def _with_sample(options: dict[str, Any], folder: str) -> dict[str, Any]:
    """The sample's index is kept in memory, so that it leaves nothing behind."""
    Path(folder, "note.md").write_text("A note to search for.", "utf-8")
    options = options | {"folders": (folder,)}
    is_embedded = load_settings(options).backend == "embedded"
    return options | {"backend": "memory"} if is_embedded else options


async def _server(entry: dict[str, Any]) -> Check:
    variables = entry.get("env", {}) | {"PATH": os.defpath}  # as bare as a desktop app leaves it
    server = mcp.StdioServerParameters(command=entry["command"], args=entry["args"], env=variables)
    started = time.monotonic()
    try:
        with anyio.fail_after(_SERVER_SECONDS):
            async with mcp.Client(server) as client:
                handshake = time.monotonic() - started
                reply = await client.call_tool("vectordb_search", {"query": "note"})
    except Exception:  # the SDK raises groups of all sorts
        finding = "no handshake or no reply; run `stackroom serve` by hand to see why"
        return Check(verdict="FAIL", name="server", finding=finding)
    if reply.is_error:
        finding = one_line(getattr(reply.content[0], "text", ""), 500)
        return Check(verdict="FAIL", name="server", finding=finding)
    finding = f"shook hands in {handshake:.1f} s, and answered a search"
    return Check(verdict="ok", name="server", finding=finding)


def _seal(entry: dict[str, Any]) -> Check:
    """Asks `status`, started as the server would be, which level is in force."""
    arguments = list(entry["args"])
    arguments[arguments.index("serve")] = "status"
    command = [entry["command"], *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if done.returncode:
        return Check(verdict="FAIL", name="seal", finding=one_line(done.stderr, 500))
    facts = json.loads(done.stdout)
    finding = f"{facts['seal']}: {facts['seal_detail']}"
    if facts["seal"] == "kernel":
        return Check(verdict="ok", name="seal", finding=finding)
    return Check(verdict="warn", name="seal", finding=f"{finding}; {_SEAL_ADVICE[facts['seal']]}")
