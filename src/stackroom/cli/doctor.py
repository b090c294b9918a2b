"""What `doctor` looks at. This process reads no document: its sealed children do."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anyio
import mcp
from mcp.client.stdio import get_default_environment

from stackroom.cli.clients import places
from stackroom.cli.clients.finding import LIBRARIAN_CLIENT, Found, find
from stackroom.cli.clients.launch import server_entry, status_command
from stackroom.cli.clients.set_ups import SetUp, with_variables
from stackroom.cli.options import load_settings
from stackroom.errors import StackroomError
from stackroom.library import Library
from stackroom.printable import one_line
from stackroom.results import Check
from stackroom.system import programs

_SERVER_SECONDS = 60
_SEAL_ADVICE = {"hook": "only 64-bit Linux offers more", "none": "drop --no-seal"}
_NO_DOWNLOAD = {"STACKROOM_OFFLINE": "1"}


def checks(options: dict[str, Any]) -> Iterator[Check]:
    """Checks the folders that are typed. With none, it checks each client's set-up, and the
    folders in the settings. If there are none of either, it checks a sample.
    """
    try:
        found = Found() if options["folders"] else find()
        for fault in found.faults:
            yield Check(verdict="warn", name="client", finding=fault)
        for group in found.groups():
            yield from _check_clients(group, options)
        if load_settings(options).folders:
            yield from _check_folders(options)
        elif not found.set_ups:
            yield from _check_a_sample(options)
    except StackroomError as error:
        yield Check(verdict="FAIL", name="settings", finding=str(error))


def _check_folders(options: dict[str, Any]) -> list[Check]:
    with Library(load_settings(options)) as library:
        entry = server_entry(options)
        variables = entry.get("env", {}) | {"PATH": os.defpath}  # as a desktop app leaves it
        # The server comes first, since it begins the index.
        server = _check_server([entry["command"], *entry["args"]], variables)
        return [*library.check(), server, _check_seal(options)]


def _check_a_sample(options: dict[str, Any]) -> Iterator[Check]:
    """The sample's index is kept in memory, so that it leaves nothing behind."""
    finding = "no folder is named and no client is set up, so a sample is used"
    yield Check(verdict="warn", name="settings", finding=finding)
    if load_settings(options).backend == "embedded":
        options = options | {"backend": "memory"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "note.md").write_text("A note to search for.", "utf-8")
        yield from _check_folders(options | {"folders": (folder,)})


def _check_clients(group: list[SetUp], options: dict[str, Any]) -> list[Check]:
    """Starts each entry of a group, and then checks the parts that they have in common."""
    results = [_check_entry(set_up) for set_up in group]
    try:
        shared = group[0].shared_options(options)
        with with_variables(group[0].environment()), Library(load_settings(shared)) as library:
            results += [*library.check(), _check_seal(shared)]
    except StackroomError as error:
        results.append(Check(verdict="FAIL", name="settings", finding=str(error)))
    return results


def _check_entry(set_up: SetUp) -> Check:
    """Starts the entry with the command, the variables and the folder that its client would use."""
    variables = _variables_at_launch(set_up)
    folder = set_up.working_folder or str(Path.home())
    program, *arguments = set_up.launcher
    path = programs.as_command(program, folder, variables.get("PATH", os.defpath))
    if not os.path.isdir(folder):
        finding = f"its working folder {folder} is gone; remove the entry, or mend it by hand"
        server = Check(verdict="FAIL", name="server", finding=finding)
    elif path is None:
        finding = f"{program} cannot be started, since it is not there; {_how_to_mend(set_up)}"
        server = Check(verdict="FAIL", name="server", finding=finding)
    else:
        server = _check_server([path, *arguments, "serve", *set_up.arguments], variables, folder)
    finding = f"{set_up.label}, in {set_up.file}: {server.finding}"
    return Check(verdict=server.verdict, name="server", finding=finding)


def _variables_at_launch(set_up: SetUp) -> dict[str, str]:
    if set_up.inherits_variables:
        return set_up.environment()
    variables = get_default_environment()
    if set_up.client == "claude-desktop" and sys.platform != "win32":
        variables["PATH"] = os.defpath  # no shell has prepared a desktop app's PATH
    return variables | set_up.variables


def _how_to_mend(set_up: SetUp) -> str:
    if set_up.client == LIBRARIAN_CLIENT:
        return "run `stackroom librarian` again, with --force"
    if set_up.project:
        return "correct its command by hand"
    command = f"stackroom config {set_up.client} --add"
    if set_up.name != "stackroom":
        command += f" --name {set_up.name}"
    if set_up.file != places.file_in_use(set_up.client).resolve():
        command += f' --file "{set_up.file}"'
    return f"run `{command}` to bring the entry up to date"


def _check_server(
    command: list[str], variables: dict[str, str], folder: str | None = None
) -> Check:
    server = mcp.StdioServerParameters(
        command=command[0], args=command[1:], env=variables | _NO_DOWNLOAD, cwd=folder
    )
    try:
        return anyio.run(_search_once, server)
    except OSError as error:
        finding = f"{command[0]} cannot be started ({error.strerror}); install Stackroom again"
    except Exception:  # the SDK raises groups of all sorts
        finding = "no handshake or no reply; run `stackroom serve` by hand to see why"
    return Check(verdict="FAIL", name="server", finding=finding)


async def _search_once(server: mcp.StdioServerParameters) -> Check:
    started = time.monotonic()
    with anyio.move_on_after(_SERVER_SECONDS):
        async with mcp.Client(server) as client:
            handshake = time.monotonic() - started
            reply = await client.call_tool("vectordb_search", {"query": "note"})
        if reply.is_error:
            finding = one_line(getattr(reply.content[0], "text", ""), 500)
            return Check(verdict="FAIL", name="server", finding=finding)
        finding = f"shook hands in {handshake:.1f} s, and answered a search"
        return Check(verdict="ok", name="server", finding=finding)
    finding = f"no reply in {_SERVER_SECONDS} s; run `stackroom serve` by hand to see why"
    return Check(verdict="FAIL", name="server", finding=finding)


def _check_seal(options: dict[str, Any]) -> Check:
    """Asks `status`, which seals itself as a server would, what level is in force."""
    command = status_command(options | {"json": True})
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if done.returncode:
        return Check(verdict="FAIL", name="seal", finding=one_line(done.stderr, 500))
    facts = json.loads(done.stdout)
    finding = f"{facts['seal']}: {facts['seal_detail']}"
    if facts["seal"] == "kernel":
        return Check(verdict="ok", name="seal", finding=finding)
    return Check(verdict="warn", name="seal", finding=f"{finding}; {_SEAL_ADVICE[facts['seal']]}")
