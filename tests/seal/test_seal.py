"""What a sealed process can and cannot do. Every target is set up by the test itself."""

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
from ollama_stand_in import Ollama
from support import (
    HASHING,
    PROJECT,
    STACKROOM,
    connected,
    eventually,
    http_server,
    linux_only,
    model_processes,
    pdf,
    run,
    served,
    sources,
    status,
    write,
)

from stackroom import PartError
from stackroom.models.preparing import download
from stackroom.net.endpoint import Endpoint
from stackroom.seal.denying import landlock, seccomp
from stackroom.seal.errands import connecting

pytestmark = linux_only
needs_landlock = pytest.mark.skipif(
    sys.platform != "linux" or not landlock.version(), reason="needs Landlock"
)
NO_KERNEL = "import stackroom.seal.denying.seccomp as s; s.is_supported = lambda: False\n"


def python(code, *arguments, env=None):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    env = os.environ | (env or {})
    return subprocess.run(command, input="", capture_output=True, text=True, env=env, timeout=120)


def listen_in_every_way(stack):
    """Four listeners, and the port or path of each by its name."""
    short = stack.enter_context(tempfile.TemporaryDirectory())  # a socket's path must be short
    kinds = {
        "tcp": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        "udp": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        "unix": (socket.AF_UNIX, socket.SOCK_STREAM, f"{short}/stream"),
        "datagram": (socket.AF_UNIX, socket.SOCK_DGRAM, f"{short}/datagram"),
    }
    listeners = []
    places = {}
    for name, (family, kind, address) in kinds.items():
        listener = stack.enter_context(socket.socket(family, kind))
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        listeners.append(listener)
        places[name] = address if family == socket.AF_UNIX else listener.getsockname()[1]
    return listeners, places


def answers_in_full(session):
    reply = session.search("fee")
    return sources(reply) and "Note" not in reply


@needs_landlock
@pytest.mark.parametrize("mode", ["sealed", "with an endpoint", "unsealed"])
def test_nothing_gets_out_of_a_sealed_server(notes, tmp_path, home, mode):
    write(tmp_path, {"secret.txt": "x", "config/stackroom/token": "x", "home/mine.toml": ""})
    files = {
        "outside": str(tmp_path / "secret.txt"),
        "protected": {
            "folder": str(notes / "new.md"),
            "token": str(tmp_path / "config/stackroom/token"),
            "settings": str(home / "mine.toml"),
        },
    }
    with ExitStack() as stack:
        listeners, places = listen_in_every_way(stack)
        flags = ["--config", str(home / "mine.toml"), *HASHING]
        if mode == "unsealed":
            flags.append("--no-seal")
        if mode == "with an endpoint":
            scores = {"results": [{"relevance_score": 0}] * 4}
            reranker_url = stack.enter_context(http_server(lambda request: (200, scores)))
            flags += ["--reranker-url", reranker_url]
        script = [str(PROJECT / "tests/fixtures/probing_server.py"), "serve", str(notes), *flags]
        server = mcp.StdioServerParameters(
            command=sys.executable, args=script, env=dict(os.environ)
        )
        session = stack.enter_context(connected(server))
        eventually(lambda: answers_in_full(session))
        outcome = json.loads(session.call("read", source=json.dumps(places | files)))
        reached, _, _ = select.select(listeners, [], [], 0)

    assert len(outcome["attempts"]) == 18
    if mode == "unsealed":
        assert all(outcome["attempts"].values()), outcome
        assert reached == listeners
    else:
        assert not any(outcome["attempts"].values()), outcome
        assert not any(outcome["denied"].values()), outcome
        assert not reached
        assert "file broker" in outcome["denied"]
        assert ("porter" in outcome["denied"]) == (mode == "with an endpoint")


@pytest.mark.parametrize(
    ("column", "header"), [(0, "x86_64-linux-gnu/asm/unistd_64.h"), (1, "asm-generic/unistd.h")]
)
def test_the_call_numbers_are_those_of_the_kernel_headers(column, header):
    file = Path("/usr/include", header)
    if not file.exists():
        pytest.skip("needs the kernel's headers")
    definitions = re.findall(r"#define __NR_(\w+)\s+(\d+)", file.read_text())
    known = {name: int(number) for name, number in definitions}
    ours = {name: numbers[column] for name, numbers in (seccomp.DENIED | seccomp.EXAMINED).items()}
    for name in ours.keys() & known.keys():
        assert ours[name] == known[name], name
    newer_than_the_headers = ours.keys() - known.keys()
    assert len(newer_than_the_headers) <= 1


