"""Keeps an index in line with the disk, in the background. Files go in, and the stores come out.

    scanning/  compares the disk with the catalog, and queues the files that differ
    reading/   turns queued files into passages in the catalog
    keywords   moves those passages into the keyword index
    embedding  gives them vectors, and puts those in the backend

Start reading with `jobs`, which declares all of this work. `indexer` has a short step for each
job, `scheduler` runs the steps, and every step that changes documents ends in a `commit`.
"""
