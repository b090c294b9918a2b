"""Reads an archive or a mailbox a few members at a time. Only what has changed is parsed.

If a mailbox has only grown, it is read from its last known message on.
"""

import io
import time
from dataclasses import replace
from functools import partial
from typing import BinaryIO, NamedTuple

from stackroom.containers import mailboxes
from stackroom.containers.kinds import Kind
from stackroom.containers.reopened import Reopened
from stackroom.containers.unpacking import Found, Unpacking
from stackroom.indexing.commit import Commit
from stackroom.indexing.reading.passes import Pass, Start
from stackroom.indexing.reading.preparing import EMPTY, Parsing
from stackroom.sources.contents import digest_of, is_stamp_of
from stackroom.sources.skips import Skip
from stackroom.sources.walk import MemberRules
from stackroom.storage.catalog import changes
from stackroom.storage.catalog.changes import MemberFacts, Text
from stackroom.storage.catalog.records import Tier

_STEP_SECONDS = 0.5
_REMOVED_IN_A_TRANSACTION = 1000
_MAILS_IN_A_GROUP = 50
_LARGEST_SHORT_MAIL = 100_000


class _Change(NamedTuple):
    source: str
    facts: MemberFacts
    result: Text | Skip | None  # None if only its facts have changed


class ContainerRead(Pass):
    def __init__(self, start: Start, stream: BinaryIO, kind: Kind, rules: MemberRules) -> None:
        queued, file = start.queued, start.file
        is_as_scanned = file.stamp and is_stamp_of(queued.stamp, file.stamp)
        scanned = file._replace(stamp=queued.stamp) if is_as_scanned else file
        super().__init__(replace(start, file=scanned))
        self._kind = kind
        self._rules = rules
        self._stamp = file.stamp or ""
        self._content = Reopened(file.size)
        self._begin(0 if queued.is_forced else self._start_of_growth(stream))

    def step(self, stream: BinaryIO) -> bool:
        started = time.monotonic()
        self._content.stream = stream
        parsing = Parsing(is_forced=self.queued.is_forced)
        batch: list[_Change] = []
        is_at_end = False
        while not is_at_end and time.monotonic() < started + _STEP_SECONDS:
            self._reader.pause()
            group = self._next_group()
            batch += self._changes_for(group, parsing)
            is_at_end = not group
        is_wanted = self._commit(partial(self._store, batch, parsing))
        self._seconds_of_work += time.monotonic() - started
        return self._end() if is_wanted and is_at_end else not is_wanted

    def _start_of_growth(self, stream: BinaryIO) -> int:
        """Where its last known message starts, if that is still there with more behind it."""
        last = self.index.catalog.last_message(self._file.source)
        if self._kind is not Kind.MAILBOX or not last or not last.byte_range:
            return 0
        if self._file.size <= sum(last.byte_range):
            return 0
        is_there = mailboxes.message_at(stream, last.byte_range, last.source) is not None
        return last.byte_range.offset if is_there else 0

    def _begin(self, offset: int) -> None:
        self._start = offset
        self._seen: set[str] = set()
        limits = self._reader.parser.limits
        unpacking = Unpacking(self._file.source, self._file.size, limits, self._rules)
        self._found = unpacking.run(self._kind, io.BufferedReader(self._content), offset)

    def _next_group(self) -> list[Found]:
        """A run of short mails, and whatever ends it. Empty at the end of the container."""
        group = []
        for found in self._found:
            if found.source == self._file.source and found.skip and self._seen:
                reason = f"read only in part: {found.skip.reason}"
                found = found._replace(skip=found.skip._replace(reason=reason))
            if found.source not in self._seen:  # a mailbox may hold one message twice
                self._seen.add(found.source)
                group.append(found)
            if group and (len(group) == _MAILS_IN_A_GROUP or not _is_a_short_mail(found)):
                break
        return group

    def _changes_for(self, group: list[Found], parsing: Parsing) -> list[_Change]:
        preparer = self._reader.preparer
        batch: list[_Change] = []
        unread: list[tuple[Found, MemberFacts, bytes]] = []
        for found in group:
            modified = found.modified or self._file.modified
            facts = MemberFacts(self._stamp, modified, b"", None, found.byte_range)
            if found.skip:
                batch.append(_Change(found.source, facts, found.skip))
                continue
            digest = digest_of(found.data)
            key = preparer.texts.key(found.source, digest)
            facts = facts._replace(digest=digest, text_key=key)
            stored = self.index.catalog.document(found.source)
            if not stored or stored.text_key != key or self.queued.is_forced:
                unread.append((found, facts, key))
            # A message is quick to find again by its place. Other members go by their stamp.
            elif not found.byte_range or found.byte_range != stored.byte_range:
                batch.append(_Change(found.source, facts, None))

        mails = {key: found.data for found, _, key in unread if _is_a_short_mail(found)}
        preparer.parse_ahead(mails, parsing)
        for found, facts, key in unread:
            result = preparer.prepare(found.source, found.data, key, parsing)
            batch.append(_Change(found.source, facts, result))
        return batch

    def _store(self, batch: list[_Change], parsing: Parsing, commit: Commit) -> None:
        changes.put_file(commit.connection, self._file._replace(stamp=None))
        for source, facts, result in batch:
            if result is not None:
                work = changes.Work(
                    self._tier_from(self._start), facts.modified, self.queued.is_forced
                )
                commit.put(source, self._file.source, result, work)
            changes.set_member_facts(commit.connection, source, facts)
        commit.to_cache = parsing.newly_parsed

    def _end(self) -> bool:
        """Says whether the pass has ended. After an append, a comparison may follow at once."""
        source = self._file.source
        if not self._seen and not self._start:
            self._seen.add(source)
            facts = MemberFacts(self._stamp, self._file.modified, b"", None, None)
            self._commit(partial(self._store, [_Change(source, facts, EMPTY)], Parsing()))
        stored = self.index.catalog.members_from(source, self._start)
        gone = [each for each in stored if each not in self._seen]
        for start in range(0, len(gone), _REMOVED_IN_A_TRANSACTION):
            self._commit(partial(self._remove, gone[start : start + _REMOVED_IN_A_TRANSACTION]))
        # Under a watcher it is always a pass of its own, which new mail can interrupt.
        if self._start and self.queued.tier is not Tier.FRESH:
            self._begin(0)
            return False
        self.has_put_off_comparison = bool(self._start)
        self._commit(self._leave_queue)
        return True

    def _remove(self, sources: list[str], commit: Commit) -> None:
        commit.removed = [
            each for each in sources if changes.remove_document(commit.connection, each)
        ]


def _is_a_short_mail(found: Found) -> bool:
    return found.source.endswith(".eml") and 0 < len(found.data) <= _LARGEST_SHORT_MAIL
