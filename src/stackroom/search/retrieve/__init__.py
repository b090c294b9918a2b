"""The second stage: a `ParsedQuery` goes in, and a `Pool` of candidates comes out. See `retriever`.

All that needs the index is measured here, so that scoring is plain arithmetic.
"""
