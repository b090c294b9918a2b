"""The requests that rank nothing. Each gives data, for `reply/` to word.

reading    a document and a place  → Stretch
sections   an anchor               → Section
querying   a source and a SELECT   → Queried
comparing  two documents           → Comparison
threads    a mail                  → Thread
viewing    a page                  → View
listing    filters                 → Listing
exact      literal texts           → Occurrences
overview   a folder                → Overview
"""
