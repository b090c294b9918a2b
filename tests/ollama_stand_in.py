"""Ollama, simulated from its documentation."""

import time

from stackroom.models.hashing import HashingEmbedder

EMBEDDER = "nomic-embed-text"


class Ollama:
    """It has no /tokenize and no model called `default`, and takes a while to load a model."""

    def __init__(self, chat_models=("llama3.2:latest",), script=("Done.",)):
        self.models = [f"{EMBEDDER}:latest", *chat_models]
        self.script = list(script)
        self.chats = []
        self.loading_seconds = 0

    def __call__(self, request):
        if request.path == "/v1/models":
            return 200, {"data": [{"id": name} for name in self.models]}
        if request.path == "/v1/embeddings":
            time.sleep(self.loading_seconds)
            self.loading_seconds = 0
            vectors = HashingEmbedder(64).embed_passages(request.body["input"]).tolist()
            return 200, {"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)]}
        if request.path == "/v1/chat/completions" and request.body["model"] in self.models:
            self.chats.append(request.body)
            return 200, {"choices": [{"message": self.next_message()}]}
        return 404, {"error": {"message": "not found"}}

    def next_message(self):
        step = self.script.pop(0)
        if isinstance(step, str):
            return {"content": step}
        return {"tool_calls": [{"function": {"name": "vectordb_read", "arguments": step}}]}
