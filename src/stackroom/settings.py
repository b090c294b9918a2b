"""Every setting, and where settings come from: never a searched folder or the working directory."""

import difflib
import ipaddress
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from stackroom import locations
from stackroom.errors import SettingsError

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-small-english-r2"
TORCH = "sentence-transformers:"
_MODELS = ("embedder", "reranker")
_BUILT_IN = {
    "chunker": ("structure", "window"),
    "embedder": ("hashing",),
    "reranker": ("none",),
    "backend": ("embedded", "memory", "chroma", "qdrant"),
}


def _absolute(pattern: str) -> str:
    if not os.path.isabs(os.path.expanduser(pattern)):
        raise ValueError(
            "a relative pattern is refused, since it would change with the folder served; start with / or ~"
        )
    return pattern


def _url(url: str) -> str:
    parts = urlsplit(url)
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or parts.port == 0
        or not url.isprintable()
    ):
        raise ValueError("it should be like http://127.0.0.1:8080")
    return url.rstrip("/")


def _key(key: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise ValueError("it must be printable ASCII, to fit in an HTTP header")
    return key.strip()


def _collection(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{1,200}[A-Za-z0-9]", name, re.ASCII) or ".." in name:
        raise ValueError(
            "it needs three or more letters and digits, with nothing but - _ . between them"
        )
    return name


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


_AbsolutePattern = Annotated[str, AfterValidator(_absolute)]
_Key = Annotated[str, AfterValidator(_key)]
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
    readers: tuple[str, ...] = ()
    max_file_mb: float = Field(256.0, gt=0, le=1e6)
    max_unpacked_mb: float = Field(512.0, gt=0, le=1e6)
    max_pages: int = Field(20_000, ge=1)
    max_nesting: int = Field(2000, ge=1, le=100_000)
    max_file_seconds: float = Field(120.0, gt=0, le=86_400)
    max_parser_mb: int = Field(4096, ge=256, le=1_000_000)

    chunker: str = "structure"
    chunk_size: int = Field(1000, ge=100, le=20_000)
    window_tokens: int = Field(512, ge=16, le=32_768)
    window_overlap: int = Field(50, ge=0)
    tokenizer: Literal["model", "characters", "server"] = "model"

    embedder: str = Field(DEFAULT_EMBEDDER, min_length=1)
    embedder_url: _Url | None = None
    embedder_api_key: _Key | None = Field(None, repr=False)
    query_prefix: str | None = None
    passage_prefix: str | None = None
    dimensions: int = Field(512, ge=8, le=8192)
    threads: int | None = Field(None, ge=1, le=256)
    offline: bool = False

    reranker: str = Field("none", min_length=1)
    reranker_url: _Url | None = None
    reranker_api_key: _Key | None = Field(None, repr=False)

    backend: str = "embedded"
    backend_url: _Url | None = None
    backend_api_key: _Key | None = Field(None, repr=False)
    collection: Annotated[str, AfterValidator(_collection)] | None = None
    shards: int | None = Field(None, ge=1)
    replicas: int | None = Field(None, ge=1)

    fusion: Literal["sum", "rrf"] = "sum"
    min_similarity: float | None = Field(None, ge=-1, le=1)
    time_budget: float = Field(1.0, gt=0, le=600)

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
    chat_api_key: _Key | None = Field(None, repr=False)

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

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for name, url in self:
            if name.endswith("_url") and url and not (self.allow_remote or _is_loopback(url)):
                raise ValueError(
                    f"{name} is not on this machine, and your text would go to it; if you mean that, add --allow-remote"
                )
        if self.chunker == "window" and self.window_overlap > self.window_tokens // 2:
            raise ValueError("window_overlap is over half of window_tokens; lower it")
        if self.tokenizer == "server" and not self.embedder_url:
            raise ValueError("the tokenizer `server` is that of --embedder-url; pass one")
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
        return tuple(
            dict.fromkeys(Path(os.path.realpath(os.path.expanduser(folder))) for folder in folders)
        )

    @field_validator(*_MODELS, mode="before")
    @classmethod
    def _resolve_model(cls, model: object) -> object:
        return resolve_model(os.fspath(model)) if isinstance(model, str | Path) else model


def local_model(settings: Settings, kind: str) -> str | None:
    """The embedder's or reranker's model, if it runs in this process and so must be fetched."""
    name: str = getattr(settings, kind)
    is_model = "/" in name or os.path.isabs(name) or name.startswith(TORCH)
    return name if is_model and not getattr(settings, f"{kind}_url") else None


def local_models(settings: Settings) -> list[str]:
    return [model for kind in _MODELS if (model := local_model(settings, kind))]


def named_plugins(settings: Settings) -> list[tuple[str, str]]:
    """The kind and name of each part that is not built in."""
    named = [
        (kind, name)
        for kind, own in _BUILT_IN.items()
        if (name := getattr(settings, kind)) not in own
    ]
    is_model = {
        kind: getattr(settings, f"{kind}_url") or local_model(settings, kind) for kind in _MODELS
    }
    return [(kind, name) for kind, name in named if not is_model.get(kind)] + [
        ("reader", n) for n in settings.readers
    ]


def resolve_model(model: str, base: Path = Path()) -> str:
    """A model's folder must look like a path, so that nothing in the working directory can pose as a hub model."""
    if model.startswith(TORCH):
        return TORCH + resolve_model(model.removeprefix(TORCH), base)
    is_path = model.startswith(("~", ".")) or os.path.isabs(model)
    return os.path.realpath(base / os.path.expanduser(model)) if is_path else model


def settings_file(config: str | Path | None = None) -> Path:
    named = config or os.environ.get("STACKROOM_CONFIG")
    return (
        Path(os.path.expanduser(named)).resolve() if named else locations.config() / "settings.toml"
    )


def _from_file(config: str | Path | None) -> dict[str, Any]:
    file = settings_file(config)
    if not (config or os.environ.get("STACKROOM_CONFIG") or file.exists()):
        return {}
    try:
        values = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(
            f"cannot read the settings file {file}: {error.strerror}. Check --config"
        ) from None
    except ValueError as error:
        raise SettingsError(
            f"the settings file {file} is not valid TOML in UTF-8: {error}"
        ) from None
    # Paths in the file are relative to the file, since a desktop app starts its servers anywhere.
    if isinstance(folders := values.get("folders"), list):
        values["folders"] = [file.parent / os.path.expanduser(str(folder)) for folder in folders]
    return values | {
        name: resolve_model(values[name], file.parent)
        for name in _MODELS
        if isinstance(values.get(name), str)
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
        return f"there is no setting {name!r}; " + (
            f"did you mean {close[0]!r}?" if close else "see docs/settings.md"
        )
    message = (
        fault["msg"]
        .removeprefix("Value error, ")
        .replace("valid tuple", "list")
        .replace("Input", "it")
    )
    given = "set" if name.endswith("_key") else repr(fault["input"])
    return f"the setting {name} is {given}, but {message}" if name else str(message)
