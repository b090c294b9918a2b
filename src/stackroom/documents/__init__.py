"""Says which documents a request sees, and gives their text. Searching and browsing share it.

An index and a request's filters go in. A `Selection`, with all that the gate hides left out, or a
`Document` as it is on the disk now, comes out.
"""
