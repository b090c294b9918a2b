"""The misses that the user has put right, and how they follow their files."""
