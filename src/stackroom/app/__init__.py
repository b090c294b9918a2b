"""What stands behind a `Library`: settings go in, and the answers to its requests come out.

`pipeline` joins the stages, with the parts from `part_maker`, and `handlers` answers each request.
"""
