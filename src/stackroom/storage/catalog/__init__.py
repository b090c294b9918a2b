"""The record of one index, in SQLite: passages go in by `changes`, and come out by `catalog`."""
