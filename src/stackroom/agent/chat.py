"""Asks a chat model on an OpenAI-compatible server for its next message."""

import json
import re
from typing import Any

from stackroom.agent.context import Conversation, Message
from stackroom.errors import PartError
from stackroom.models.served.embedder import listed_models
from stackroom.net.endpoint import Endpoint, EndpointError
from stackroom.printable import one_line

_ANY_MODEL = "default"  # llama-server takes any name; Ollama has no model of this one
_CHAT_SECONDS = 600
_MOST_CALLS_IN_A_STEP = 8
_TOO_LONG = re.compile(r"context.{0,20}(size|length|window)", re.IGNORECASE)
_NOT_FOR_CHAT = re.compile(r"embed|rerank|minilm|bge-", re.IGNORECASE)


class Chat:
    def __init__(self, server: Endpoint, model: str, context: int) -> None:
        self._server = server
        self._model = model
        self._context = context

    def complete(
        self, conversation: Conversation, tools: list[Message]
    ) -> tuple[str, list[Message]]:
        """The model's next text, and the calls that it wants made."""
        try:
            message = self._reply(conversation, tools)["choices"][0]["message"]
            wanted = (message.get("tool_calls") or [])[:_MOST_CALLS_IN_A_STEP]
            first_number = len(conversation.steps) * _MOST_CALLS_IN_A_STEP
            calls = [_tidy(call, number) for number, call in enumerate(wanted, first_number)]
            return str(message.get("content") or ""), calls
        except EndpointError as error:
            cause = f"{error} {one_line(error.detail)}".rstrip()
            raise PartError(f"the chat model failed: {cause}") from error
        except (LookupError, TypeError, AttributeError) as error:
            raise PartError(
                "the reply is not a chat completion; check --chat-url and --chat-model"
            ) from error

    def _reply(self, conversation: Conversation, tools: list[Message]) -> Any:
        """Asks again if a refusal says what to mend. Too small a context ends this by raising."""
        while True:
            messages = conversation.within(self._context, tools)
            request: dict[str, object] = {"model": self._model, "messages": messages}
            if tools:
                request["tools"] = tools
            try:
                return self._server.call("POST", "/v1/chat/completions", request, _CHAT_SECONDS)
            except EndpointError as error:
                if error.status == 404 and self._model == _ANY_MODEL:
                    self._model = self._only_chat_model(error)
                elif _TOO_LONG.search(error.detail):
                    self._context = self._context * 7 // 8
                else:
                    raise

    def _only_chat_model(self, refusal: EndpointError) -> str:
        listed = listed_models(self._server)
        if not listed or _ANY_MODEL in listed:
            raise refusal
        for_chat = [name for name in listed if not _NOT_FOR_CHAT.search(name)]
        if len(for_chat) != 1:
            names = one_line(", ".join(listed), 400)
            raise PartError(f"choose a model with --chat-model; {self._server.name} has {names}")
        return for_chat[0]


def _tidy(call: dict[str, Any], number: int) -> Message:
    """Some servers send the arguments as an object, or no id."""
    given = call["function"].get("arguments", "")
    function = {
        "name": str(call["function"]["name"]),
        "arguments": given if isinstance(given, str) else json.dumps(given),
    }
    return {"id": call.get("id") or f"call{number}", "type": "function", "function": function}
