"""Every setting, and where settings come from: never a searched folder or the working directory.

schema       `Settings` itself
checks       what a single value must be like, and the wording of a fault
file         reads the settings file
changes      follows that file for the settings that hide files
variables    reads the STACKROOM_* variables
model_names  tells a hub model from a folder
named_parts  which models and plugins a `Settings` calls for
"""

from stackroom.settings.file import settings_file
from stackroom.settings.model_names import DEFAULT_EMBEDDER, ENGLISH_EMBEDDER, TORCH, resolve_model
from stackroom.settings.named_parts import local_model, named_plugins
from stackroom.settings.schema import Scope, Settings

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
