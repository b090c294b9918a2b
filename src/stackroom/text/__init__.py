"""Splits text into keyword terms, in whatever language it is written."""
