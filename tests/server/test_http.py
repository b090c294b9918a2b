"""The server over HTTP and SSE, and the guard in front of it."""

import os
import re
import subprocess
from contextlib import contextmanager
from itertools import product

import anyio
import httpx
import httpx2
import mcp
import pytest
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from support import HASHING, PROJECT, STACKROOM, WINDOWS, audit_events, run, sources

TOKEN = "test-token"
AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}


@contextmanager
def http_served(folder, *flags, token=TOKEN):
    """Indexes the folder, serves it on a free port, and gives the server's URL."""
    run("index", folder, *HASHING)
    command = [*STACKROOM, "serve", folder, *HASHING, "--port", "0", *flags]
    env = os.environ | {"STACKROOM_TOKEN": token}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            port = re.search(r":(\d+)/mcp", server.stderr.readline())[1]
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            _, errors = server.communicate(timeout=20)
            assert "Traceback" not in errors


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_32_clients_at_once_over_both_routes(notes, transport):
    replies = []

    async def search_three_times(url, route, options):
        async with httpx2.AsyncClient(headers=AUTHORIZED, timeout=120, verify=False) as http:
            if route == "sse":
                connection = sse_client(f"{url}/sse", AUTHORIZED, 120)
            else:
                connection = streamable_http_client(f"{url}/mcp", http_client=http)
            async with mcp.Client(connection, **options) as client:
                for _ in range(3):
                    result = await client.call_tool("vectordb_search", {"query": "late fee"})
                    replies.append(result.content[0].text)

    async def use_all(url):
        kinds_of_client = list(product(["mcp", "sse"], [{"mode": "legacy"}, {}]))
        async with anyio.create_task_group() as group:
            for route, options in kinds_of_client * 8:
                group.start_soon(search_three_times, url, route, options)

    with http_served(notes, "--transport", transport) as url:
        anyio.run(use_all, url)
    assert [sources(reply)[0] for reply in replies] == ["billing/late.md"] * 96


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_the_guard_holds_on_every_bind_address(notes, home, host):
    usual_headers = {
        **AUTHORIZED,
        "content-type": "application/json",
        "accept": "application/json, text/event-stream",
    }
    flags = ["--transport", "http", "--host", host, "--allow-host", "notes.test"]
    with http_served(notes, *flags) as url:

        def code(route="/mcp", content=b"{}", **headers):
            sent = usual_headers | headers
            reply = httpx.post(
                url + route, content=content, headers=sent, timeout=30, trust_env=False
            )
            return reply.status_code

        for route in ("/mcp", "/sse", "/messages/"):
            assert code(route, Authorization="") == 401
            assert code(route, Authorization="Bearer wrong") == 401
            assert code(route, Host="evil.test") == 421
            assert code(route, Host="localhost.evil.test:80") == 421
            assert code(route, Origin="http://evil.test") == 403
            assert code(route, Origin="null") == 403
        assert code(content=b" " * 300_000) == 413
        assert code(content=iter([b" " * 100_000] * 3)) == 413  # with no declared length

        # These pass the guard, and the SDK then finds that "{}" is no request.
        assert code() == 400
        assert code(Host="localhost", Origin="http://localhost:3000") == 400
        assert code(Host="notes.test:1") == 400
    refusals = [event for event in audit_events(home) if event["event"] == "refusal"]
    assert {refusal["status"] for refusal in refusals} == {401, 403, 413, 421}


def test_without_a_token_one_is_made_and_kept_private(notes, tmp_path):
    with http_served(notes, "--transport", "http", token="") as url:
        file = tmp_path / "config/stackroom/token"
        assert len(file.read_text()) > 30
        assert WINDOWS or file.stat().st_mode & 0o077 == 0
        assert httpx.post(f"{url}/mcp", timeout=30, trust_env=False).status_code == 401
        headers = {"Authorization": f"Bearer {file.read_text()}"}
        assert httpx.get(f"{url}/other", headers=headers, trust_env=False).status_code == 404

        taken_port = url.rpartition(":")[2]
        second_server = run("serve", notes, "--transport", "http", "--port", taken_port, code=1)
        assert "cannot listen" in second_server.stderr


@pytest.mark.skipif(
    "STACKROOM_TEST_MCP1" not in os.environ,
    reason="set STACKROOM_TEST_MCP1 to a Python with mcp 1.x",
)
def test_a_client_of_the_older_sdk(notes):
    client = [os.environ["STACKROOM_TEST_MCP1"], PROJECT / "tests/fixtures/old_client.py"]
    stdio_server = [*STACKROOM, "serve", notes, *HASHING]
    with http_served(notes, "--transport", "http") as url:
        command = [*client, url, TOKEN, *stdio_server]
        replies = subprocess.check_output(command, text=True, timeout=120)
    assert sources(replies) == ["billing/late.md"] * 3
