"""The searched folders: which files they hold, what those are called, and how they are opened."""
