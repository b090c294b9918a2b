"""HTML goes in, from a page, a book or a mail, and its content comes out without the clutter."""
