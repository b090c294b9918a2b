"""The bytes of one message go in, and a `Document` with its headers and attachments comes out."""
