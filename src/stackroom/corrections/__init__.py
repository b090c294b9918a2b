"""The misses that the user has put right: the file that holds them, and how they follow their files."""
