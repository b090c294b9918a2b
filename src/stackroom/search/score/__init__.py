"""The third stage: a `Pool` goes in, and a `Ranking` comes out. `signals` has all that counts."""
