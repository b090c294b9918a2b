"""Archives and mailboxes: files that hold several documents, which are called their members."""
