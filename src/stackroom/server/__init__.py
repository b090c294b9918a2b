"""The MCP server: a client's calls go in, over any transport, and a library's replies come out."""
