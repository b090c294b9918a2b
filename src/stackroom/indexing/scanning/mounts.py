"""Tells a disk that is unmounted from a folder whose files were deleted.

An unmounted disk leaves an empty folder, or none. So the catalog remembers the device of each root,
and of each folder on which a disk was mounted.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from stackroom.errors import StorageError
from stackroom.sources.folders import Folders
from stackroom.sources.walk import Listing, unavailable
from stackroom.storage.catalog.catalog import Catalog

_FACT = "devices"
_FILES_TO_LOOK_FOR = 50


def known_devices(catalog: Catalog) -> dict[str, int]:
    """By the source of the folder, which ends in a slash."""
    return dict(catalog.fact(_FACT) or {})


def mark_unmounted(listing: Listing, catalog: Catalog, folders: Folders) -> None:
    """Lists each folder whose disk has gone as unavailable, in place of whatever it shows now."""
    for folder, device in known_devices(catalog).items():
        has_own_reason = folder in listing.entries
        if has_own_reason or not _has_lost_its_disk(folders.path(folder), device):
            continue
        if _has_lost_its_files(folder, catalog, folders):
            prefix = folder.lstrip("/")
            for source in [source for source in listing.entries if source.startswith(prefix)]:
                del listing.entries[source]
            listing.entries[folder] = unavailable(folder, "it seems to be unmounted")


def remember_devices(listing: Listing, walked: Sequence[str], catalog: Catalog) -> None:
    """`walked` are the folders that the listing covers. An unavailable one keeps its device."""
    unavailable_prefixes = listing.unavailable_prefixes()
    walked_prefixes = tuple(folder.lstrip("/") for folder in walked)
    devices = {
        folder: device
        for folder, device in known_devices(catalog).items()
        if folder.startswith(unavailable_prefixes) or not folder.startswith(walked_prefixes)
    }
    for folder, device in listing.devices.items():
        if not folder.startswith(unavailable_prefixes):
            devices[folder] = device
    with suppress(StorageError):  # on a read-only disk, this alone must not fail the scan
        catalog.set_fact(_FACT, devices)


def _has_lost_its_disk(path: str, device: int) -> bool:
    try:
        return os.stat(path).st_dev != device and not os.path.ismount(path)
    except FileNotFoundError:
        return True
    except OSError:  # the walk reports that
        return False


def _has_lost_its_files(folder: str, catalog: Catalog, folders: Folders) -> bool:
    """If some are there, the folder has only been moved to another disk."""
    sources = [source for source in catalog.stamps(folder[:-1]) if source != folder]
    # A file such as .DS_Store may be in a bare mount point too, so only documents count.
    documents = filter(None, map(catalog.document, sources))
    searchable = (document.source for document in documents if document.skip is None)
    sample = list(islice(searchable, _FILES_TO_LOOK_FOR))
    return bool(sample) and not any(os.path.lexists(folders.path(source)) for source in sample)
