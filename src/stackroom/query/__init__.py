"""From a question to hits, and from a source to its text. Nothing here writes to the index."""
