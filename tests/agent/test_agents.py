import json

import mcp
import pytest
import yaml
from support import HASHING, connected, eventually, http_server, run, sources

from stackroom import LIBRARIAN, RequestError
from stackroom.agent.calculator import calculate


def test_the_sub_agent_starts_its_own_read_only_server(notes, tmp_path):
    run("librarian", notes, *HASHING)
    file = tmp_path / "user/.claude/agents/librarian.md"
    _, front, prompt = file.read_text().split("---\n")
    agent = yaml.safe_load(front)
    assert agent["tools"] == "mcp__stackroom__vectordb_search, mcp__stackroom__vectordb_read"
    assert agent["maxTurns"] == LIBRARIAN.max_steps and prompt.strip() == LIBRARIAN.prompt
    entry = agent["mcpServers"][0]["stackroom"]
    with connected(
        mcp.StdioServerParameters(command=entry["command"], args=entry["args"], env=entry["env"])
    ) as session:
        assert tuple(session.tools()) == LIBRARIAN.tools
        assert eventually(lambda: sources(session.search("fee")))[0] == "billing/late.md"
        offered = session.portal.call(session.client.get_prompt, "librarian", {"question": "Why?"})
        assert offered.messages[0].content.text == f"{LIBRARIAN.prompt}\n\nWhy?"
    file.write_text("my own edits")
    assert (
        "--force" in run("librarian", notes, "--output", file, code=1).stderr
        and file.read_text() == "my own edits"
    )


def scripted(script, requests):
    def answer(request):
        requests.append(request.body)
        step = script[min(len(requests), len(script)) - 1]
        calls = (
            None
            if isinstance(step, str)
            else [{"function": {"name": step[0], "arguments": step[1]}}]
        )
        return 200, {
            "choices": [{"message": {"content": None if calls else step, "tool_calls": calls}}]
        }

    return http_server(answer)


def test_ask_shows_its_steps_and_cites_its_sources(notes):
    script = [
        ("vectordb_search", json.dumps({"query": "late fee"})),
        ("vectordb_read", {"source": "billing/late.md"}),
        ("shell", "{}"),
        ("calculator", "{broken"),
        ("calculator", {"expression": "450 * 0.02"}),
        "It is 9 a month\x1b[2J (billing/late.md, lines 3-5).",
    ]
    with scripted(script, requests := []) as url:
        done = run(
            "ask",
            "What is the fee on 450?",
            notes,
            *HASHING,
            "--chat-url",
            f"{url}/v1",
            "--chat-model",
            "m",
        )
    assert (
        done.stdout == "It is 9 a month[2J (billing/late.md, lines 3-5).\n\n"
        "Sources:\n  billing/late.md lines 3-5\n"
    )
    assert '> vectordb_search {"query": "late fee"}' in done.stderr
    names = [tool["function"]["name"] for tool in requests[0]["tools"]]
    assert (
        names == ["vectordb_search", "vectordb_read", "vectordb_reindex", "calculator"]
        and requests[0]["model"] == "m"
    )
    results = [
        message["content"] for message in requests[-1]["messages"] if message["role"] == "tool"
    ]
    assert (
        "2% a month" in results[1]
        and results[2].startswith("Error")
        and results[3].startswith("Error")
    )
    assert results[4] == "9"


def test_ask_stops_at_its_step_limit_and_can_be_interactive(notes):
    with scripted([("calculator", {"expression": "1"})], requests := []) as url:
        done = run("ask", notes, *HASHING, "--chat-url", url, input="first?\n\nsecond?\n")
    assert done.stdout.count("No answer within") == 2 and len(requests) == 2 * (
        LIBRARIAN.max_steps + 1
    )
    assert "first?" in str(requests[-1]) and "tools" not in requests[-1]


def test_ask_names_a_server_that_is_no_chat_model(notes):
    with http_server(lambda request: (200, {"ok": True})) as url:
        assert (
            "not a chat completion"
            in run("ask", "why?", notes, *HASHING, "--chat-url", url, code=1).stderr
        )


def test_the_calculator_does_arithmetic():
    assert [calculate(e) for e in ("0.1 + 0.2", "-(2 + 3) ^ 2 / 4", "1200 * 12")] == [
        "0.3",
        "-6.25",
        "14400",
    ]


@pytest.mark.parametrize(
    "expression",
    ["__import__('os')", "().__class__", "9**9**9", "1/0", "'a'*9", "(-1)**.5", "(" * 400],
)
def test_the_calculator_does_nothing_else(expression):
    with pytest.raises(RequestError):
        calculate(expression)
