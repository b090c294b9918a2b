"""Finds what an index holds that the gate does not show now."""

import threading
from typing import NamedTuple

from stackroom.readers.mail.folders import is_discarded
from stackroom.readers.screening import attachment_source
from stackroom.sources.gate.gate import Gate
from stackroom.storage.catalog.catalog import Catalog


class Hidden(NamedTuple):
    segments: frozenset[int] = frozenset()  # of hidden documents and attachments; some may be gone
    attachments: frozenset[int] = frozenset()  # those of them whose documents are shown
    has_discarded_mail: bool = False  # in spam or trash


class HiddenFinder:
    """A segment never changes and ids only rise, so each is looked at once for a view."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._made_for: object = None
        self._last_segment = 0
        self._hidden = Hidden()
        self._lock = threading.Lock()

    def hidden_in(self, catalog: Catalog) -> Hidden:
        with self._lock:
            view = self._gate.view()
            if self._made_for != (view, catalog):
                self._made_for, self._last_segment, self._hidden = (view, catalog), 0, Hidden()
            new_segments = catalog.segments_after(self._last_segment)
            of_documents, of_attachments = set(), set()
            has_discarded_mail = self._hidden.has_discarded_mail
            for segment, source, tags, attachments in new_segments:
                attached = (attachment_source(source, name) for name in attachments.splitlines())
                if not view.shows(source):
                    of_documents.add(segment)
                elif attachments and not all(map(view.shows, attached)):
                    of_attachments.add(segment)
                elif tags and is_discarded(source, tags):
                    has_discarded_mail = True
                self._last_segment = segment
            hidden = self._hidden._replace(has_discarded_mail=has_discarded_mail)
            if of_documents or of_attachments:
                hidden = hidden._replace(
                    segments=hidden.segments | of_documents | of_attachments,
                    attachments=hidden.attachments | of_attachments,
                )
            self._hidden = hidden
            return hidden
