"""A model fetch can be stopped, whoever runs it, and a hub that has failed is left alone."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support import http_server, linux_only

pytestmark = linux_only

# The start of a program that can fetch the model a/b, under the seal that its argument names.
HOST = """import json, os, sys, threading, time
from stackroom import PartError, Settings
from stackroom.seal import policy, porter
from stackroom.seal.denying import seccomp

settings = Settings(embedder="a/b")
if sys.argv[1] == "hook":
    seccomp.is_supported = lambda: False
if sys.argv[1] != "none":
    policy.seal([settings])
stop = threading.Event()

def fetch():
    try:
        porter.run(policy.fetching("a/b", settings), stop)
    except PartError as error:
        return str(error)
"""
STOPS_AT_A_LINE_OF_INPUT = """
def stop_on_input():
    global stopped_at
    sys.stdin.readline()
    stopped_at = time.monotonic()
    stop.set()

stopper = threading.Thread(target=stop_on_input)
stopper.start()
fault = fetch()
seconds = time.monotonic() - stopped_at
stopper.join()
print(json.dumps([fault, seconds, threading.active_count(), "onnx" in sys.modules]), flush=True)
sys.stdin.readline()
"""
any_seal = pytest.mark.parametrize("seal", ["kernel", "hook", "none"])


@contextmanager
def host(code, seal, hub_url, tmp_path):
    env = os.environ | {"HF_ENDPOINT": hub_url, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [sys.executable, "-c", HOST + code, seal]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def stuck_fetch(seal, tmp_path):
    """Gives a host whose fetch waits for a silent hub, and the hub's end of that connection."""
    with socket.create_server(("127.0.0.1", 0)) as hub:
        hub.settimeout(60)
        url = f"http://127.0.0.1:{hub.getsockname()[1]}"
        with host(STOPS_AT_A_LINE_OF_INPUT, seal, url, tmp_path) as process:
            connection, _ = hub.accept()
            with connection:
                yield process, connection


def wait_until_closed(connection):
    connection.settimeout(15)  # sooner than the fetch would give up by itself
    while connection.recv(65536):
        pass


@any_seal
def test_a_fetch_ends_at_once_when_it_is_stopped(seal, tmp_path):
    with stuck_fetch(seal, tmp_path) as (process, connection):
        print(file=process.stdin, flush=True)
        fault, seconds, threads, has_loaded_onnx = json.loads(process.stdout.readline())
        assert "stopped" in fault
        assert seconds < 2
        assert threads == 1
        assert not has_loaded_onnx
        if seal != "kernel":  # the porter carries on, but a child is killed
            wait_until_closed(connection)


@any_seal
def test_a_fetch_ends_with_the_process_that_asked_for_it(seal, tmp_path):
    with stuck_fetch(seal, tmp_path) as (process, connection):
        process.kill()
        wait_until_closed(connection)


@any_seal
def test_a_hub_that_has_just_failed_is_not_asked_again(seal, tmp_path):
    requests = []

    def refuse(request):
        requests.append(request.path)
        return 403, b""

    fetches_twice = "print(json.dumps([fetch(), fetch()]))"
    with http_server(refuse) as url, host(fetches_twice, seal, url, tmp_path) as process:
        first, second = json.loads(process.stdout.readline())
    assert "the download failed" in first
    assert second == first
    assert len(requests) == 1
