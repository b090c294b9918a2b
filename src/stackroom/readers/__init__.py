"""Turns the bytes of a file into a document: one reader for each format."""
