"""Reads settings from STACKROOM_* variables, with pydantic-settings."""

import os
import re
from typing import Any, cast, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings, EnvSettingsSource

from stackroom.errors import SettingsError

_PREFIX = "STACKROOM_"
_COMMA = re.compile(r",(?![^{]*\})")  # one within braces belongs to its pattern


def variable_name(setting: str) -> str:
    return _PREFIX + setting.upper()


def read_variables(schema: type[BaseModel]) -> dict[str, Any]:
    """The values of the schema's fields that have a variable which is not empty."""
    # A source needs only the fields of the class that it is given.
    source = _Variables(cast(type[BaseSettings], schema), env_prefix=_PREFIX, env_ignore_empty=True)
    return source()


class _Variables(EnvSettingsSource):
    """The library's source, which takes lists only as JSON, taught to take plain lists too."""

    def decode_complex_value(self, field_name: str, field: FieldInfo, value: Any) -> Any:
        is_list = get_origin(field.annotation) is tuple
        if is_list and not value.startswith("["):
            return value.split(os.pathsep) if field_name == "folders" else _COMMA.split(value)
        try:
            return super().decode_complex_value(field_name, field, value)
        except ValueError as error:
            raise SettingsError(f"{variable_name(field_name)} is not valid JSON: {error}") from None
