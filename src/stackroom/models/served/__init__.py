"""An embedder, a reranker and a tokenizer on a server, such as llama-server or Ollama."""

from stackroom.models.served.embedder import ServedEmbedder
from stackroom.models.served.reranker import ServedReranker
from stackroom.models.served.tokenizer import ServedTokenizer

__all__ = ["ServedEmbedder", "ServedReranker", "ServedTokenizer"]
