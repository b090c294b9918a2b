"""Notes, and what is read as one: bytes go in, and a `Document` with links and tags comes out."""
