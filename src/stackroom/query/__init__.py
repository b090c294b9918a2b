"""From a question to hits: filters, keywords and vectors, fusion, a check against the disk, snippets."""
