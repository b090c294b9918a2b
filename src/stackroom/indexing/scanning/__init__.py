"""Folders and their events go in, and a queue of the files that have changed comes out."""
