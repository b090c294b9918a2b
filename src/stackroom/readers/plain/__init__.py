"""Formats that are lines of text: their bytes go in, and a `Document` comes out."""
