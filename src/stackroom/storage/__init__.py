"""What is kept on disk. All of it is derived from the user's files, and can be made again.

An index is a catalog with the keywords made from it. Parsed text and vectors are kept apart from
it, and shared by every index. docs/architecture.md describes the stored format.
"""
