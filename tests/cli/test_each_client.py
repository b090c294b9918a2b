"""What each client needs of its entry and of a reply. The SDK's client stands in for them all."""

import json
import re
import socket
import threading
import tomllib

import mcp
import pytest
from mcp.types import Implementation
from support import HASHING, PROJECT, connected, eventually, run, served, sources, write

from stackroom.seal.denying import ecryptfs
from stackroom.system import locations


def entry_of(client, *arguments, env=None):
    printed = run("config", client, *arguments, env=env).stdout
    settings = tomllib.loads(printed) if client == "codex" else json.loads(printed)
    (servers,) = settings.values()
    return servers["stackroom"]


@pytest.mark.parametrize("client", ["cursor", "vscode", "claude-code", "codex"])
def test_one_entry_serves_whichever_project_is_open(client, tmp_path, notes):
    entry = entry_of(client, "--project", *HASHING, env={"STACKROOM_FOLDERS": str(notes)})
    for name in ("kiln", "loom"):
        project = write(tmp_path / name, {f"{name}.md": "A late fee."})
        fills_in = client in ("cursor", "vscode")
        server = mcp.StdioServerParameters(
            command=entry["command"],
            args=[each.replace("${workspaceFolder}", str(project)) for each in entry["args"]],
            env=entry["env"],
            cwd=tmp_path / "user" if fills_in else project,
        )
        with connected(server) as session:
            session.call("reindex")
            assert sources(session.search("fee")) == [f"{name}.md"]


def test_without_a_project_the_home_folder_is_not_served(tmp_path, notes):
    write(tmp_path / "user", {"diary.md": "A late fee."})
    for project in (tmp_path / "user", tmp_path, "${workspaceFolder}", ""):
        assert "no project's folder" in run("serve", "--project", project, code=2).stderr
    with served(notes, "--project", tmp_path / "user", *HASHING) as session:
        assert "diary.md" not in eventually(lambda: sources(session.search("fee")))
    assert "no open project" in run("config", "claude-desktop", "--project", code=2).stderr


def test_claude_code_is_told_to_load_the_tools(notes):
    assert entry_of("claude-code", notes)["alwaysLoad"] is True


@pytest.mark.parametrize(
    ("name", "most_bytes"), [("Visual Studio Code", 8000), ("codex-mcp-client", 10_000)]
)
def test_a_read_fits_the_client_that_asks(folder, name, most_bytes):
    book = "".join(f"# Part {n}\n\n" + "Größe und 字 here.\n" * 20 for n in range(100))
    client = Implementation(name=name, version="1")
    with served(write(folder, {"a.md": book}), *HASHING, client_info=client) as session:
        session.call("reindex")
        offset, lines = 1, 0
        while offset:
            reply = session.call("read", source="a.md", offset=offset)
            assert len(reply.encode()) < most_bytes
            lines += reply.count("Größe")
            offset = int([*re.findall(r'"a.md", offset=(\d+)\)', reply), 0][0])
        assert lines == 2000


def without_models(tmp_path):
    return dict.fromkeys(["XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"], str(tmp_path / "new"))


def test_a_client_that_drops_variables_is_given_the_way_to_the_hub(notes, tmp_path):
    way = {"HTTPS_PROXY": "http://127.0.0.1:9", "HF_ENDPOINT": "http://127.0.0.1:9"}
    env = without_models(tmp_path) | way
    for client in ("codex", "claude-desktop"):
        assert way.items() <= entry_of(client, notes, env=env)["env"].items()
    assert "HTTPS_PROXY" not in entry_of("cursor", notes, env=env)["env"]


def test_a_model_is_fetched_through_a_socks_proxy_whose_password_is_not_written(notes, tmp_path):
    greetings = []

    def refuse_all(listener):
        while True:
            try:
                with listener.accept()[0] as connection:
                    greetings.append(connection.recv(1))
                    connection.sendall(b"\x05\xff")
            except OSError:
                return

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse_all, args=[listener], daemon=True).start()
        proxy = f"socks5://ann:word@127.0.0.1:{listener.getsockname()[1]}"
        env = without_models(tmp_path) | {"HF_ENDPOINT": "http://127.0.0.1:9", "NO_PROXY": ""}
        env |= dict.fromkeys(["ALL_PROXY", "HTTP_PROXY"], proxy) | {"no_proxy": ""}
        done = run("config", "codex", notes, env=env, code=1)
    assert b"\x05" in greetings and "ann:word" not in done.stdout


def test_the_bundle_names_its_python_as_claude_desktop_reads_it():
    manifest = json.loads((PROJECT / "packaging/manifest.json").read_text())
    assert re.fullmatch(r">=[\d.]+ <[\d.]+", manifest["compatibility"]["runtimes"]["python"])
    python = manifest["server"]["mcp_config"]["args"][2]
    assert f'echo {python} >"$stage/.python-version"' in (PROJECT / "packaging/bundle").read_text()


def test_storage_that_claude_desktops_package_has_made_is_found(tmp_path, monkeypatch):
    """A plain folder stands in for the package."""
    local = tmp_path / "user"
    monkeypatch.delenv("STACKROOM_HOME")
    monkeypatch.setattr(locations.platformdirs, "user_data_path", lambda name, **_: local / name)
    twin = local / "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Local/stackroom"
    assert locations.data() == local / "stackroom"
    twin.mkdir(parents=True)
    assert locations.data() == twin
    (local / "stackroom").mkdir()
    assert locations.data() == local / "stackroom"


def test_the_seal_allows_the_encrypted_file_beneath_one_in_ecryptfs(tmp_path, monkeypatch):
    """Hard links stand in for the mount, since they share an inode number too."""
    top = write(tmp_path / "my home", {"allowed": "a", "other": "b"})
    (tmp_path / "private").mkdir()
    for number, name in enumerate(["other", "allowed"]):
        (tmp_path / f"private/ENCRYPTED.{number}").hardlink_to(top / name)
    row = " ".join(str(each).replace(" ", "\\040") for each in (tmp_path / "private", top))
    write(tmp_path, {"mounts": f"tmpfs /run tmpfs rw 0 0\n{row} ecryptfs rw 0 0\n"})
    monkeypatch.setattr(ecryptfs, "_MOUNTS", tmp_path / "mounts")
    monkeypatch.setenv(ecryptfs._KNOWN, "{}")
    paths = [top / "allowed", tmp_path / "elsewhere"]
    expected = [*paths, tmp_path / "private/ENCRYPTED.1"]
    assert ecryptfs.with_those_beneath(paths) == expected
    (tmp_path / "mounts").unlink()  # as for a child of a sealed process
    assert ecryptfs.with_those_beneath(paths) == expected