def test_status_reports_the_level_in_force(notes):
    assert status(notes, *HASHING, "--require-seal")["seal"] == "kernel"
    assert status(notes, *HASHING, "--no-seal")["seal"] == "none"

    command = NO_KERNEL + "from stackroom.cli import main; main()"
    report = python(command, "status", notes, *HASHING).stdout
    assert "only Python code is stopped from using the network; native libraries are not" in report

    refused = python(command, "search", "fee", notes, *HASHING, "--require-seal")
    assert refused.returncode == 1
    assert "--require-seal needs" in refused.stderr
    assert not refused.stdout


@pytest.mark.parametrize(("prelude", "level"), [("", "kernel"), (NO_KERNEL, "hook")])
def test_a_library_host_opts_in_with_one_call(notes, prelude, level):
    code = """import socket, sys, stackroom
library = stackroom.Library(stackroom.Settings(folders=[sys.argv[1]], embedder="hashing"))
print(library.seal(), library.reindex().files)
socket.create_connection(("127.0.0.1", int(sys.argv[2])))"""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        done = python(prelude + code, notes, listener.getsockname()[1])
    assert done.stdout == f"{level} 4\n"
    assert "PermissionError" in done.stderr


def test_a_models_process_is_sealed_even_if_it_ran_before_the_seal(notes, default_model):
    code = """import sys, stackroom
library = stackroom.Library(stackroom.Settings(folders=[sys.argv[1]]))
library.reindex()
print("unsealed", flush=True)
input()
library.seal()
library.search("what does it cost to park?")
print("sealed", flush=True)
input()"""

    def filters_of_the_model():
        (model,) = model_processes()
        status = Path(f"/proc/{model.pid}/status").read_text()
        return int(re.search(r"Seccomp_filters:\s*(\d+)", status)[1])

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, notes], **pipes) as host:
        assert host.stdout.readline() == "unsealed\n"
        before = filters_of_the_model()
        print(file=host.stdin, flush=True)
        assert host.stdout.readline() == "sealed\n"
        assert filters_of_the_model() > before
        print(file=host.stdin, flush=True)


def test_an_endpoint_is_reached_where_the_kernel_refuses_the_filter(notes):
    command = """import stackroom.seal.denying.seccomp as seccomp
def refuse():
    raise OSError("not permitted")
seccomp.apply = refuse
from stackroom.cli import main
main()"""
    with http_server(Ollama(chat_models=())) as url:
        done = python(command, "search", "fee", notes, "--embedder-url", url)
    assert done.stdout.startswith("1. ")
    assert "Note:" not in done.stdout


def test_a_root_that_is_made_again_is_still_readable(notes):
    with served(notes, *HASHING) as session:
        eventually(lambda: sources(session.search("fee")))
        shutil.rmtree(notes)
        eventually(lambda: "unavailable" in session.search("fee"))
        for word in ("okapi", "quokka"):
            write(notes, {"deep/back.md": f"{word} sighting"})
            eventually(lambda w=word: f"{w} sighting" in session.search(w))
        assert "quokka" in session.call("read", source="deep/back.md")


