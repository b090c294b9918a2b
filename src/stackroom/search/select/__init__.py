"""The fourth stage: a `Ranking` goes in, and a `Finding` for each hit comes out. See `findings`."""
