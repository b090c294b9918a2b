"""An archive or a mailbox goes in, and the documents that it holds come out: its members."""
