"""The entries by which clients start this server: their settings files go in, and set-ups come out.

`finding` finds those that are there. `launch` makes a new one, and `files` puts it in place.
"""
