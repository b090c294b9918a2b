"""A small recall agent, for `stackroom ask`."""
