"""Word, PowerPoint and OpenDocument files: their bytes go in, and a `Document` comes out."""
