"""Remembers in an index which servers hold its vectors, so that `forget` can reach them."""

from contextlib import suppress
from typing import NamedTuple

from stackroom.errors import StorageError
from stackroom.storage.catalog.catalog import Catalog

_FACT = "servers"


class ServedCollection(NamedTuple):
    """All that it takes to find a collection again, but for the server's key."""

    backend: str
    url: str | None  # None for the supervised server
    name: str
    owner: str
    embedder: str


def remember_collection(catalog: Catalog, place: str, collection: ServedCollection) -> None:
    with suppress(StorageError):  # an index that cannot be written gives it no vectors either
        catalog.set_fact(_FACT, {**(catalog.fact(_FACT) or {}), place: list(collection)})


def collections_of(catalog: Catalog) -> dict[str, ServedCollection]:
    """By their places, with which the names of their targets start."""
    return {place: ServedCollection(*row) for place, row in (catalog.fact(_FACT) or {}).items()}
