"""Parts that other packages offer by entry point. Nothing of theirs is imported until the user approves it."""

from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from stackroom import locations, userdata
from stackroom.errors import SettingsError
from stackroom.settings import Settings

KINDS = ("reader", "chunker", "embedder", "reranker", "backend")


class Plugin(NamedTuple):
    kind: str
    entry: metadata.EntryPoint

    @property
    def origin(self) -> str:
        """What an approval is tied to."""
        return f"{self.entry.dist.name} {self.entry.dist.version}" if self.entry.dist else "unknown"

    def is_approved(self) -> bool:
        return self.origin in _approvals().get(self.entry.name, ())

    def make(self, settings: Settings) -> Any:
        try:
            return self.entry.load()(settings)
        except Exception as error:  # it is someone else's code
            raise SettingsError(
                f"the plugin {self.entry.name} failed to load: {error!r}. Mend or drop it"
            ) from error


def approvals_file() -> Path:
    return locations.config() / "plugins.json"


def offered() -> list[Plugin]:
    entries = metadata.entry_points()
    return [
        Plugin(kind, entry)
        for kind in KINDS
        for entry in entries.select(group=f"stackroom.{kind}s")
    ]


def approved(kind: str, name: str) -> Plugin:
    named = [plugin for plugin in offered() if plugin.kind == kind and plugin.entry.name == name]
    if not named:
        hub = (
            "A hub id is like owner/model, a folder starts with / or ./, and "
            if kind in KINDS[2:4]
            else ""
        )
        raise SettingsError(
            f"there is no {kind} named {name!r}. {hub}`stackroom plugins` lists the plugins"
        )
    if plugin := next(filter(Plugin.is_approved, named), None):
        return plugin
    raise SettingsError(
        f"the plugin {name}, from {named[0].origin}, is not approved. If you trust it, run "
        f"`stackroom plugins approve {name}`"
    )


def set_approved(name: str, is_approved: bool) -> None:
    from filelock import FileLock  # not at the top, where every handshake would wait for it

    origins = sorted({plugin.origin for plugin in offered() if plugin.entry.name == name})
    if is_approved and len(origins) != 1:
        fault = (
            f"is offered by {' and '.join(origins)}; uninstall one"
            if origins
            else "is not installed"
        )
        raise SettingsError(f"the plugin {name!r} {fault}. `stackroom plugins` lists the plugins")
    with FileLock(locations.private_folder(locations.config()) / "plugins.lock"):
        approvals = {key: value for key, value in _approvals().items() if key != name}
        approvals |= {name: origins} if is_approved else {}
        userdata.save(approvals_file(), "approved", approvals)


def _approvals() -> dict[str, list[str]]:
    return userdata.load(approvals_file(), "approved", userdata.lists) or {}
