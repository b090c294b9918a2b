import os
import re
import subprocess
from contextlib import contextmanager

import anyio
import httpx
import httpx2
import mcp
import pytest
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from support import HASHING, PROJECT, STACKROOM, audit_events, run, sources

TOKEN = "test-token"
AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}


@contextmanager
def http_served(folder, *flags, token=TOKEN):
    run("index", folder, *HASHING)
    command = [*STACKROOM, "serve", folder, *HASHING, "--port", "0", *flags]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | {"STACKROOM_TOKEN": token}
    ) as server:
        try:
            yield "http://127.0.0.1:" + re.search(r":(\d+)/mcp", server.stderr.readline())[1]
        finally:
            server.terminate()
            assert "Traceback" not in server.communicate(timeout=20)[1]


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_32_clients_at_once_over_both_routes(notes, transport):
    replies = []

    async def use(url, number):
        async with httpx2.AsyncClient(headers=AUTHORIZED, timeout=120, verify=False) as http:
            route = (
                sse_client(f"{url}/sse", AUTHORIZED, 120)
                if number % 2
                else streamable_http_client(f"{url}/mcp", http_client=http)
            )
            async with mcp.Client(
                route, **({"mode": "legacy"} if number % 4 < 2 else {})
            ) as client:
                for _ in range(3):
                    replies.append(
                        (await client.call_tool("vectordb_search", {"query": "late fee"}))
                        .content[0]
                        .text
                    )

    async def use_all(url):
        async with anyio.create_task_group() as group:
            for number in range(32):
                group.start_soon(use, url, number)

    with http_served(notes, "--transport", transport) as url:
        anyio.run(use_all, url)
    assert [sources(reply)[0] for reply in replies] == ["billing/late.md"] * 96


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_the_guard_holds_on_every_bind_address(notes, home, host):
    with http_served(
        notes, "--transport", "http", "--host", host, "--allow-host", "notes.test"
    ) as url:

        def code(route="/mcp", content=b"{}", **headers):
            sent = {
                **AUTHORIZED,
                "content-type": "application/json",
                "accept": "application/json, text/event-stream",
            }
            return httpx.post(
                url + route, content=content, headers=sent | headers, timeout=30, trust_env=False
            ).status_code

        for route in ("/mcp", "/sse", "/messages/"):
            assert code(route, Authorization="") == code(route, Authorization="Bearer wrong") == 401
            assert (
                code(route, Host="evil.test") == code(route, Host="localhost.evil.test:80") == 421
            )
            assert code(route, Origin="http://evil.test") == code(route, Origin="null") == 403
        assert code(content=b" " * 300_000) == code(content=iter([b" " * 100_000] * 3)) == 413
        assert (
            code()
            == code(Host="localhost", Origin="http://localhost:3000")
            == code(Host="notes.test:1")
            == 400
        )
    assert {event["status"] for event in audit_events(home) if event["event"] == "refusal"} == {
        401,
        403,
        413,
        421,
    }


def test_without_a_token_one_is_made_and_kept_private(notes, tmp_path):
    with http_served(notes, "--transport", "http", token="") as url:
        file = tmp_path / "config/stackroom/token"
        assert len(file.read_text()) > 30 and file.stat().st_mode & 0o077 == 0
        assert httpx.post(f"{url}/mcp", timeout=30, trust_env=False).status_code == 401
        headers = {"Authorization": f"Bearer {file.read_text()}"}
        assert httpx.get(f"{url}/other", headers=headers, trust_env=False).status_code == 404
        assert (
            "cannot listen"
            in run(
                "serve", notes, "--transport", "http", "--port", url.split(":")[2], code=1
            ).stderr
        )


@pytest.mark.skipif(
    "STACKROOM_TEST_MCP1" not in os.environ,
    reason="set STACKROOM_TEST_MCP1 to a Python with mcp 1.x",
)
def test_a_client_of_the_older_sdk(notes):
    with http_served(notes, "--transport", "http") as url:
        client = [
            os.environ["STACKROOM_TEST_MCP1"],
            PROJECT / "tests/fixtures/old_client.py",
            url,
            TOKEN,
        ]
        replies = subprocess.check_output(
            [*client, *STACKROOM, "serve", notes, *HASHING], text=True, timeout=120
        )
    assert sources(replies) == ["billing/late.md"] * 3
