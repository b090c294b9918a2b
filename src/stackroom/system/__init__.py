"""What any program needs of the system: threads, child processes, its own files, and Windows.

Nothing here knows of documents or searches.
"""
