"""A model's name goes in, and a folder that is ready to run comes out, by `prepare`.

This runs outside the seal, since `download` may have to reach the hub.
"""
