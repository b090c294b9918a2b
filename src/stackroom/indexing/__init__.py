"""Keeps an index in line with the disk, in the background.

    watcher      says where something has changed
    scanner      compares the disk with the catalog, and queues the files that differ
    reading      turns queued files into passages in the catalog
    slow_lane    does so in steps for large files (streaming) and containers (unpacking)
    recognition  runs OCR
    keywords     moves those passages into the keyword index
    embedding    gives them vectors, and puts those in the backend

Each of these does a short step at a time. `indexer` makes jobs of them, and says which job wakes
which; `scheduler` runs the jobs. Start reading with `indexer`.
"""
