"""Every setting, with its type and default. docs/settings.md says what each one means."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)

from stackroom.errors import SettingsError
from stackroom.settings.checks import (
    AbsolutePattern,
    ApiKey,
    CollectionName,
    Url,
    explain,
    is_loopback,
)
from stackroom.settings.file import read_file, settings_file, values_in
from stackroom.settings.model_names import DEFAULT_EMBEDDER, MODEL_SETTINGS, TORCH, resolve_model

_DEFINITIONS = ("scopes", "teams")
_BUILT_IN = {
    "chunker": ("structure", "window"),
    "embedder": ("hashing",),
    "reranker": ("none",),
    "backend": ("embedded", "memory", "chroma", "qdrant"),
}


class Scope(BaseModel):
    """A named part of the files. Without `include`, it has all that is not excluded."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    include: tuple[AbsolutePattern, ...] | None = None
    exclude: tuple[AbsolutePattern, ...] = ()


@dataclass(frozen=True)
class Origin:
    """The file that some settings were loaded from. It does not make equal settings differ."""

    file: Path | None = field(default=None, compare=False)
    values: dict[str, Any] = field(default_factory=dict, compare=False)  # that it had then


class Settings(BaseModel):
    """All settings, checked and frozen.

    `Settings(...)` holds just what it is given. `Settings.load(...)` also reads the settings file
    and the environment.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    # What to search.
    folders: tuple[Path, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    description: str = Field("", max_length=500)

    # Reading files.
    pdf_engine: Literal["pdfium", "pypdf"] = "pdfium"
    readers: tuple[str, ...] = ()
    max_file_mb: float = Field(256.0, gt=0, le=1e6)
    max_unpacked_mb: float = Field(512.0, gt=0, le=1e6)
    max_pages: int = Field(20_000, ge=1)
    max_nesting: int = Field(2000, ge=1, le=100_000)
    max_file_seconds: float = Field(120.0, gt=0, le=86_400)
    max_parser_mb: int = Field(4096, ge=256, le=1_000_000)
    max_members: int = Field(50_000, ge=1)
    max_member_mb: float = Field(50.0, gt=0, le=1e6)
    max_container_depth: int = Field(3, ge=1, le=20)
    max_megapixels: float = Field(110.0, gt=0, le=1e6)
    max_ocr_seconds: float = Field(120.0, gt=0, le=86_400)
    ocr: bool = True

    # Cutting them into passages.
    chunker: str = "structure"
    chunk_size: int = Field(1000, ge=100, le=20_000)
    window_tokens: int = Field(512, ge=16, le=32_768)
    window_overlap: int = Field(50, ge=0)
    tokenizer: Literal["model", "characters", "server"] = "model"

    # The embedder.
    embedder: str = Field(DEFAULT_EMBEDDER, min_length=1)
    embedder_url: Url | None = None
    embedder_api_key: ApiKey | None = Field(None, repr=False)
    query_prefix: str | None = None
    passage_prefix: str | None = None
    dimensions: int = Field(512, ge=8, le=8192)
    threads: int | None = Field(None, ge=1, le=256)
    offline: bool = False

    # The reranker.
    reranker: str = Field("none", min_length=1)
    reranker_url: Url | None = None
    reranker_api_key: ApiKey | None = Field(None, repr=False)

    # The backend.
    backend: str = "embedded"
    backend_url: Url | None = None
    backend_api_key: ApiKey | None = Field(None, repr=False)
    collection: CollectionName | None = None
    shards: int | None = Field(None, ge=1)
    replicas: int | None = Field(None, ge=1)

    # Ranking.
    fusion: Literal["sum", "rrf"] = "sum"
    min_similarity: float | None = Field(None, ge=-1, le=1)
    time_budget: float = Field(1.0, gt=0, le=600)
    search_embed_seconds: float = Field(1.0, ge=0, le=600)

    # Watching.
    poll: bool = False
    work_on_battery: bool = False

    # Who sees what.
    scopes: dict[str, Scope] = {}
    teams: dict[str, tuple[AbsolutePattern, ...]] = {}
    scope: str | None = None
    team: tuple[str, ...] = ()

    # Privacy.
    no_seal: bool = False
    require_seal: bool = False
    allow_remote: bool = False
    log_queries: bool = False

    # The chat model of `stackroom ask`.
    chat_url: Url | None = None
    chat_model: str = "default"
    chat_context: int = Field(4096, ge=2048, le=10_000_000)
    chat_api_key: ApiKey | None = Field(None, repr=False)

    _origin: Origin = PrivateAttr(default_factory=Origin)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            faults = [explain(fault, Settings.model_fields) for fault in error.errors()]
            raise SettingsError("; ".join(faults)) from None

    @classmethod
    def load(cls, config: str | Path | None = None, **overrides: Any) -> Self:
        """Reads the settings file, then the `STACKROOM_*` variables, then these arguments.

        A later source replaces a whole value. An argument of None counts as not given.
        """
        # Not at the top, so that a process which loads no settings is spared pydantic-settings.
        from stackroom.settings.variables import read_variables

        arguments = {name: value for name, value in overrides.items() if value is not None}
        # The sources are joined here and not by a `BaseSettings`, which would merge the scopes or
        # teams of one source into those of another.
        in_file = read_file(config)
        settings = cls(**in_file | read_variables(Settings) | arguments)
        settings._origin = Origin(settings_file(config), in_file)
        return settings

    def origin(self) -> Origin:
        return self._origin

    @field_validator("team", mode="before")
    @classmethod
    def _accept_a_single_team(cls, team: object) -> object:
        return [team] if isinstance(team, str) else team

    @field_validator("folders")
    @classmethod
    def _resolve_folders(cls, folders: tuple[Path, ...]) -> tuple[Path, ...]:
        real_paths = [Path(os.path.realpath(os.path.expanduser(folder))) for folder in folders]
        return tuple(dict.fromkeys(real_paths))

    @field_validator(*MODEL_SETTINGS, mode="before")
    @classmethod
    def _resolve_model(cls, model: object) -> object:
        if isinstance(model, str | Path):
            return resolve_model(os.fspath(model))
        return model

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        urls = {name: value for name, value in self if name.endswith("_url") and value}
        for name, url in urls.items():
            if not self.allow_remote and not is_loopback(url):
                raise ValueError(
                    f"{name} is not on this machine, and your text would go to it; "
                    "if you mean that, add --allow-remote"
                )
        if self.chunker == "window" and self.window_overlap > self.window_tokens // 2:
            raise ValueError("window_overlap is over half of window_tokens; lower it")
        if self.tokenizer == "server" and not self.embedder_url:
            raise ValueError("the tokenizer `server` is that of --embedder-url; pass one")
        if self.no_seal and self.require_seal:
            raise ValueError("no_seal and require_seal contradict each other; drop one")
        return self


def with_rules_in(settings: Settings, content: bytes) -> Settings:
    """The settings with the excludes, scopes and teams that their file has now.

    Scopes and teams that did not come from the file stay. Raises `SettingsError`.
    """
    origin = settings.origin()
    assert origin.file
    at_first, now = _rules_among(origin.values), _rules_among(values_in(origin.file, content))
    followed = [name for name in _DEFINITIONS if getattr(settings, name) == getattr(at_first, name)]
    return settings.model_copy(update={name: getattr(now, name) for name in ("exclude", *followed)})


def _rules_among(values: dict[str, Any]) -> Settings:
    """An unknown name is passed on to be refused, since it may be a misspelt `exclude`."""
    others = Settings.model_fields.keys() - {"exclude", *_DEFINITIONS}
    return Settings(**{name: value for name, value in values.items() if name not in others})


def local_model(settings: Settings, kind: str) -> str | None:
    """The "embedder" or "reranker" model, if it runs in this process and so must be fetched."""
    if _is_served(settings, kind):
        return None
    name: str = getattr(settings, kind)
    is_model = "/" in name or os.path.isabs(name) or name.startswith(TORCH)
    return name if is_model else None


def named_plugins(settings: Settings) -> list[tuple[str, str]]:
    """The kind and name of each part that is neither built in nor a model."""
    named = []
    for kind, built_in_names in _BUILT_IN.items():
        name = getattr(settings, kind)
        if name not in built_in_names and not _names_a_model(settings, kind):
            named.append((kind, name))
    named += [("reader", name) for name in settings.readers]
    return named


def _names_a_model(settings: Settings, kind: str) -> bool:
    if kind not in MODEL_SETTINGS:
        return False
    return _is_served(settings, kind) or local_model(settings, kind) is not None


def _is_served(settings: Settings, kind: str) -> bool:
    return getattr(settings, f"{kind}_url") is not None
