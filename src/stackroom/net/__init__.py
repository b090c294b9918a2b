"""The HTTP client for model servers and vector servers. The seal makes its connections."""
