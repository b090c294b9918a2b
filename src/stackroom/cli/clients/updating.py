"""What `config` keeps of an entry that is already there, and what it says that it has dropped."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stackroom.cli.clients import files
from stackroom.cli.clients.launch import as_arguments
from stackroom.cli.clients.set_ups import SetUp, command_of, from_entry, has_placeholder
from stackroom.cli.options import given
from stackroom.errors import SettingsError


@dataclass
class StoredEntry:
    """An entry that is in a client's file, and that `config` may replace."""

    file: Path
    command: list[str]
    set_up: SetUp | None  # None if it starts Stackroom in a way that we cannot follow

    def kept_variables(self) -> dict[str, str]:
        """The variables that the new entry keeps, as far as their values are known here."""
        variables = self.set_up.variables if self.set_up else {}
        return {name: value for name, value in variables.items() if not has_placeholder(value)}

    def with_added(self, options: dict[str, Any]) -> dict[str, Any]:
        """Its options with these added. A list grows; any other value is replaced."""
        if not self.set_up or self.set_up.depends_on_client():
            raise SettingsError(
                f"only the client can tell what the entry in {self.file} means; "
                "add the folder there by hand, or replace the entry with --write"
            )
        # A list may also come from a variable or a settings file, and an option would hide that.
        settings = self.set_up.settings({})
        joined = self.set_up.options() | {"folders": tuple(map(str, settings.folders))}
        for name, value in given(options).items():
            if isinstance(value, tuple):
                value = tuple(dict.fromkeys((*map(str, getattr(settings, name)), *value)))
            joined[name] = value
        return joined

    def dropped(self, new: SetUp | None) -> list[str]:
        """One line for each folder, option and variable that it has and the new entry lacks."""
        old = self.set_up
        everything = [f"Dropped: {shlex.join(self.command)}"]
        if not old:
            return everything
        try:
            lines = everything if old.depends_on_client() else _dropped_settings(old, new)
        except SettingsError:
            lines = everything
        return lines + _dropped_variables(old, new)


def stored_entry(client: str, name: str, file: Path) -> StoredEntry | None:
    """The entry of this name for all projects, if the file has one that starts a program."""
    try:
        for listed_name, entry, project in files.entries(client, file):
            if listed_name == name and project is None and command_of(entry):
                return StoredEntry(file, command_of(entry), from_entry(client, name, file, entry))
    except (ValueError, OSError):
        pass  # writing to the file fails for the same cause, and says so
    return None


def _dropped_settings(old: SetUp, new: SetUp | None) -> list[str]:
    kept_folders = set(map(os.path.realpath, new.settings({}).folders)) if new else set()
    lines = [
        f"No longer searched: {folder}"
        for folder in old.settings({}).folders
        if os.path.realpath(folder) not in kept_folders
    ]
    new_options = new.options() if new else {}
    for name, value in old.options().items():
        if isinstance(value, tuple):
            lost = tuple(item for item in value if item not in new_options.get(name, ()))
        else:
            lost = () if value == new_options.get(name) else value
        if name != "folders" and lost != ():
            lines.append(f"Dropped: {shlex.join(as_arguments(name, lost))}")
    return lines


def _dropped_variables(old: SetUp, new: SetUp | None) -> list[str]:
    """Only names are given, since a value may be a key."""
    kept = new.variables if new else {}
    lost = [name for name, value in old.variables.items() if kept.get(name) != value]
    return [f"Dropped: the earlier value of {name}" for name in lost]
