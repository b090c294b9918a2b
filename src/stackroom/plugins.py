"""Parts that other packages offer by entry point.

Nothing of such a package is imported until the user approves it, and an approval holds for one
version only.
"""

from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from stackroom.errors import SettingsError
from stackroom.settings import Settings
from stackroom.system import locations, userdata

KINDS = ("reader", "chunker", "embedder", "reranker", "backend")
_HOW_TO_LIST = "`stackroom plugins` lists the plugins"


class Plugin(NamedTuple):
    """An installed plugin, which may or may not be approved."""

    kind: str
    entry: metadata.EntryPoint

    @property
    def origin(self) -> str:
        """The name and version of its package, which is what an approval is tied to."""
        package = self.entry.dist
        if package is None:
            return "unknown"
        return f"{package.name} {package.version}"

    def is_approved(self) -> bool:
        return self.origin in _approvals().get(self.entry.name, ())

    def make(self, settings: Settings) -> Any:
        """Imports the plugin and makes its part."""
        try:
            factory = self.entry.load()
            return factory(settings)
        except Exception as error:  # it is someone else's code, and may raise anything
            raise SettingsError(
                f"the plugin {self.entry.name} failed to load: {error!r}. Mend or drop it"
            ) from error


def offered() -> list[Plugin]:
    """Every installed plugin. None of them is imported."""
    entries = metadata.entry_points()
    return [
        Plugin(kind, entry)
        for kind in KINDS
        for entry in entries.select(group=f"stackroom.{kind}s")
    ]


def approved(kind: str, name: str) -> Plugin:
    """The plugin of this kind and name. Raises `SettingsError` if it is missing or not approved."""
    named = [plugin for plugin in offered() if plugin.kind == kind and plugin.entry.name == name]
    if not named:
        advice = _HOW_TO_LIST
        if kind in ("embedder", "reranker"):
            advice = f"A hub id is like owner/model, a folder starts with / or ./, and {advice}"
        raise SettingsError(f"there is no {kind} named {name!r}. {advice}")
    for plugin in named:
        if plugin.is_approved():
            return plugin
    raise SettingsError(
        f"the plugin {name}, from {named[0].origin}, is not approved. If you trust it, run "
        f"`stackroom plugins approve {name}`"
    )


def set_approved(name: str, is_approved: bool) -> None:
    """Approves the installed version of a plugin, or revokes the approval."""
    from filelock import FileLock  # not at the top, where every handshake would wait for it

    origin = _only_origin(name) if is_approved else None
    with FileLock(locations.private_folder(locations.config()) / "plugins.lock"):
        approvals = _approvals()
        approvals.pop(name, None)
        if origin is not None:
            approvals[name] = [origin]
        userdata.save(approvals_file(), "approved", approvals)


def _only_origin(name: str) -> str:
    """The one package that offers a plugin. With several, it is unclear which the user trusts."""
    origins = sorted({plugin.origin for plugin in offered() if plugin.entry.name == name})
    if not origins:
        raise SettingsError(f"the plugin {name!r} is not installed. {_HOW_TO_LIST}")
    if len(origins) > 1:
        packages = " and ".join(origins)
        raise SettingsError(
            f"the plugin {name!r} is offered by {packages}; uninstall one. {_HOW_TO_LIST}"
        )
    return origins[0]


def approvals_file() -> Path:
    return locations.config() / "plugins.json"


def _approvals() -> dict[str, list[str]]:
    """The approved origins of each plugin's name."""
    return userdata.load(approvals_file(), "approved", userdata.lists) or {}
