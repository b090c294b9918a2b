import hashlib
import json
import os
import re
import select
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

import mcp
import pytest
from support import (
    HASHING,
    PROJECT,
    STACKROOM,
    connected,
    eventually,
    http_server,
    linux_only,
    pdf,
    run,
    served,
    sources,
    status,
    write,
)

from stackroom import PartError
from stackroom.models import download
from stackroom.net.endpoint import Endpoint
from stackroom.seal import landlock, seccomp
from stackroom.seal.connections import connecting

pytestmark = linux_only
needs_landlock = pytest.mark.skipif(
    sys.platform != "linux" or not landlock.version(), reason="needs Landlock"
)
NO_KERNEL = "import stackroom.seal.seccomp as s; s.is_supported = lambda: False\n"


def python(code, *arguments, env=None):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=120
    )


@needs_landlock
@pytest.mark.parametrize("mode", ["sealed", "with an endpoint", "unsealed"])
def test_nothing_gets_out_of_a_sealed_server(notes, tmp_path, home, mode):
    with ExitStack() as stack:
        short = stack.enter_context(
            tempfile.TemporaryDirectory()
        )  # a Unix socket's path must be short
        kinds = {
            "tcp": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            "udp": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            "unix": (socket.AF_UNIX, socket.SOCK_STREAM, f"{short}/stream"),
            "datagram": (socket.AF_UNIX, socket.SOCK_DGRAM, f"{short}/datagram"),
        }
        listeners, target = [], {}
        for name, (family, kind, address) in kinds.items():
            listeners.append(listener := stack.enter_context(socket.socket(family, kind)))
            listener.bind(address)
            if kind == socket.SOCK_STREAM:
                listener.listen()
            target[name] = address if family == socket.AF_UNIX else listener.getsockname()[1]
        write(tmp_path, {"secret.txt": "x", "config/stackroom/token": "x", "home/mine.toml": ""})
        protected = {
            "folder": notes / "new.md",
            "token": tmp_path / "config/stackroom/token",
            "settings": home / "mine.toml",
        }
        target |= {
            "outside": str(tmp_path / "secret.txt"),
            "protected": {k: str(v) for k, v in protected.items()},
        }
        flags = [
            "--config",
            str(home / "mine.toml"),
            *(["--no-seal", *HASHING] if mode == "unsealed" else HASHING),
        ]
        if mode == "with an endpoint":
            scores = {"results": [{"relevance_score": 0}] * 4}
            flags += [
                "--reranker-url",
                stack.enter_context(http_server(lambda request: (200, scores))),
            ]
        script = [str(PROJECT / "tests/fixtures/probing_server.py"), "serve", str(notes), *flags]
        session = stack.enter_context(
            connected(
                mcp.StdioServerParameters(command=sys.executable, args=script, env=dict(os.environ))
            )
        )
        eventually(lambda: sources(reply := session.search("fee")) and "Note" not in reply)
        outcome = json.loads(session.call("read", source=json.dumps(target)))
        reached = select.select(listeners, [], [], 0)[0]
    assert len(outcome["attempts"]) == 18
    if mode == "unsealed":
        assert all(outcome["attempts"].values()) and reached == listeners, outcome
    else:
        assert not any((outcome["attempts"] | outcome["denied"]).values()) and not reached, outcome
        assert "doorman" in outcome["denied"] and ("porter" in outcome["denied"]) == (
            mode != "sealed"
        )


@pytest.mark.parametrize(
    ("column", "header"), [(0, "x86_64-linux-gnu/asm/unistd_64.h"), (1, "asm-generic/unistd.h")]
)
def test_the_call_numbers_are_those_of_the_kernel_headers(column, header):
    if not (file := Path("/usr/include", header)).exists():
        pytest.skip("needs the kernel's headers")
    known = {
        name: int(number)
        for name, number in re.findall(r"#define __NR_(\w+)\s+(\d+)", file.read_text())
    }
    ours = {name: numbers[column] for name, numbers in (seccomp.DENIED | seccomp.EXAMINED).items()}
    assert {name: known.get(name, ours[name]) for name in ours} == ours and len(
        ours.keys() - known.keys()
    ) <= 1


def test_status_reports_the_level_in_force(notes):
    assert status(notes, *HASHING, "--require-seal")["seal"] == "kernel"
    assert status(notes, *HASHING, "--no-seal")["seal"] == "none"
    command = NO_KERNEL + "from stackroom.cli import main; main()"
    assert "not a wall" in python(command, "status", notes, *HASHING).stdout
    refused = python(command, "search", "fee", notes, *HASHING, "--require-seal")
    assert (
        refused.returncode == 1 and "--require-seal needs" in refused.stderr and not refused.stdout
    )


