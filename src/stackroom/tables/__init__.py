"""Makes tables that SQL can be run on, and runs it.

columns   the cells of a column          → what kind they are, and the value of each
loading   a table's rows                 → a table in SQLite, and what was left out of it
totals    such a table                   → its own rows of totals
of_file   a document                     → its tables and its events
of_folder the documents in a folder      → files, properties and links
running   a database and one SELECT      → rows; this is done in a worker
"""
