"""Nearest-neighbour search: stored vectors go in, and the passages nearest to a query come out.

`memory` is the plainest backend, and `embedded` the default. `remote` is what `chroma` and `qdrant`
share, and `supervisor` starts and stops such a server on this machine.
"""
