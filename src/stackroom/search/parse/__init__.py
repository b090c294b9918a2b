"""The first stage: the wordings of a query go in, and a `ParsedQuery` comes out. See `query`."""
