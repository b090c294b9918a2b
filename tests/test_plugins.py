"""A real package, laid out as pip leaves one, offers a part of every kind."""

import os

import pytest
from support import run, sources, write

CODE = """
import sys
from stackroom import Document, Passage
from stackroom.backends.memory import MemoryBackend
from stackroom.models.hashing import HashingEmbedder

print("imported", file=sys.stderr)

class Parts(MemoryBackend):
    suffixes, name = [".rev"], "by-line"
    def __init__(self, settings):
        super().__init__()
    def read(self, data):
        return Document(data.decode()[::-1])
    def chunk(self, document):
        return [Passage(line, n, n) for n, line in enumerate(document.text.split("\\n"), 1) if line]
    def rerank(self, query, texts):
        raise RuntimeError("the plugin's reranker ran")

def embedder(settings):
    return HashingEmbedder(settings.dimensions)
"""
ENTRY_POINTS = """
[stackroom.readers]
demo = demo:Parts
[stackroom.chunkers]
demo = demo:Parts
[stackroom.rerankers]
demo = demo:Parts
[stackroom.backends]
demo = demo:Parts
[stackroom.embedders]
demo = demo:embedder
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs version 1.0 of the package, and gives a function that installs another."""

    def install_version(version):
        metadata = f"Metadata-Version: 2.1\nName: demo-parts\nVersion: {version}\n"
        files = {"METADATA": metadata, "entry_points.txt": ENTRY_POINTS}
        write(tmp_path / "site/demo_parts.dist-info", files)

    site = write(tmp_path / "site", {"demo.py": CODE})
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    install_version("1.0")
    return install_version


def test_a_plugin_is_imported_only_once_that_version_is_approved(install, notes):
    flags = ["--chunker", "demo", "--embedder", "demo", "--reranker", "demo", "--backend", "demo"]
    write(notes, {"secret.rev": "ipako na\ntsrif"})

    def search(code):
        return run("search", "okapi", notes, *flags, env={"STACKROOM_READERS": "demo"}, code=code)

    refusal = search(code=2).stderr
    assert "stackroom plugins approve demo" in refusal
    assert "imported" not in refusal
    assert "demo (backend, from demo-parts 1.0): not approved" in run("plugins").stdout

    assert "imported" not in run("plugins", "approve", "demo").stderr
    reply = search(code=0).stdout
    assert sources(reply)[0] == "secret.rev"
    assert "lines 2-2" in reply
    assert "the plugin's reranker ran" in reply

    install("1.1")
    assert "demo-parts 1.1, is not approved" in search(code=2).stderr
    run("plugins", "approve", "demo")
    assert ": approved" not in run("plugins", "revoke", "demo").stdout


def test_an_unknown_part_is_a_fault_in_the_settings(notes):
    assert "no backend named 'qdrnt'" in run("status", notes, "--backend", "qdrnt", code=2).stderr
    assert "not installed" in run("plugins", "approve", "nothing", code=2).stderr
