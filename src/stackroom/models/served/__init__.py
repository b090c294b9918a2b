"""Models on a server such as llama-server or Ollama: texts go in, and their numbers come out."""
