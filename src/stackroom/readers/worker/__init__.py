"""Runs a reader in a sealed process: bytes go in, and a `Document` or a refusal comes out."""
