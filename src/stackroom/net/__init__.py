"""The HTTP client for model and vector servers: JSON goes in, and JSON or an error comes out."""
