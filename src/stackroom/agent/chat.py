"""Asks a chat model on an OpenAI-compatible server for its next message.

The conversation is kept within the model's context, the most tokens that it can take in. A server
may cut a longer one without a word, as Ollama does, and then the question is lost.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from stackroom.errors import PartError, RequestError
from stackroom.models.served.embedder import listed_models
from stackroom.net.endpoint import Endpoint, EndpointError
from stackroom.printable import one_line

Message = dict[str, Any]

# The model's tokenizer is not at hand. English takes about four bytes a token, so three is safe.
# Many tokenizers spend a whole token on each digit, and on a sign after one.
_BYTES_IN_A_TOKEN = 3
_FIGURES = re.compile(r"\d+[^\w\s]?")
_TOKENS_FOR_THE_ANSWER = 400
_SHORTEST_RESULT_BYTES = 200
_LEFT_OUT = "(This result was left out to save room.)"
_CUT = "(The rest was cut to save room. To see it, read on from here with a small limit.)"
_HOW_TO_CONTINUE = re.compile(r"(Note:( Cut for length\.)?)? Continue with .*")
_ANY_MODEL = "default"  # llama-server takes any name; Ollama has no model of this one
_CHAT_SECONDS = 600
_MOST_CALLS_IN_A_STEP = 8
_TOO_LONG = re.compile(r"context.{0,20}(size|length|window)", re.IGNORECASE)
_NOT_FOR_CHAT = re.compile(r"embed|rerank|minilm|bge-", re.IGNORECASE)


@dataclass
class Conversation:
    """A step is the model's message that calls tools, followed by their results."""

    system: Message
    earlier_turns: list[list[Message]]
    question: Message
    steps: list[list[Message]] = field(default_factory=list)

    def within(self, context: int, tools: list[Message]) -> list[Message]:
        """The messages to send. The system prompt and the question are always whole.

        Room is made in this order: earlier turns go, then the results of earlier steps, then those
        steps themselves, then what the model said beside its last calls. Last, their results are
        cut.
        """
        room = (context - _TOKENS_FOR_THE_ANSWER) * _BYTES_IN_A_TOKEN - _size(tools)
        turns, steps = list(self.earlier_turns), list(self.steps)

        def messages() -> list[Message]:
            return [self.system, *_joined(turns), self.question, *_joined(steps)]

        def excess() -> int:
            return _size(messages()) - room

        while turns and excess() > 0:
            del turns[0]
        for number in range(len(steps) - 1):
            if excess() > 0:
                steps[number] = _without_results(steps[number])
        while len(steps) > 1 and excess() > 0:
            del steps[0]
        if steps and excess() > 0:
            steps[-1] = [steps[-1][0] | {"content": ""}, *steps[-1][1:]]
        while steps and excess() > 0 and _longest_result(steps[-1]) > _SHORTEST_RESULT_BYTES:
            steps[-1] = _cut_to(steps[-1], _longest_result(steps[-1]) * 9 // 10)
        if excess() > 0:
            raise RequestError(
                f"the question and the tools do not fit in a context of {context:,} tokens; "
                "shorten the question, or give the model more and say so with --chat-context"
            )
        return messages()


def _size(value: object) -> int:
    """In bytes, with each figure counted as a whole token."""
    text = json.dumps(value, ensure_ascii=False)
    figures = sum(map(len, _FIGURES.findall(text)))
    return len(text.encode(errors="replace")) + (_BYTES_IN_A_TOKEN - 1) * figures


def _joined(groups: list[list[Message]]) -> list[Message]:
    return [message for group in groups for message in group]


def _without_results(step: list[Message]) -> list[Message]:
    calls, *results = step
    return [calls, *(result | {"content": _LEFT_OUT} for result in results)]


def _longest_result(step: list[Message]) -> int:
    return max(len(_body_and_notes(result["content"])[0]) for result in step[1:])


def _cut_to(step: list[Message], size: int) -> list[Message]:
    calls, *results = step
    return [calls, *(result | {"content": _cut(result["content"], size)} for result in results)]


def _cut(result: str, size: int) -> str:
    """The result's start, and its notes, since they say what was not searched.

    The advice on how to continue goes, since it would skip the lines that are cut here.
    """
    body, notes = _body_and_notes(result)
    if len(body) <= size:
        return result
    kept_notes = filter(None, (_HOW_TO_CONTINUE.sub("", note) for note in notes))
    return "\n".join([body[:size].decode(errors="ignore"), _CUT, *kept_notes])


def _body_and_notes(result: str) -> tuple[bytes, list[str]]:
    lines = [line for line in result.split("\n") if line != _CUT]
    notes: list[str] = []
    while lines and lines[-1].startswith("Note: "):
        notes.insert(0, lines.pop())
    return "\n".join(lines).encode(errors="replace"), notes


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
