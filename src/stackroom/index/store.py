"""One index: a catalog with the keywords derived from it."""

import json
from collections.abc import Sequence
from pathlib import Path

from stackroom import locations
from stackroom.index import catalog, keywords
from stackroom.index.backlog import Backlog
from stackroom.index.database import Database, Renewed

# Part of every index's key, so an index of another version is never opened. Raise it with any change to the schema,
# to what readers and chunkers produce, or to how terms are made.
FORMAT = 1


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.catalog = catalog.Catalog(database)
        self.keywords = keywords.Keywords(database)
        self.keyword_backlog = Backlog(database, "keywords")


def index_folder(identity: str) -> Path:
    return locations.cache() / "indexes" / locations.key(FORMAT, identity)


def open_store(parent: Path | None, folders: Sequence[Path]) -> Renewed[Store]:
    """Without a `parent`, the store lives in memory."""

    def furnish(folder: Path) -> None:
        keywords.create(folder)
        (folder / "about.json").write_text(
            json.dumps({"format": FORMAT, "folders": list(map(str, folders))}), "utf-8"
        )

    return Renewed(parent, catalog.SCHEMA, Store, furnish)
