"""Nearest-neighbour search. Every backend is filled from the vector store, and can be emptied and filled again."""
