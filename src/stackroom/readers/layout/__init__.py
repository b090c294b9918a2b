"""Pieces of text with their places on a page go in, and lines and tables of cells come out.

PDFs and OCR share this, since neither knows more of a table than where its words and rules are.
`regions` finds where the tables are, and `columns` and `rows` divide each into cells.
`continuing` joins a table to its start on the page before.
"""
