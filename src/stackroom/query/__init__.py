"""From a question to hits. Nothing here writes to the index."""
