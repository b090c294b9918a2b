"""What a folder holds, as data. `reply/text.py` puts it into words."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from stackroom.caveats import Caveat, NotSearched, Omission
from stackroom.documents.filters import composed
from stackroom.documents.inventory import Inventory, Skipped, below, end_of
from stackroom.documents.unsearched import short_reason
from stackroom.readers.formats import is_mail
from stackroom.results import Overview, OverviewEntry
from stackroom.sources.skips import SkipKind
from stackroom.storage.catalog.records import DocumentRecord

_Documents = Sequence[DocumentRecord]


def folder_named(inventory: Inventory, skipped: Skipped, source: str) -> str | None:
    """What the sources in that folder start with; None if no visible folder has this name."""
    if source.strip("/") in ("", "."):
        return ""
    folder = f"{source.strip('/')}/"
    if _holds_any(inventory, skipped, folder):
        return folder
    wanted = composed(folder).casefold()
    alike = [f"{each}/" for each in inventory.folders if composed(f"{each}/").casefold() == wanted]
    return alike[0] if len(alike) == 1 else None


def _holds_any(inventory: Inventory, skipped: Skipped, folder: str) -> bool:
    others = (entry for entry in below(skipped.entries, folder) if entry.source != folder)
    return bool(below(inventory.shown, folder)) or any(others)


def caveats_on(inventory: Inventory, skipped: Skipped, folder: str) -> Iterator[Caveat]:
    container = skipped.by_source.get(folder.removesuffix("/"))
    if container:
        yield NotSearched(Omission.SKIPPED_CONTAINER, 1, {container.source: container.reason or ""})
    discarded = below(inventory.discarded, folder)
    if discarded:
        yield NotSearched(Omission.DISCARDED, len(discarded))


def overview_of(inventory: Inventory, skipped: Skipped, folder: str) -> Overview:
    documents = below(inventory.documents, folder)
    others = [each for each in below(skipped.entries, folder) if each.source not in (folder, "/")]
    dates = [document.date for document in documents]
    tags = (set(document.tags.casefold().splitlines()) for document in documents if document.tags)
    properties = filter(None, (inventory.properties.get(document.id) for document in documents))
    names = ({line.partition("=")[0] for line in lines.splitlines()} for lines in properties)
    return Overview(
        source=folder or "/",
        files=len(documents),
        dates=_span(dates),
        kinds=_commonest_first(_kinds(documents)),
        tags=_commonest_first(Counter(chain.from_iterable(tags))),
        properties=_commonest_first(Counter(chain.from_iterable(names))),
        unsearched=_commonest_first(Counter(map(short_reason, others))),
        entries=tuple(
            _entries(_past_lone_folders(folder, documents, others), documents, dates, others)
        ),
    )


def _past_lone_folders(folder: str, documents: _Documents, others: _Documents) -> str:
    """Where a folder holds nothing but one other, what that one holds says more."""
    ends = [
        each.source.rstrip("/") for some in (documents, others) for each in (*some[:1], *some[-1:])
    ]
    shared = posixpath.commonprefix(ends)
    return shared[: shared.rfind("/") + 1] or folder


def _entries(
    folder: str, documents: _Documents, dates: list[str], others: _Documents
) -> Iterator[OverviewEntry]:
    """The subfolders, largest first; then the files; then what is skipped."""
    files, ranges = _children(folder, documents)
    skipped, skipped_ranges = _children(folder, others)
    subfolders = []
    for source in sorted(ranges.keys() | skipped_ranges.keys()):
        own = ranges.get(source, range(0))
        subfolders.append(
            OverviewEntry(
                source=source,
                files=len(own),
                dates=_span(dates[own.start : own.stop]),
                unsearched=len(skipped_ranges.get(source, ())),
            )
        )
    yield from sorted(subfolders, key=lambda entry: -entry.files)
    for document in files:
        subject = document.title if document.title and is_mail(document.source) else ""
        dated = _span([document.date])
        yield OverviewEntry(source=document.source, files=1, dates=dated, subject=subject)
    for entry in sorted(skipped, key=lambda entry: entry.skip is SkipKind.IGNORED):
        yield OverviewEntry(source=entry.source, unsearched=1, reason=short_reason(entry))


def _children(folder: str, documents: _Documents) -> tuple[list[DocumentRecord], dict[str, range]]:
    """Those right in the folder, and where in the list each subfolder's are."""
    own, ranges = [], {}
    at = 0
    while at < len(documents):
        name, _, deeper = documents[at].source.removeprefix(folder).partition("/")
        if deeper:
            subfolder = f"{folder}{name}/"
            end = end_of(documents, subfolder, at)
            ranges[subfolder] = range(at, end)
            at = end
        else:
            own.append(documents[at])
            at += 1
    return own, ranges


def _kinds(documents: _Documents) -> Counter[str]:
    kinds: Counter[str] = Counter()
    for ending, count in Counter(each.source.rpartition(".")[2] for each in documents).items():
        kinds[ending.lower() if ending.isalnum() and len(ending) < 6 else "other"] += count
    return kinds


def _span(dates: Sequence[str]) -> tuple[str, str] | None:
    return (min(dates), max(dates)) if dates else None


def _commonest_first(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))
