"""Turns the bytes of a file into a `Document`, or into a refusal that names the cause.

`parser` is the way in, and `formats` says which function reads which kind of file. Each family of
formats has a folder, and the other modules are what they share.
"""