class UnsteadyHub:
    """A hub that drops the first download of the weights halfway, and stalls on the second."""

    def __init__(self, folder):
        self.folder = folder
        self.ranges = []  # the Range header of each request for the weights
        self.stop_stalling = threading.Event()

    def __call__(self, request):
        _, _owner, _model, _resolve, revision, name = request.path.split("/", 5)
        data = (self.folder / name).read_bytes()
        request.extra_headers["etag"] = f'"{hashlib.sha256(data).hexdigest()}"'
        request.extra_headers["x-repo-commit"] = revision
        if request.command != "GET" or not name.endswith(".safetensors"):
            return 200, data

        self.ranges.append(request.headers.get("range"))
        if len(self.ranges) == 1:
            request.extra_headers["content-length"] = len(data)
            return 200, data[: len(data) // 2]
        if len(self.ranges) == 2:
            self.stop_stalling.wait(120)
            return 503, b""
        start = int(re.search(r"\d+", self.ranges[-1])[0])
        request.extra_headers["content-range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        return 206, data[start:]


def test_a_first_serve_answers_by_keyword_while_the_porter_resumes_the_download(
    notes, tmp_path, default_model
):
    def finds_by_meaning(session):
        return sources(session.search("penalty overdue payment"))[:1] == ["billing/late.md"]

    hub = UnsteadyHub(download.download(default_model, offline=False))
    with http_server(hub) as url:
        env = {"HF_ENDPOINT": url, "XDG_CACHE_HOME": str(tmp_path / "cache")}
        assert "--offline forbids" in run("search", "fee", notes, "--offline", env=env).stdout
        assert not hub.ranges

        with served(notes, env=env) as session:
            eventually(lambda: len(hub.ranges) == 2, 60)
            reply = session.search("fee")
            assert sources(reply) == ["billing/late.md"]
            assert "being fetched" in reply
        hub.stop_stalling.set()

        with served(notes, env=env) as session:
            eventually(lambda: finds_by_meaning(session), 120)
    assert hub.ranges[0] is None
    assert len(hub.ranges) >= 3
    assert hub.ranges[-1] != "bytes=0-"


@pytest.mark.parametrize("flags", [[], ["--no-seal"]])
def test_no_library_so_much_as_tries_the_network(notes, tmp_path, default_model, flags):
    isolated = ["unshare", "--net"]
    if os.geteuid() != 0:
        isolated.append("--map-root-user")
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    if subprocess.run([*isolated, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs a network namespace")

    def network_calls_and_output(*command):
        trace = tmp_path / "trace"
        strace = ["strace", "-f", "-o", trace, "-e", "trace=socket,connect"]
        env = dict(os.environ)
        for name in ("CI", "GITHUB_ACTIONS"):  # some libraries send nothing when these are set
            env.pop(name, None)
        done = subprocess.run(
            [*isolated, *strace, *command], env=env, capture_output=True, text=True, check=True
        )
        return re.findall(r"AF_(?:INET|NETLINK|PACKET)", trace.read_text()), done.stdout

    calls, _ = network_calls_and_output(sys.executable, "-c", "import socket; socket.socket()")
    assert calls, "the trace cannot see a socket"

    write(notes, {"lease.pdf": pdf("Rent is due monthly.")})
    client = [sys.executable, PROJECT / "tests/fixtures/traced_session.py"]
    calls, reply = network_calls_and_output(*client, *STACKROOM, "serve", notes, *flags)
    assert "lease.pdf" in reply
    assert not calls


def test_an_endpoint_follows_no_proxy_and_no_redirect(monkeypatch):
    strays = []

    def note_a_stray(request):
        strays.append(request)
        return 200, {}

    def redirect(request):
        request.extra_headers["location"] = elsewhere
        return 307, {}

    with http_server(note_a_stray) as elsewhere, http_server(redirect) as url:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, elsewhere)
        endpoint = Endpoint(url, connecting(url, allow_remote=False))
        with pytest.raises(PartError, match="answered 307"):
            endpoint.call("POST", "/", {"passage": "private"})
    assert not strays


def test_a_remote_endpoint_needs_consent(notes):
    refused = run("ask", "why?", notes, "--chat-url", "http://models.invalid", code=2)
    assert "--allow-remote" in refused.stderr


def test_what_is_stored_is_readable_by_its_owner_alone(notes, home, open_library):
    open_library(notes)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (home, *home.iterdir())} == {0o700}
    assert stat.S_IMODE((home / "logs/audit.jsonl").stat().st_mode) == 0o600


@pytest.fixture
def unwritable_home(home, request):
    """Stackroom's home on a small disk of its own, which is "full" or "read-only"."""
    home.mkdir()
    options = "size=64k,ro" if request.param == "read-only" else "size=64k"
    mount = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", home]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        if request.param == "full":
            (home / "filler").write_bytes(bytes(64 * 1024))
        yield home
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)


# Prints the level and the temporary folder, and clears that once its stdin is closed.
USES_ITS_TEMPORARY_FOLDER = """import os, sys, tempfile, stackroom
from stackroom.seal import policy
policy.seal([stackroom.Settings(folders=[sys.argv[1]], embedder="hashing")])
os.symlink(sys.argv[1], os.path.join(tempfile.mkdtemp(), "link"))
print(policy.current_level().name, tempfile.gettempdir(), flush=True)
sys.stdin.read()
policy.remove_temporary_folder()"""


@needs_landlock
@pytest.mark.parametrize("unwritable_home", ["read-only", "full"], indirect=True)
def test_an_unwritable_cache_gets_a_temporary_folder_and_those_do_not_pile_up(
    unwritable_home, notes, tmp_path
):
    system_folder = tmp_path / "tmp"
    system_folder.mkdir()
    env = {"TMPDIR": str(system_folder)}
    notes_before = sorted(notes.rglob("*"))

    def run_to_the_end(prelude=""):
        done = python(prelude + USES_ITS_TEMPORARY_FOLDER, notes, env=env)
        assert done.returncode == 0, done.stderr
        level, folder = done.stdout.split()
        return level, Path(folder)

    command = [sys.executable, "-c", USES_ITS_TEMPORARY_FOLDER, notes]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | env, **pipes) as long_lived:
        in_use = Path(long_lived.stdout.readline().split()[1])
        assert stat.S_IMODE(in_use.stat().st_mode) == 0o700
        run_to_the_end()
        level, latest = run_to_the_end()
        assert level == "kernel"
        assert set(system_folder.iterdir()) == {in_use, latest}
        assert any(in_use.iterdir())
        assert not any(latest.iterdir())
        long_lived.kill()

    level, _ = run_to_the_end(NO_KERNEL)
    assert level == "hook"
    assert not any(system_folder.iterdir())
    assert sorted(notes.rglob("*")) == notes_before


