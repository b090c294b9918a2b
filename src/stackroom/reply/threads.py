"""The reply to a read of a mail's thread."""

from collections.abc import Sequence

from stackroom.browse.threads import Thread
from stackroom.caveats import NotSearched, Omission
from stackroom.printable import counted, some_of
from stackroom.reply.reads import as_notes, one_page_of
from stackroom.reply.wording import notes_on
from stackroom.request import Wanted

_HEADERS_OF_EACH = ("From:", "Date:")
_NAMED = 5


def thread_text(source: str, thread: Thread, wanted: Wanted, notes: Sequence[str]) -> str:
    """Apart from its sender and its date, a message has just the headers that have changed.

    Its text is indented, so that it cannot pass for another message.
    """
    lines: list[str] = []
    earlier: Sequence[str] = ()
    for message in thread.messages:
        lines.append(f"--- {message.source} ---")
        lines += (h for h in message.headers if h.startswith(_HEADERS_OF_EACH) or h not in earlier)
        lines += (
            f"Attached: {each.name} (offset={each.first_line})" for each in message.attachments
        )
        lines += [*(line and f"  {line}" for line in message.body), ""]
        earlier = message.headers
    title = f"Thread of {counted(len(thread.messages), 'message')}, oldest first"
    own_notes = [f"Not shown: {some_of(thread.unread, _NAMED)}."] if thread.unread else []
    if thread.discarded:
        own_notes += notes_on([NotSearched(Omission.DISCARDED, thread.discarded)])
    return "\n".join(
        one_page_of(source, title, lines[:-1], wanted) + as_notes([*own_notes, *notes])
    )
