"""Queued files go in, and their passages come out, in the catalog.

`batches` reads ordinary files whole. `slow_lane` makes `passes` over large files (`streaming`) and
containers (`unpacking`). `recognition` runs OCR.
"""
