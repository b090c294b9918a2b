"""Nearest-neighbour search. A backend is filled from the vector store, and can be filled again.

In this process:
    memory          the plainest backend, and the one to read first
    embedded        the default, over the memory-mapped files of `vector_files`
    scan            picks the best rows for those two

On a server:
    remote          what the clients `chroma` and `qdrant` share
    supervisor      starts and stops a server on this machine, with the help of
    installation    which names its files and settings,
    container       which runs it in Docker, and
    chroma_process  which runs Chroma as a plain process
"""
