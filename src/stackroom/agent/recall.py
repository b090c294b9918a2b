"""The loop between a chat model and the tools."""

import json
import re
from collections.abc import Callable
from typing import Any

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent

from stackroom.agent.calculator import calculate
from stackroom.errors import PartError, RequestError
from stackroom.net.endpoint import Endpoint, EndpointError
from stackroom.printable import one_line, visible
from stackroom.server.persona import LIBRARIAN

_hit = re.compile(r"^\d+\. (.+?) \(score=[\d.]+\) ([^·\n]+)", re.MULTILINE)
_EARLIER_TURNS = 6


class Agent:
    def __init__(
        self, server: MCPServer, chat: Endpoint, model: str, show_step: Callable[[str], None]
    ) -> None:
        self._server, self._chat, self._model, self._show_step = server, chat, model, show_step
        server.add_tool(
            _calculator,
            name="calculator",
            description="Work out arithmetic.",
            structured_output=False,
        )
        self._tools = [
            {
                "type": "function",
                "function": {
                    "name": t.name,
                    "description": t.description,
                    "parameters": t.input_schema,
                },
            }
            for t in anyio.run(server.list_tools)
        ]
        self._history: list[
            dict[str, Any]
        ] = []  # questions and answers; passages would soon fill a small context

    def ask(self, question: str) -> str:
        """The answer, then the sources that the tools really returned: those that it cites, or failing that, all."""
        asked = {"role": "user", "content": question}
        messages = [
            {"role": "system", "content": LIBRARIAN.prompt},
            *self._history[-2 * _EARLIER_TURNS :],
            asked,
        ]
        seen: dict[str, str] = {}
        for step in range(LIBRARIAN.max_steps + 1):
            answer, calls = self._complete(messages, with_tools=step < LIBRARIAN.max_steps)
            if not calls or step == LIBRARIAN.max_steps:
                break
            messages.append({"role": "assistant", "content": answer, "tool_calls": calls})
            for call in calls:
                messages.append(
                    {
                        "role": "tool",
                        "tool_call_id": call["id"],
                        "content": self._use(call["function"], seen),
                    }
                )
        answer = visible(answer).strip() or f"No answer within {LIBRARIAN.max_steps} steps."
        self._history += [asked, {"role": "assistant", "content": answer}]
        cited = {source: place for source, place in seen.items() if source in answer}
        listed = "".join(
            f"\n  {source} {place}".rstrip() for source, place in (cited or seen).items()
        )
        return f"{answer}\n\n" + (
            f"{'Sources' if cited else 'Sources consulted'}:{listed}"
            if seen
            else "No file was consulted."
        )

    def _complete(
        self, messages: list[dict[str, Any]], with_tools: bool
    ) -> tuple[str, list[dict[str, Any]]]:
        request = {"model": self._model, "messages": messages} | (
            {"tools": self._tools} if with_tools else {}
        )
        try:
            message = self._chat.call("POST", "/v1/chat/completions", request, timeout=600)[
                "choices"
            ][0]["message"]
            calls = [
                _tidy(call, number)
                for number, call in enumerate(message.get("tool_calls") or (), len(messages))
            ]
            return str(message.get("content") or ""), calls[:8]
        except EndpointError as error:
            raise PartError(
                f"the chat model failed: {error} {one_line(error.detail)}".rstrip()
            ) from error
        except (LookupError, TypeError, AttributeError) as error:
            raise PartError(
                "the reply is not a chat completion; check --chat-url and --chat-model"
            ) from error

    def _use(self, function: dict[str, str], seen: dict[str, str]) -> str:
        """A model's mistake goes back to it as the result, for it to mend."""
        self._show_step(one_line(f"{function['name']} {function['arguments']}"))
        try:
            arguments = dict(json.loads(function["arguments"] or "{}"))
            result = anyio.run(self._server.call_tool, function["name"], arguments)
        except (ToolError, ValueError, TypeError) as error:
            return f"Error: {one_line(str(error), 400)}"
        assert isinstance(result, CallToolResult)
        text = "\n".join(part.text for part in result.content if isinstance(part, TextContent))
        if function["name"] == "vectordb_search":
            seen.update(
                (source, place) for source, place in _hit.findall(text) if source not in seen
            )
        elif function["name"] == "vectordb_read" and not result.is_error:
            seen.setdefault(one_line(arguments["source"]), "")
        return text


def _calculator(expression: str) -> str:
    try:
        return calculate(expression)
    except RequestError as error:
        raise ToolError(str(error)) from error


def _tidy(call: dict[str, Any], number: int) -> dict[str, Any]:
    """Some servers send the arguments as an object, or no id."""
    given = call["function"].get("arguments", "")
    function = {
        "name": str(call["function"]["name"]),
        "arguments": given if isinstance(given, str) else json.dumps(given),
    }
    return {"id": call.get("id") or f"call{number}", "type": "function", "function": function}
