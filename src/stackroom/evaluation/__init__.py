"""Measures and explains the ranking: audit, compare and why."""
