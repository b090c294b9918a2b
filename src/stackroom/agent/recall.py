"""The loop between a chat model and the tools."""

import json
import re
from collections.abc import Callable
from typing import Any

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, Tool

from stackroom.agent.calculator import calculate
from stackroom.errors import PartError, RequestError
from stackroom.net.endpoint import Endpoint, EndpointError
from stackroom.printable import one_line, visible
from stackroom.server.persona import LIBRARIAN

# Its groups are the source and the place.
_hit_line = re.compile(r"^\d+\. (.+?) \(score=[\d.]+\) ([^·\n]+)", re.MULTILINE)
_EARLIER_TURNS = 6
_MOST_CALLS_IN_A_STEP = 8
_CHAT_SECONDS = 600

_Message = dict[str, Any]


class Agent:
    def __init__(
        self, server: MCPServer, chat: Endpoint, model: str, show_step: Callable[[str], None]
    ) -> None:
        self._server = server
        self._chat = chat
        self._model = model
        self._show_step = show_step
        server.add_tool(
            _calculator,
            name="calculator",
            description="Work out arithmetic.",
            structured_output=False,
        )
        self._tools = [_as_function(tool) for tool in anyio.run(server.list_tools)]
        # Only questions and answers are remembered: passages would soon fill a small context.
        self._history: list[_Message] = []

    def ask(self, question: str) -> str:
        """The answer, followed by the sources that the tools really returned."""
        asked = {"role": "user", "content": question}
        earlier = self._history[-2 * _EARLIER_TURNS :]
        messages = [{"role": "system", "content": LIBRARIAN.prompt}, *earlier, asked]
        places: dict[str, str] = {}  # by source
        answer = visible(self._converse(messages, places)).strip()
        answer = answer or f"No answer within {LIBRARIAN.max_steps} steps."
        self._history += [asked, {"role": "assistant", "content": answer}]
        return f"{answer}\n\n{_source_list(answer, places)}"

    def _converse(self, messages: list[_Message], places: dict[str, str]) -> str:
        """Lets the model call tools until it answers. After its last step it is offered none."""
        for _ in range(LIBRARIAN.max_steps):
            text, calls = self._complete(messages, with_tools=True)
            if not calls:
                return text
            messages.append({"role": "assistant", "content": text, "tool_calls": calls})
            for call in calls:
                result = self._use(call["function"], places)
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return self._complete(messages, with_tools=False)[0]

    def _complete(self, messages: list[_Message], with_tools: bool) -> tuple[str, list[_Message]]:
        """The model's next text, and the calls that it wants made."""
        request: dict[str, object] = {"model": self._model, "messages": messages}
        if with_tools:
            request["tools"] = self._tools
        try:
            reply = self._chat.call("POST", "/v1/chat/completions", request, _CHAT_SECONDS)
            message = reply["choices"][0]["message"]
            numbered = enumerate(message.get("tool_calls") or (), len(messages))
            calls = [_tidy(call, number) for number, call in numbered]
            return str(message.get("content") or ""), calls[:_MOST_CALLS_IN_A_STEP]
        except EndpointError as error:
            cause = f"{error} {one_line(error.detail)}".rstrip()
            raise PartError(f"the chat model failed: {cause}") from error
        except (LookupError, TypeError, AttributeError) as error:
            raise PartError(
                "the reply is not a chat completion; check --chat-url and --chat-model"
            ) from error

    def _use(self, function: dict[str, str], places: dict[str, str]) -> str:
        """Calls a tool. A model's mistake goes back to it as the result, for it to mend."""
        name = function["name"]
        self._show_step(one_line(f"{name} {function['arguments']}"))
        try:
            arguments = dict(json.loads(function["arguments"] or "{}"))
            result = anyio.run(self._server.call_tool, name, arguments)
        except (ToolError, ValueError, TypeError) as error:
            return f"Error: {one_line(str(error), 400)}"
        assert isinstance(result, CallToolResult)
        text = "\n".join(part.text for part in result.content if isinstance(part, TextContent))
        if name == "vectordb_search":
            for source, place in _hit_line.findall(text):
                places.setdefault(source, place)
        elif name == "vectordb_read" and not result.is_error:
            places.setdefault(one_line(arguments["source"]), "")
        return text


def _as_function(tool: Tool) -> _Message:
    """An MCP tool as a chat server takes it."""
    function = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", "function": function}


def _source_list(answer: str, places: dict[str, str]) -> str:
    """The sources that the answer cites or, if it cites none, all that were consulted."""
    if not places:
        return "No file was consulted."
    cited = [source for source in places if source in answer]
    lines = [f"  {source} {places[source]}".rstrip() for source in cited or places]
    return "\n".join(["Sources:" if cited else "Sources consulted:", *lines])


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
