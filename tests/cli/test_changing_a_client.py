"""Where each client's file is, changing an entry later, and commands that use what was set up."""

import json
import re
import sys
import tomllib
from pathlib import Path

import pytest
import servers
from click.testing import CliRunner
from support import HASHING, PROJECT, STACKROOM, run, status, write

from stackroom.cli import cli
from stackroom.cli.clients import launch, places
from stackroom.settings import DEFAULT_EMBEDDER

DESKTOP_FILE = "Claude/claude_desktop_config.json"


@pytest.fixture
def user(tmp_path):
    return tmp_path / "user"


@pytest.fixture
def more(tmp_path):
    return write(tmp_path / "more", {"a.md": "An okapi."})


def cursor_arguments(user):
    return json.loads((user / ".cursor/mcp.json").read_bytes())["mcpServers"]["stackroom"]["args"]


def entry_for(*arguments):
    return {"command": STACKROOM[0], "args": [*STACKROOM[1:], "serve", *map(str, arguments)]}


def test_on_a_simulated_mac_the_clients_files_do_not_follow_xdg(user, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    support = user / "Library/Application Support"
    assert places.settings_files("claude-desktop") == [support / DESKTOP_FILE]
    assert places.settings_files("vscode") == [support / "Code/User/mcp.json"]


def test_a_packaged_claude_desktop_gets_its_own_file_with_the_earlier_servers(
    notes, user, tmp_path, monkeypatch
):
    """Windows is simulated for the choice of the file, and the package is a plain folder."""
    monkeypatch.setattr(places, "sys", type("Windows", (), {"platform": "win32"}))
    classic = json.dumps({"mcpServers": {"other": {"command": "x"}}})
    write(tmp_path / "config", {DESKTOP_FILE: classic})
    package = user / "Packages/Claude_pzs8sxrjxfjjc"
    package.mkdir(parents=True)

    done = CliRunner().invoke(cli, ["config", "claude-desktop", str(notes), "--write"])
    assert done.exit_code == 0
    written = json.loads((package / "LocalCache/Roaming" / DESKTOP_FILE).read_bytes())
    assert list(written["mcpServers"]) == ["other", "stackroom"]
    assert (tmp_path / "config" / DESKTOP_FILE).read_text() == classic


def test_the_librarian_follows_claude_codes_folder(notes, tmp_path):
    run("librarian", notes, *HASHING, env={"CLAUDE_CONFIG_DIR": str(tmp_path / "claude")})
    assert (tmp_path / "claude/agents/librarian.md").exists()


def test_under_uvx_the_entry_names_a_python_and_not_uvs_cache(notes, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "uv/archive-v0/abc"))
    monkeypatch.setenv("UV", "/bin/uv")
    monkeypatch.setattr(launch, "_requirement", lambda: "stackroom @ file:///checkout")
    entry = launch.server_entry({"folders": (str(notes),)})
    python = "{}.{}".format(*sys.version_info)
    assert [entry["command"], *entry["args"]] == [
        *("/bin/uv", "tool", "run", "--python", python),
        *("--from", "stackroom @ file:///checkout", "stackroom", "serve", str(notes)),
    ]


def test_the_readme_and_the_bundle_name_a_python_with_wheels():
    manifest = json.loads((PROJECT / "packaging/manifest.json").read_bytes())
    pages = [PROJECT / "README.md", PROJECT / "docs/clients.md"]
    text = "".join(page.read_text("utf-8") for page in pages)
    commands = re.findall(r"^(?:uvx|uv tool install|uv run) .*", text, re.MULTILINE)
    commands.append(" ".join(manifest["server"]["mcp_config"]["args"]))
    assert len(commands) > 3
    assert [command for command in commands if "--python 3.11" not in command] == []


def test_writing_again_says_what_it_drops(notes, more, user):
    run("config", "cursor", notes, "--description", "my notes", "--exclude", "old/", "--write")
    said = run("config", "cursor", more, "--write").stdout
    assert f"No longer searched: {notes}" in said
    assert "Dropped: --description 'my notes'" in said
    assert "Dropped: --exclude old/" in said
    assert "--add" in said
    assert str(notes) not in cursor_arguments(user)
    assert "Dropped" not in run("config", "cursor", more, notes, "--write").stdout


def test_adding_keeps_the_folders_and_every_option(notes, more, user):
    options = ["--description", "my notes", "--read-only", "--index", "boot", "--exclude", "a"]
    write(
        user,
        {".cursor/mcp.json": json.dumps({"mcpServers": {"stackroom": entry_for(notes, *options)}})},
    )
    for _ in range(2):
        said = run("config", "cursor", more, "--exclude", "b", "--add").stdout
    arguments = cursor_arguments(user)
    assert arguments[arguments.index("serve") + 1 :] == [
        str(notes),
        str(more),
        *options,
        "--exclude",
        "b",
    ]
    assert "Dropped" not in said
    assert "my notes" in run("config", "cursor", "--description", "all", "--add").stdout


def test_adding_to_toml_and_to_nothing(notes, more, user):
    for folder in (notes, more):
        run("config", "codex", folder, "--add")
    entry = tomllib.loads((user / ".codex/config.toml").read_text())["mcp_servers"]["stackroom"]
    assert entry["args"][-2:] == [str(notes), str(more)]


