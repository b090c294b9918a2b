"""Embedders, rerankers and tokenizers, and the download and preparation of their models."""
