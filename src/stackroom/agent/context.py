"""Keeps a conversation within the chat model's context, the most tokens that it can take in.

A server may cut a longer one without a word, as Ollama does, and then the question is lost.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from stackroom.errors import RequestError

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