@needs_landlock
def test_a_cache_that_holds_the_settings_is_writable_only_in_its_own_subfolders(notes, home):
    code = """import sys, tempfile, pathlib, stackroom
from stackroom.seal import policy
home = pathlib.Path(sys.argv[2])
policy.seal([stackroom.Settings(folders=[sys.argv[1]], embedder="hashing")], (), [home / "my.toml"])
(home / "parsed/text").write_text("x")
print(tempfile.gettempdir())
(home / "other").write_text("x")"""
    done = python(code, notes, write(home, {"my.toml": ""}))
    assert done.stdout == f"{home / 'locks'}\n"
    assert "PermissionError" in done.stderr


def test_the_hook_lets_a_connected_socket_finish_a_long_write():
    """asyncio does that with `sendmsg`, from Python 3.12 on. With an address it is still denied."""
    code = """
import socket
from stackroom.seal.denying import hook
ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
hook.apply()
ours.sendmsg([b"rest"])
print(theirs.recv(9))
ours.sendmsg([b"x"], [], 0, "no-such-socket")
"""
    done = python(code)
    assert done.stdout == "b'rest'\n"
    assert "PermissionError" in done.stderr


@needs_landlock
def test_libraries_outside_pythons_prefix_still_load(notes, tmp_path):
    mapped = Path("/proc/self/maps").read_text()
    sqlite = re.search(r"/\S+/libsqlite3\S+", mapped)
    if not sqlite:
        pytest.skip("this Python has SQLite built in")
    elsewhere = write(tmp_path / "lib", {"libsqlite3.so.0": Path(sqlite[0]).read_bytes()})
    done = run("search", "fee", notes, *HASHING, env={"LD_LIBRARY_PATH": str(elsewhere)})
    assert sources(done.stdout)[0] == "billing/late.md"

    # Denied that copy, the loader would take the system's. This name is found nowhere else.
    shutil.copy(sqlite[0], elsewhere / "libelsewhere.so.0")
    code = """import ctypes, sys, stackroom
stackroom.Library(stackroom.Settings(folders=[sys.argv[1]], embedder="hashing")).seal()
ctypes.CDLL("libelsewhere.so.0")"""
    loading = python(code, notes, env={"LD_LIBRARY_PATH": str(elsewhere)})
    assert loading.returncode == 0, loading.stderr


@pytest.mark.parametrize(
    "attempt",
    [
        "await asyncio.open_connection(*address)",
        "(await loop.create_datagram_endpoint(asyncio.DatagramProtocol, remote_addr=address))",
        "await loop.sock_sendto(socket.socket(type=socket.SOCK_DGRAM), b'x', address)",
    ],
)
def test_the_hook_stops_asyncio_too(attempt):
    """On Windows, its loop connects by calls that raise no audit event."""
    code = f"""
import asyncio, socket
from stackroom.seal.denying import hook
listener = socket.create_server(("127.0.0.1", 0))
address = listener.getsockname()
hook.apply()
async def main():
    loop = asyncio.get_running_loop()
    {attempt}
asyncio.run(main())
"""
    assert "this process is sealed" in python(code).stderr


@needs_landlock
def test_the_file_broker_opens_nothing_else(notes, tmp_path):
    write(tmp_path, {"s.toml": "", "secret.txt": "x", "repo/.git/HEAD": "", "repo/.gitignore": "x"})
    (notes / "link").symlink_to(tmp_path / "repo")
    requests = [
        ["settings", str(tmp_path / "s.toml")],
        ["settings", str(tmp_path / "secret.txt")],
        ["open", str(notes), ["..", "secret.txt"]],
        ["open", str(tmp_path), ["secret.txt"]],
        ["git", str(tmp_path / "repo"), []],
        ["git", str(notes), ["link"]],
        ["ignore", str(notes), ["link", ".gitignore"]],
        ["ignore", str(notes), ["link"]],
    ]
    code = f"""
from stackroom import Library, Settings
from stackroom.seal import opening
Library(Settings.load({requests[0][1]!r}, folders=[{str(notes)!r}], embedder="hashing")).seal()
print([opening.file_broker.ask(request).handle is not None for request in {requests!r}])
"""
    assert python(code).stdout == f"{[True] + [False] * 7}\n"