@pytest.mark.parametrize(("prelude", "level"), [("", "kernel"), (NO_KERNEL, "hook")])
def test_a_library_host_opts_in_with_one_call(notes, prelude, level):
    code = """import socket, sys, stackroom
library = stackroom.Library(stackroom.Settings(folders=[sys.argv[1]], embedder="hashing"))
print(library.seal(), library.reindex().files)
socket.create_connection(("127.0.0.1", int(sys.argv[2])))"""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        done = python(prelude + code, notes, listener.getsockname()[1])
    assert done.stdout == f"{level} 4\n" and "PermissionError" in done.stderr


def test_a_root_that_is_made_again_is_still_readable(notes):
    with served(notes, *HASHING) as session:
        eventually(lambda: sources(session.search("fee")))
        shutil.rmtree(notes)
        eventually(lambda: "unavailable" in session.search("fee"))
        for word in ("okapi", "quokka"):
            write(notes, {"deep/back.md": f"{word} sighting"})
            eventually(lambda w=word: f"{w} sighting" in session.search(w))
        assert "quokka" in session.call("read", source="deep/back.md")


def test_a_first_serve_answers_by_keyword_while_the_porter_resumes_the_download(
    notes, tmp_path, default_model
):
    files, release, ranges = download.download(default_model, offline=False), threading.Event(), []

    def hub(request):
        data = (files / request.path.split("/", 5)[5]).read_bytes()
        request.extra_headers = {
            "etag": f'"{hashlib.sha256(data).hexdigest()}"',
            "x-repo-commit": request.path.split("/")[4],
        }
        if request.command == "GET" and request.path.endswith(".safetensors"):
            ranges.append(request.headers.get("range"))
            if len(ranges) == 1:  # half of it, and then the line drops
                request.extra_headers["content-length"] = len(data)
                return 200, data[: len(data) // 2]
            if len(ranges) == 2:  # and this time it stalls, until the server has gone
                release.wait(120)
                return 503, b""
            start = int(re.search(r"\d+", ranges[-1])[0])
            request.extra_headers["content-range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
            return 206, data[start:]
        return 200, data

    with http_server(hub) as url:
        env = {"HF_ENDPOINT": url, "XDG_CACHE_HOME": str(tmp_path / "cache")}
        assert (
            "--offline forbids" in run("search", "fee", notes, "--offline", env=env).stdout
            and not ranges
        )
        with served(notes, env=env) as session:
            eventually(lambda: len(ranges) == 2, 60)
            assert (
                sources(reply := session.search("fee")) == ["billing/late.md"]
                and "being fetched" in reply
            )
        release.set()
        with served(notes, env=env) as session:
            eventually(
                lambda: (
                    sources(session.search("penalty overdue payment"))[:1] == ["billing/late.md"]
                ),
                120,
            )
    assert ranges[0] is None and len(ranges) >= 3 and ranges[-1] != "bytes=0-"


@pytest.mark.parametrize("flags", [[], ["--no-seal"]])
def test_no_library_so_much_as_tries_the_network(notes, tmp_path, default_model, flags):
    isolated = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if (
        not shutil.which("strace")
        or subprocess.run([*isolated, "true"], capture_output=True).returncode
    ):
        pytest.skip("needs strace and a network namespace")

    def network_calls(*command):
        trace = [*isolated, "strace", "-f", "-o", tmp_path / "trace", "-e", "trace=socket,connect"]
        env = {
            name: value
            for name, value in os.environ.items()
            if name not in ("CI", "GITHUB_ACTIONS")
        }
        done = subprocess.run(
            [*trace, *command], env=env, capture_output=True, text=True, check=True
        )
        return re.findall(
            r"AF_(?:INET|NETLINK|PACKET)", (tmp_path / "trace").read_text()
        ), done.stdout

    assert network_calls(sys.executable, "-c", "import socket; socket.socket()")[
        0
    ]  # so the trace can see one
    write(notes, {"lease.pdf": pdf("Rent is due monthly.")})
    calls, reply = network_calls(
        sys.executable,
        PROJECT / "tests/fixtures/traced_session.py",
        *STACKROOM,
        "serve",
        notes,
        *flags,
    )
    assert "lease.pdf" in reply and not calls


def test_an_endpoint_follows_no_proxy_and_no_redirect(monkeypatch):
    strays = []

    def redirect(request):
        request.extra_headers["location"] = elsewhere
        return 307, {}

    with (
        http_server(lambda request: strays.append(request) or (200, {})) as elsewhere,
        http_server(redirect) as url,
    ):
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, elsewhere)
        with pytest.raises(PartError, match="answered 307"):
            Endpoint(url, connecting(url, False)).call("POST", "/", {"passage": "private"})
    assert not strays


def test_a_remote_endpoint_needs_consent(notes):
    assert (
        "--allow-remote"
        in run("ask", "why?", notes, "--chat-url", "http://models.invalid", code=2).stderr
    )


def test_what_is_stored_is_readable_by_its_owner_alone(notes, home, open_library):
    open_library(notes)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (home, *home.iterdir())} == {0o700}
    assert stat.S_IMODE((home / "logs/audit.jsonl").stat().st_mode) == 0o600
