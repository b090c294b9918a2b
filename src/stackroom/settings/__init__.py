"""Every setting. Options, variables and the settings file go in, and a `Settings` comes out.

None comes from a searched folder or the working directory. Start reading with `schema`.
"""

from stackroom.settings.file import settings_file
from stackroom.settings.model_names import DEFAULT_EMBEDDER, ENGLISH_EMBEDDER, TORCH, resolve_model
from stackroom.settings.schema import Scope, Settings, local_model, named_plugins

__all__ = [
    "DEFAULT_EMBEDDER",
    "ENGLISH_EMBEDDER",
    "TORCH",
    "Scope",
    "Settings",
    "local_model",
    "named_plugins",
    "resolve_model",
    "settings_file",
]
