"""The loop between a chat model and the tools."""

import json
import re
from collections.abc import Callable

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, Tool

from stackroom.agent.calculator import calculate
from stackroom.agent.chat import Chat, Conversation, Message
from stackroom.errors import RequestError
from stackroom.printable import one_line, visible
from stackroom.server.persona import LIBRARIAN

# Its groups are the source and the place.
_hit_line = re.compile(r"^\d+\. (.+?) \(score=[\d.]+\) ([^·\n]+)", re.MULTILINE)
_EARLIER_TURNS = 6


class Agent:
    def __init__(self, server: MCPServer, chat: Chat, show_step: Callable[[str], None]) -> None:
        self._server = server
        self._chat = chat
        self._show_step = show_step
        server.add_tool(
            _calculator,
            name="calculator",
            description="Work out arithmetic.",
            structured_output=False,
        )
        self._tools = [_as_function(tool) for tool in anyio.run(server.list_tools)]
        # Only questions and answers are remembered: passages would soon fill a small context.
        self._turns: list[list[Message]] = []

    def ask(self, question: str) -> str:
        """The answer, followed by the sources that the tools really returned."""
        system = {"role": "system", "content": LIBRARIAN.prompt}
        asked = {"role": "user", "content": question}
        conversation = Conversation(system, self._turns[-_EARLIER_TURNS:], asked)
        places: dict[str, str] = {}  # by source
        answer = visible(self._converse(conversation, places)).strip()
        answer = answer or f"No answer within {LIBRARIAN.max_steps} steps."
        self._turns.append([asked, {"role": "assistant", "content": answer}])
        return f"{answer}\n\n{_source_list(answer, places)}"

    def _converse(self, conversation: Conversation, places: dict[str, str]) -> str:
        """Lets the model call tools until it answers. After its last step it is offered none."""
        for _ in range(LIBRARIAN.max_steps):
            text, calls = self._chat.complete(conversation, self._tools)
            if not calls:
                return text
            step: list[Message] = [{"role": "assistant", "content": text, "tool_calls": calls}]
            for call in calls:
                result = self._use(call["function"], places)
                step.append({"role": "tool", "tool_call_id": call["id"], "content": result})
            conversation.steps.append(step)
        return self._chat.complete(conversation, tools=[])[0]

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


def _as_function(tool: Tool) -> Message:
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
