"""Turns bytes into text, and text into keyword terms, in whatever language it is written."""
