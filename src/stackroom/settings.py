"""Every setting, and where settings come from: never a searched folder or the working directory."""

import difflib
import ipaddress
import json
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from stackroom import locations
from stackroom.errors import SettingsError

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-small-english-r2"
_MODELS = ("embedder",)


def _absolute(pattern: str) -> str:
    if not os.path.isabs(os.path.expanduser(pattern)):
        raise ValueError(
            "a relative pattern is refused, since it would change with the folder served; start with / or ~"
        )
    return pattern


def _url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not url.isprintable():
        raise ValueError("it should be like http://127.0.0.1:8080")
    return url.rstrip("/")


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


_AbsolutePattern = Annotated[str, AfterValidator(_absolute)]
_Url = Annotated[str, AfterValidator(_url)]


class Scope(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    include: tuple[_AbsolutePattern, ...] | None = None
    exclude: tuple[_AbsolutePattern, ...] = ()


class Settings(BaseModel):
    """`Settings(...)` holds just what it is given; `Settings.load(...)` also reads the file and the environment."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    folders: tuple[Path, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    description: str = Field("", max_length=500)

    pdf_engine: Literal["pdfium", "pypdf"] = "pdfium"
    chunk_size: int = Field(1000, ge=100, le=20_000)

    embedder: str = Field(DEFAULT_EMBEDDER, min_length=1)
    dimensions: int = Field(512, ge=8, le=8192)
    threads: int | None = Field(None, ge=1, le=256)
    offline: bool = False

    poll: bool = False

    scopes: dict[str, Scope] = {}
    teams: dict[str, tuple[_AbsolutePattern, ...]] = {}
    scope: str | None = None
    team: tuple[str, ...] = ()

    no_seal: bool = False
    require_seal: bool = False
    allow_remote: bool = False
    log_queries: bool = False

    chat_url: _Url | None = None
    chat_model: str = "default"
    chat_api_key: str | None = Field(None, repr=False)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise SettingsError("; ".join(map(_explain, error.errors()))) from None

    @classmethod
    def load(cls, config: str | Path | None = None, **overrides: Any) -> Self:
        """Arguments go over `STACKROOM_*` variables, and those over the file. An argument of None is left out."""
        given = {name: value for name, value in overrides.items() if value is not None}
        return cls(**{**_from_file(config), **_from_environment(), **given})

    @property
    def local_models(self) -> list[str]:
        """Those that run on the built-in graph, and so must be fetched and prepared."""
        return [self.embedder] if self.embedder != "hashing" else []

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for name, url in self:
            if name.endswith("_url") and url and not (self.allow_remote or _is_loopback(url)):
                raise ValueError(
                    f"{name} is not on this machine, and your text would go to it; if you mean that, add --allow-remote"
                )
        if self.no_seal and self.require_seal:
            raise ValueError("no_seal and require_seal contradict each other; drop one")
        return self

    @field_validator("team", mode="before")
    @classmethod
    def _one_or_more(cls, team: object) -> object:
        return [team] if isinstance(team, str) else team

    @field_validator("folders")
    @classmethod
    def _resolve_folders(cls, folders: tuple[Path, ...]) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(Path(os.path.realpath(os.path.expanduser(folder))) for folder in folders))

    @field_validator(*_MODELS, mode="before")
    @classmethod
    def _resolve_model(cls, model: object) -> object:
        return resolve_model(os.fspath(model)) if isinstance(model, str | Path) else model


def resolve_model(model: str, base: Path = Path()) -> str:
    """A model's folder must look like a path, so that nothing in the working directory can pose as a hub model."""
    is_path = model.startswith(("~", ".")) or os.path.isabs(model)
    return os.path.realpath(base / os.path.expanduser(model)) if is_path else model


def settings_file(config: str | Path | None = None) -> Path:
    named = config or os.environ.get("STACKROOM_CONFIG")
    return Path(os.path.expanduser(named)).resolve() if named else locations.config() / "settings.toml"


def _from_file(config: str | Path | None) -> dict[str, Any]:
    file = settings_file(config)
    if not (config or os.environ.get("STACKROOM_CONFIG") or file.exists()):
        return {}
    try:
        values = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"cannot read the settings file {file}: {error.strerror}. Check --config") from None
    except ValueError as error:
        raise SettingsError(f"the settings file {file} is not valid TOML in UTF-8: {error}") from None
    # Paths in the file are relative to the file, since a desktop app starts its servers anywhere.
    if isinstance(folders := values.get("folders"), list):
        values["folders"] = [file.parent / os.path.expanduser(str(folder)) for folder in folders]
    return values | {
        name: resolve_model(values[name], file.parent) for name in _MODELS if isinstance(values.get(name), str)
    }


def _from_environment() -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, field in Settings.model_fields.items():
        if text := os.environ.get(variable := f"STACKROOM_{name.upper()}"):
            values[name] = text
            if field.default == () and not text.startswith("["):
                values[name] = text.split(os.pathsep if name == "folders" else ",")
            elif field.default in ((), {}):
                try:
                    values[name] = json.loads(text)
                except ValueError as error:
                    raise SettingsError(f"{variable} is not valid JSON: {error}") from None
    return values


def _explain(fault: Any) -> str:
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        close = difflib.get_close_matches(name, Settings.model_fields, 1)
        return f"there is no setting {name!r}; " + (f"did you mean {close[0]!r}?" if close else "see docs/settings.md")
    message = fault["msg"].removeprefix("Value error, ").replace("valid tuple", "list").replace("Input", "it")
    return f"the setting {name} is {fault['input']!r}, but {message}" if name else str(message)
