"""Labelled questions go in, and a report on the ranking comes out: audit, compare and why."""
