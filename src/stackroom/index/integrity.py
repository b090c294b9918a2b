"""Looks for damage that no query has run into yet. What fails is discarded, and so built again."""

import json
import zlib
from pathlib import Path

from stackroom.backends.embedded import EmbeddedBackend
from stackroom.index.meaning import VectorSide
from stackroom.index.store import Store


def verify_store(store: Store) -> None:
    store.database.verify()
    with store.keywords.translating():
        for folder in store.keywords.folders:
            for segment in json.loads((folder / "meta.json").read_bytes()).get("segments", ()):
                for file in folder.glob(f"{segment['segment_id'].replace('-', '')}.*"):
                    if file.suffix != ".del" and not _checksum_holds(
                        file
                    ):  # one of those may be half written
                        raise ValueError(f"{file.name} fails its checksum")


def _checksum_holds(file: Path) -> bool:
    """Tantivy ends each file with a JSON footer, its length and a magic number, but never checks the sum in it."""
    try:
        data = memoryview(file.read_bytes())
    except FileNotFoundError:  # merged away by now
        return True
    end = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    return bool(end >= 0 and json.loads(bytes(data[end:-8])).get("crc") == zlib.crc32(data[:end]))


def verify_vectors(side: VectorSide) -> None:
    side.vectors.database.verify()
    if isinstance(side.backend, EmbeddedBackend):
        with side.turns.take():
            expected = side.store.database.rows("SELECT coalesce(sum(id), 0) FROM passages")[0][0]
            if (
                side.backlog.settled_count() is not None
                and side.backend.sum_of_sound_passages() != expected
            ):
                side.backlog.end()
