"""A set-up is an entry in a client's settings that starts `stackroom serve` over stdio."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

import click

from stackroom.cli import serve
from stackroom.cli.clients.launch import is_our_variable
from stackroom.cli.options import given, load_settings
from stackroom.errors import SettingsError

if TYPE_CHECKING:
    from stackroom.settings import Settings

# Programs that run Stackroom on this system. Through others, such as ssh, its folders are not ours.
_LOCAL_PROGRAM = re.compile(r"stackroom|python[\d.]*w?|py|pipx|uvx?", re.IGNORECASE)
_OUR_COMMAND = re.compile(r"stackroom([@=\[].*)?", re.IGNORECASE)  # perhaps with a version
CLIENTS_THAT_DROP_VARIABLES = ("claude-desktop", "codex")


@dataclass(frozen=True)
class SetUp:
    client: str
    name: str
    file: Path
    launcher: list[str]  # the command, and its arguments before `serve`
    arguments: list[str]  # those after `serve`
    variables: dict[str, str] = field(repr=False)
    working_folder: str | None
    project: str | None  # the folder of the one project that it belongs to, if any

    @property
    def label(self) -> str:
        return self.client if self.name == "stackroom" else f"{self.client} ({self.name})"

    @property
    def inherits_variables(self) -> bool:
        """Whether its client hands the server all of its own variables."""
        return self.client not in CLIENTS_THAT_DROP_VARIABLES

    def depends_on_client(self) -> bool:
        """Whether only its client can tell what it means.

        That is so if it has a placeholder, a project, or a relative folder and no working folder.
        """
        settings = [
            value
            for name, value in self.variables.items()
            if is_our_variable(name) and not name.endswith("_KEY")
        ]
        words = [*self.launcher, *self.arguments, *settings, self.working_folder or ""]
        if any(map(has_placeholder, words)) or "--project" in self.arguments:
            return True
        try:
            folders = self.options().get("folders", ())
        except SettingsError:
            return False
        return not all(os.path.isabs(os.path.expanduser(folder)) for folder in folders)

    def options(self) -> dict[str, Any]:
        """The options that it gives to `serve`. Relative paths start from its working folder."""
        options = self._typed_options()
        if "folders" in options:
            options["folders"] = tuple(map(self._from_working_folder, options["folders"]))
        if "config" in options:
            options["config"] = self._from_working_folder(options["config"])
        for model in ("embedder", "reranker"):
            if options.get(model, "").startswith("."):
                options[model] = self._from_working_folder(options[model])
        return options

    def shared_options(self, overrides: dict[str, Any]) -> dict[str, Any]:
        """Those of its options that every command takes, under the ones that were just typed."""
        return serve.settings_among(self.options()) | given(overrides)

    def settings(self, overrides: dict[str, Any]) -> Settings:
        """The settings that its server would have, under the options that were just typed."""
        with with_variables(self.environment()):
            return load_settings(self.shared_options(overrides))

    def environment(self) -> dict[str, str]:
        """This process's variables, with Stackroom's own as its server would have them."""
        inherited = {
            name: value
            for name, value in os.environ.items()
            if self.inherits_variables or not is_our_variable(name)
        }
        return inherited | self.variables

    def _typed_options(self) -> dict[str, Any]:
        try:
            context = serve.serve.make_context("serve", list(self.arguments), help_option_names=[])
        except click.UsageError as error:
            fault = error.format_message().rstrip(".")
            raise SettingsError(
                f"the entry {self.name} in {self.file} cannot start ({fault}); "
                "mend it, or replace it with `stackroom config --write`"
            ) from None
        typed = click.core.ParameterSource.COMMANDLINE
        return given(
            {
                name: value
                for name, value in context.params.items()
                if context.get_parameter_source(name) == typed
            }
        )

    def _from_working_folder(self, path: str) -> str:
        return os.path.join(self.working_folder or "", os.path.expanduser(path))


def from_entry(
    client: str, name: str, file: Path, entry: Any, project: str | None = None
) -> SetUp | None:
    """The set-up that an entry describes, or None if it does not start Stackroom here."""
    words = command_of(entry)
    if "serve" not in words[1:]:
        return None
    position = words.index("serve", 1)
    launcher = words[:position]
    programs = [PureWindowsPath(word).stem for word in launcher]  # it knows both kinds of slash
    if not _LOCAL_PROGRAM.fullmatch(programs[0]) or not _OUR_COMMAND.fullmatch(programs[-1]):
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
        project=project,
    )


def command_of(entry: Any) -> list[str]:
    """An entry's command and arguments. One that has a URL instead gives an empty list."""
    if not isinstance(entry, dict) or "command" not in entry:
        return []
    arguments = entry["args"] if isinstance(entry.get("args"), list) else []
    return [str(word) for word in (entry["command"], *arguments)]


def has_placeholder(text: str) -> bool:
    """Whether it holds something like ${workspaceFolder}, which a client fills in."""
    return "${" in text


@contextmanager
def with_variables(variables: Mapping[str, str]) -> Iterator[None]:
    """Gives this process exactly these variables for a while."""
    before = dict(os.environ)
    _replace_variables(variables)
    try:
        yield
    finally:
        _replace_variables(before)


def _replace_variables(variables: Mapping[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)
