"""Puts what `search/` and `browse/` found into words, within the size of a reply.

Their data and caveats go in, and `Results` or text come out. `hits` is the last stage of a search.
"""
