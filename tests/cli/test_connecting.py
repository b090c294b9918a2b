"""Connecting a client, finding faults with `doctor`, and output on a terminal."""

import json
import os
import re
import subprocess
import tomllib

import mcp
import pytest
import servers
from support import HASHING, STACKROOM, connected, eventually, posix_only, run, sources, write

from stackroom.cli.clients import files

SECTIONS = {
    "claude-desktop": "mcpServers",
    "claude-code": "mcpServers",
    "cursor": "mcpServers",
    "vscode": "servers",
    "codex": "mcp_servers",
}


def parsed(client, text):
    return tomllib.loads(text) if client == "codex" else json.loads(text)


def printed_entry(client, *arguments, **options):
    printed = run("config", client, *arguments, **options).stdout
    return parsed(client, printed)[SECTIONS[client]]["stackroom"]


@pytest.mark.parametrize("client", SECTIONS)
def test_an_entry_works_in_a_bare_environment(client, tmp_path):
    folder = write(tmp_path / "my nötes", {"a.md": "An okapi."})
    entry = printed_entry(client, folder.name, *HASHING, cwd=tmp_path)
    server = mcp.StdioServerParameters(
        command=entry["command"], args=entry["args"], env=entry["env"] | {"PATH": ""}, cwd="/"
    )
    with connected(server) as session:
        eventually(lambda: sources(session.search("okapi")) == ["a.md"])


def test_an_http_entry_carries_the_token(tmp_path):
    entry = printed_entry("vscode", "--transport", "sse", "--port", 9)
    token = (tmp_path / "config/stackroom/token").read_text()
    headers = {"Authorization": f"Bearer {token}"}
    assert entry == {"type": "sse", "url": "http://127.0.0.1:9/sse", "headers": headers}
    assert printed_entry("codex", "--transport", "http")["http_headers"] == headers
    run("config", "claude-desktop", "--transport", "http", code=2)


EARLIER = {
    "cursor": """{
  "theme": "dünkel",
  "mcpServers": {"other": {}, "stackroom": {"url": "x", "env": {"KEY": "k"}}}
}""",
    "codex": """# mine
theme = "dünkel"
[mcp_servers.stackroom]
url = "x" # old
[mcp_servers.stackroom.env]
KEY = "k"
# the other
[mcp_servers.other]
""",
}


@pytest.mark.parametrize("client", EARLIER)
def test_writing_keeps_all_else_and_a_backup(client, notes, tmp_path):
    file = write(tmp_path / "client", {"file": EARLIER[client]}) / "file"
    for _ in range(2):
        run("config", client, notes, "--write", "--file", file)
    text = file.read_text("utf-8")
    content = parsed(client, text)

    entry = content[SECTIONS[client]].pop("stackroom")
    assert entry["env"]["KEY"] == "k"
    assert "url" not in entry
    assert str(notes) in entry["args"]
    assert content["theme"] == "dünkel"
    assert content[SECTIONS[client]] == {"other": {}}
    for comment in re.findall("#.*", EARLIER[client]):
        assert comment in text
    backups = [backup.read_text("utf-8") for backup in file.parent.glob("*.bak")]
    assert backups == [EARLIER[client]]


@pytest.mark.parametrize(
    "earlier",
    [
        "",
        'model = "a"',
        "[mcp_servers.a]\nx = 1\n[profile]\ny = 2\n[mcp_servers.b]\n",
        '[mcp_servers.stackroom]\nargs = [\n  "old", # why\n]\n[z]\n[mcp_servers.stackroom.env]\n',
        '[mcp_servers]\nstackroom = { url = "x" } # inline\n',
        'model = "a"\r\n[mcp_servers.stackroom]\r\nurl = "x"\r\n',
    ],
)
def test_toml_in_each_usual_layout_gets_the_entry_and_keeps_the_rest(earlier, tmp_path):
    file = write(tmp_path, {"config.toml": earlier}) / "config.toml"
    entry = {"command": "C:\\stackroom", "args": ["serve"], "env": {"A": "b"}}
    files.merge("codex", "stackroom", entry, file)
    expected = tomllib.loads(earlier)
    expected.setdefault("mcp_servers", {})["stackroom"] = entry
    assert tomllib.loads(file.read_text()) == expected
    assert re.findall("#.*", file.read_text()) == re.findall("#.*", earlier)


@pytest.mark.parametrize(
    "content", ['{"a": 1} // mine', '{"a": 1, "a": 2}', "[]", '{"a": 0.12345678901234567890123}']
)
def test_a_file_that_would_lose_something_is_not_written(content, notes, tmp_path):
    file = write(tmp_path, {"file": content}) / "file"
    done = run("config", "vscode", notes, "--write", "--file", file, code=1)
    assert "Paste" in done.stderr
    assert json.loads(done.stdout)
    assert file.read_text() == content


def test_doctor_passes_a_sound_set_up_and_gives_the_fix_for_each_fault(notes, tmp_path):
    report = run("doctor", notes, *HASHING).stdout
    assert re.search(r"ok +server +shook hands", report)
    assert "FAIL" not in report
    assert "sample" in run("doctor", *HASHING).stdout

    dead_url = f"http://127.0.0.1:{servers.free_port()}"
    faults = {
        "Check the path": [tmp_path / "missing"],
        "stackroom models fetch a/b": [notes, "--embedder", "a/b"],
        "Check that its server runs": [notes, *HASHING, "--reranker-url", dead_url],
        "correct --scope": [notes, *HASHING, "--scope", "nope"],
    }
    for fix, arguments in faults.items():
        assert re.search(f"FAIL.*{fix}", run("doctor", *arguments, code=1).stdout)


def in_terminal(*arguments, **env):
    import pty

    reader, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "60", "NO_COLOR": "", **env}
    subprocess.run([*STACKROOM, *map(str, arguments)], stdout=terminal, env=env, check=True)
    os.close(terminal)
    with open(reader, "rb", buffering=0) as screen:
        return screen.read(4096).decode()


@posix_only
def test_a_terminal_gets_highlights_links_and_lines_that_fit(notes):
    write(notes, {"billing/late.md": "[bold]Unpaid[/bold] :smile: invoices"})
    shown = in_terminal("search", "invoice", notes, *HASHING, "--limit", 1)
    assert "\x1b[1;33minvoices" in shown
    assert (notes / "billing/late.md").as_uri() in shown
    assert "[bold]Unpaid[/bold] :smile:" in shown

    plain = in_terminal("status", notes, *HASHING, NO_COLOR="1")
    plain += in_terminal("search", "fee", notes, *HASHING, NO_COLOR="1")
    piped = run("search", "invoice", notes, *HASHING).stdout
    assert "\x1b" not in plain
    assert "\x1b" not in piped
    assert max(map(len, plain.splitlines())) <= 60


def test_shell_completion():
    asking = {
        "_STACKROOM_COMPLETE": "bash_complete",
        "COMP_WORDS": "stackroom config cl",
        "COMP_CWORD": "2",
    }
    assert run(env=asking).stdout.split() == ["plain,claude-desktop", "plain,claude-code"]
