"""The requests that rank nothing. Each gives data, for `reply/` to word.

reading   a document and a place  → Stretch
listing   filters                 → Listing
exact     a literal text          → Occurrences
overview  a folder                → Overview
"""
