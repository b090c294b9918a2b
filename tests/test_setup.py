import json
import os
import re
import subprocess
import tomllib

import mcp
import pytest
import servers
from support import HASHING, STACKROOM, connected, eventually, posix_only, run, sources, write

CLIENTS = {
    "claude-desktop": "mcpServers",
    "claude-code": "mcpServers",
    "cursor": "mcpServers",
    "vscode": "servers",
}
SECTIONS = CLIENTS | {"codex": "mcp_servers"}


def parsed(client, text):
    return (tomllib.loads if client == "codex" else json.loads)(text)


@pytest.mark.parametrize("client", SECTIONS)
def test_an_entry_works_in_a_bare_environment(client, tmp_path):
    folder = write(tmp_path / "my nötes", {"a.md": "An okapi."})
    entry = parsed(client, run("config", client, folder.name, *HASHING, cwd=tmp_path).stdout)[
        SECTIONS[client]
    ]["stackroom"]
    server = mcp.StdioServerParameters(
        command=entry["command"], args=entry["args"], env=entry["env"] | {"PATH": ""}, cwd="/"
    )
    with connected(server) as session:
        eventually(lambda: sources(session.search("okapi")) == ["a.md"])


def test_an_http_entry_carries_the_token(tmp_path):
    entry = json.loads(run("config", "vscode", "--transport", "sse", "--port", 9).stdout)[
        "servers"
    ]["stackroom"]
    headers = {"Authorization": f"Bearer {(tmp_path / 'config/stackroom/token').read_text()}"}
    assert entry == {"type": "sse", "url": "http://127.0.0.1:9/sse", "headers": headers}
    assert (
        tomllib.loads(run("config", "codex", "--transport", "http").stdout)["mcp_servers"][
            "stackroom"
        ]["http_headers"]
        == headers
    )
    run("config", "claude-desktop", "--transport", "http", code=2)


EARLIER = {
    "cursor": '{"theme": "dünkel", "mcpServers": {"other": {}, "stackroom": {"url": "x", "env": {"KEY": "k"}}}}',
    "codex": '# mine\ntheme = "dünkel"\n[mcp_servers.stackroom]\nurl = "x" # old\n'
    '[mcp_servers.stackroom.env]\nKEY = "k"\n'
    "# the other\n[mcp_servers.other]\n",
}


@pytest.mark.parametrize("client", EARLIER)
def test_writing_keeps_all_else_and_a_backup(client, notes, tmp_path):
    file = write(tmp_path / "client", {"file": EARLIER[client]}) / "file"
    for _ in range(2):
        run("config", client, notes, "--write", "--file", file)
    content = parsed(client, text := file.read_text("utf-8"))
    entry = content[SECTIONS[client]].pop("stackroom")
    assert entry["env"]["KEY"] == "k" and "url" not in entry and str(notes) in entry["args"]
    assert content["theme"] == "dünkel" and content[SECTIONS[client]] == {"other": {}}
    assert all(comment in text for comment in re.findall("#.*", EARLIER[client]))
    assert [backup.read_text("utf-8") for backup in file.parent.glob("*.bak")] == [EARLIER[client]]


@pytest.mark.parametrize(
    "content", ['{"a": 1} // mine', '{"a": 1, "a": 2}', "[]", '{"a": 0.12345678901234567890123}']
)
def test_a_file_that_would_lose_something_is_not_written(content, notes, tmp_path):
    file = write(tmp_path, {"file": content}) / "file"
    done = run("config", "vscode", notes, "--write", "--file", file, code=1)
    assert "Paste" in done.stderr and json.loads(done.stdout) and file.read_text() == content


def test_doctor_passes_a_sound_set_up_and_gives_the_fix_for_each_fault(notes, tmp_path):
    report = run("doctor", notes, *HASHING).stdout
    assert re.search(r"ok +server +shook hands", report) and "FAIL" not in report
    assert "sample" in run("doctor", *HASHING).stdout
    faults = {
        "Check the path": [tmp_path / "missing"],
        "stackroom models fetch a/b": [notes, "--embedder", "a/b"],
        "Check that its server runs": [
            notes,
            *HASHING,
            "--reranker-url",
            f"http://127.0.0.1:{servers.free_port()}",
        ],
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
    assert (
        "\x1b[1;33minvoices" in shown
        and (notes / "billing/late.md").as_uri() in shown
        and "[bold]Unpaid[/bold] :smile:" in shown
    )
    plain = in_terminal("status", notes, *HASHING, NO_COLOR="1") + in_terminal(
        "search", "fee", notes, *HASHING, NO_COLOR="1"
    )
    assert "\x1b" not in plain + run("search", "invoice", notes, *HASHING).stdout
    assert max(map(len, plain.splitlines())) <= 60


def test_shell_completion():
    asking = {
        "_STACKROOM_COMPLETE": "bash_complete",
        "COMP_WORDS": "stackroom config cl",
        "COMP_CWORD": "2",
    }
    assert run(env=asking).stdout.split() == ["plain,claude-desktop", "plain,claude-code"]
