"""Finds the Stackroom servers that the user's clients are set up to start.

Only the user's own settings are read, and the files that `config` and `librarian` have written.
A project's file in the working directory is not, since `doctor` runs what it finds.
"""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import click

from stackroom import locations, userdata
from stackroom.cli import client_places, clients, serve
from stackroom.cli.launch import is_our_variable
from stackroom.cli.options import given
from stackroom.errors import SettingsError

LIBRARIAN = "librarian"  # stands in for a client's name where a sub-agent's file is meant

# Programs that run Stackroom on this system. Through others, such as ssh, its folders are not ours.
_LOCAL_PROGRAM = re.compile(r"stackroom|python[\d.]*w?|uvx?", re.IGNORECASE)
_CLIENTS_THAT_DROP_VARIABLES = ("claude-desktop", "codex")


@dataclass(frozen=True)
class SetUp:
    """One entry in a client's settings that starts `stackroom serve` over stdio."""

    client: str
    name: str
    file: Path
    launcher: list[str]  # the command, and its arguments before `serve`
    arguments: list[str]  # those after `serve`
    variables: dict[str, str] = field(repr=False)
    working_folder: str | None

    @property
    def label(self) -> str:
        return self.client if self.name == "stackroom" else f"{self.client} ({self.name})"

    @property
    def has_placeholders(self) -> bool:
        """Whether it holds something like ${workspaceFolder}, which only its client can fill in."""
        return any("${" in word for word in (*self.launcher, *self.arguments))

    def options(self) -> dict[str, Any]:
        """The options that the entry gives to `serve`, with its folders made absolute."""
        try:
            context = serve.serve.make_context("serve", list(self.arguments), help_option_names=[])
        except click.UsageError as error:
            fault = error.format_message().rstrip(".")
            raise SettingsError(
                f"the entry {self.name} in {self.file} cannot start ({fault}); "
                "mend it, or replace it with `stackroom config --write`"
            ) from None
        typed = click.core.ParameterSource.COMMANDLINE
        options = given(
            {
                name: value
                for name, value in context.params.items()
                if context.get_parameter_source(name) == typed
            }
        )
        if "folders" in options and self.working_folder:
            options["folders"] = tuple(
                os.path.join(self.working_folder, os.path.expanduser(folder))
                for folder in options["folders"]
            )
        return options

    def environment(self) -> dict[str, str]:
        """The variables that the client would start the server with."""
        inherited = dict(os.environ)
        if self.client in _CLIENTS_THAT_DROP_VARIABLES:
            inherited = {name: inherited[name] for name in inherited if not is_our_variable(name)}
        if self.client == "claude-desktop" and sys.platform != "win32":
            inherited["PATH"] = os.defpath  # no shell has prepared a desktop app's PATH
        return inherited | self.variables


@dataclass
class Found:
    set_ups: list[SetUp] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # why a file or an entry was left out

    def groups(self) -> list[list[SetUp]]:
        """The set-ups, with those that have the same arguments and variables put together."""
        groups: dict[object, list[SetUp]] = {}
        for each in self.set_ups:
            key = (tuple(each.arguments), frozenset(each.variables.items()), each.working_folder)
            groups.setdefault(key, []).append(each)
        return list(groups.values())


def find() -> Found:
    found = Found()
    for client, file in _files():
        try:
            in_file = list(_set_ups_in(client, file))
        except (ValueError, OSError) as error:
            found.faults.append(f"{file} cannot be read ({error}); name the folders yourself")
            continue
        for set_up in in_file:
            if set_up.has_placeholders:
                found.faults.append(
                    f"{set_up.label} fills in a part of its entry; name its folders yourself"
                )
            else:
                found.set_ups.append(set_up)
    return found


def named(client: str, name: str, file: Path) -> SetUp | None:
    """The set-up that the file holds under this name, for all projects."""
    try:
        for listed_name, entry, project in clients.entries(client, file):
            if listed_name == name and project is None:
                return from_entry(client, name, file, entry)
    except (ValueError, OSError):
        pass  # writing to the file fails for the same cause, and says so
    return None


def from_entry(
    client: str, name: str, file: Path, entry: Any, project: str | None = None
) -> SetUp | None:
    """The set-up that an entry describes, or None if it does not start Stackroom here."""
    if not isinstance(entry, dict) or not isinstance(entry.get("args"), list):
        return None
    words = [str(word) for word in (entry.get("command"), *entry["args"])]
    if "serve" not in words[1:]:
        return None
    position = words.index("serve", 1)
    launcher = words[:position]
    programs = [PureWindowsPath(word).stem for word in launcher]  # it knows both kinds of slash
    if not _LOCAL_PROGRAM.fullmatch(programs[0]) or programs[-1].lower() != "stackroom":
        return None
    variables = entry["env"] if isinstance(entry.get("env"), dict) else {}
    return SetUp(
        client=client,
        name=name,
        file=file,
        launcher=launcher,
        arguments=words[position + 1 :],
        variables={key: str(value) for key, value in variables.items()},
        working_folder=entry.get("cwd") or project,
    )


def remember(client: str, file: Path) -> None:
    """Records a file in an unusual place that was given an entry, so that `find` reads it too."""
    files = _remembered()
    known = files.setdefault(client, [])
    if str(file.resolve()) not in known:
        known.append(str(file.resolve()))
        userdata.save(_record(), "files", files)


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Gives this process exactly these variables for a while."""
    before = dict(os.environ)
    _replace_environment(variables)
    try:
        yield
    finally:
        _replace_environment(before)


def _replace_environment(variables: Mapping[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


def _record() -> Path:
    return locations.config() / "clients.json"


def _remembered() -> dict[str, list[str]]:
    return userdata.load(_record(), "files", userdata.lists) or {}


def _files() -> list[tuple[str, Path]]:
    """Each file that may hold an entry, with its client."""
    files = [(client, client_places.file_in_use(client)) for client in client_places.CLIENTS]
    files.append((LIBRARIAN, client_places.librarian_file()))
    for client, names in _remembered().items():
        files += [(client, Path(name)) for name in names]
    existing = [(client, file.resolve()) for client, file in files if file.is_file()]
    return list(dict.fromkeys(existing))


def _set_ups_in(client: str, file: Path) -> Iterator[SetUp]:
    if b"stackroom" not in file.read_bytes().lower():
        return  # so a file that we cannot parse, and that is no concern of ours, is no fault
    listed = clients.agent_entries(file) if client == LIBRARIAN else clients.entries(client, file)
    for name, entry, project in listed:
        set_up = from_entry(client, name, file, entry, project)
        if set_up:
            yield set_up