@pytest.mark.parametrize(
    ("options", "code", "advice"),
    [
        (["--scope", "wrok"], 2, "'wrok' is not in the settings"),
        (["--team", "leagl"], 2, "'leagl' is not in the settings"),
        (["--embedder", "no/such", "--offline"], 1, "no/such cannot be used"),
        (["--reranker", "no/such", "--offline"], 1, "no/such cannot be used"),
    ],
)
def test_an_entry_that_could_never_work_is_not_written(notes, user, options, code, advice):
    assert advice in run("config", "cursor", notes, *options, "--write", code=code).stderr
    assert not (user / ".cursor").exists()


def test_a_model_server_that_is_down_only_gets_a_warning(notes):
    url = f"http://127.0.0.1:{servers.free_port()}"
    done = run("config", "cursor", notes, "--embedder-url", url)
    assert "Check that its server runs" in done.stderr
    assert url in json.loads(done.stdout)["mcpServers"]["stackroom"]["args"]


def test_status_with_no_folder_uses_the_clients(notes, more, tmp_path):
    assert "no folder to search" in run("status", code=2).stderr
    run("index", notes, *HASHING)
    run("config", "cursor", notes, *HASHING, "--write")
    run("config", "vscode", notes, *HASHING, "--write", "--file", tmp_path / "project/mcp.json")
    report = status()
    assert (report["clients"], report["files"]) == (["cursor", "vscode"], 4)

    run("librarian", more, *HASHING)
    assert [each["folders"] for each in status()] == [[str(notes)], [str(more)]]
    assert "As set up in librarian:" in run("status").stdout


def test_doctor_starts_each_entry_as_its_client_would(notes, user, tmp_path):
    run("config", "cursor", notes, *HASHING, "--write")
    moved = {"command": str(tmp_path / "gone/stackroom"), "args": ["serve", str(notes), *HASHING]}
    content = {
        "mcpServers": {"other": {"command": "other", "args": ["serve"]}},
        "projects": {str(notes): {"mcpServers": {"work": moved}}},
    }
    write(user, {".claude.json": json.dumps(content)})
    templated = json.dumps({"servers": {"stackroom": entry_for("${workspaceFolder}")}})
    write(Path(places.file_in_use("vscode")).parent, {"mcp.json": templated})

    report = run("doctor", code=1).stdout
    assert re.search(r"ok +server +cursor, in .*shook hands", report)
    assert re.search(r"FAIL +server +claude-code \(work\).*cannot be started.*by hand", report)
    assert re.search(r"warn +client +vscode fills in", report)
    assert str(notes) in report
    assert "sample" not in report
    assert "other" not in report


def put_in_cursor(user, entry):
    return write(user, {".cursor/mcp.json": json.dumps({"mcpServers": {"stackroom": entry}})})


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "wsl", "args": ["stackroom", "serve", "/old"]},
        entry_for("${workspaceFolder}/old"),
        entry_for("old"),
    ],
)
def test_an_entry_that_only_its_client_understands_is_not_lost_in_silence(entry, notes, user):
    put_in_cursor(user, entry)
    assert "by hand" in run("config", "cursor", notes, "--add", code=2).stderr
    assert cursor_arguments(user) == entry["args"]
    assert re.search("Dropped: .*old", run("config", "cursor", notes, "--write").stdout)


def test_adding_keeps_what_an_entrys_variables_say(notes, more, user):
    variables = {"STACKROOM_EXCLUDE": "diary/", "STACKROOM_CHAT_API_KEY": "${input:key}"}
    versioned = {"command": "uvx", "args": ["stackroom==0.1.0", "serve", str(notes)]}
    put_in_cursor(user, versioned | {"env": variables})
    assert "Dropped" not in run("config", "cursor", more, "--exclude", "b", "--add").stdout
    expected = [str(notes), str(more), "--exclude", "diary/", "--exclude", "b"]
    assert cursor_arguments(user)[-6:] == expected
    assert "${input:key}" in (user / ".cursor/mcp.json").read_text()

    done = run("config", "cursor", "--transport", "http", "--scope", "home", "--write")
    assert "Dropped: the earlier value of STACKROOM_EXCLUDE" in done.stdout
    assert "holds no folder, scope" in done.stderr


def test_a_model_of_the_wrong_kind_is_refused(notes, default_model):
    done = run("config", "cursor", notes, "--reranker", DEFAULT_EMBEDDER, code=2)
    assert "pass it as --embedder" in done.stderr


def test_doctor_does_not_start_what_others_put_into_a_projects_file(notes, tmp_path):
    file, marker = tmp_path / "project/.mcp.json", tmp_path / "was-run"
    run("config", "claude-code", notes, *HASHING, "--write", "--file", file)
    code = f"open({str(marker)!r}, 'w')"
    edited = {"command": sys.executable, "args": ["-c", code, "stackroom", "serve", str(notes)]}
    file.write_text(json.dumps({"mcpServers": {"stackroom": edited}}))
    assert "is not as Stackroom wrote it" in run("doctor", *HASHING).stdout
    assert not marker.exists()


def test_doctor_checks_the_clients_beside_the_folders_of_the_settings(notes, user):
    put_in_cursor(user, {"command": "uvx", "args": ["stackroom", "serve", str(notes), *HASHING]})
    variables = {"STACKROOM_FOLDERS": str(notes), "PATH": str(user)}
    report = run("doctor", *HASHING, env=variables, code=1).stdout
    assert re.search(r"FAIL +server +cursor.*`stackroom config cursor --add`", report)
    assert re.search(r"ok +server +shook hands", report)
