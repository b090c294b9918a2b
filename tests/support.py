"""What several test files share: files to search, the command line, and real servers."""

import io
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from email.message import EmailMessage
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import mcp
import psutil
import pypdf
import pytest
import tantivy
from anyio.from_thread import start_blocking_portal
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from stackroom import RequestError
from stackroom.models.hashing import HashingEmbedder
from stackroom.system.compression import unpack

PROJECT = Path(__file__).parents[1]
SHARED = PROJECT.parent / "shared"
STACKROOM = [sys.executable, "-m", "stackroom"]
HASHING = ["--embedder", "hashing"]
HIT = re.compile(r"^\d+\. (.+?) \(score=[\d.]+\)", re.MULTILINE)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
WINDOWS = sys.platform == "win32"


def can_make_links():
    """Windows needs a privilege for it, and Wine only pretends."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        Path(folder, "link").symlink_to(folder)
        return Path(folder, "link").is_symlink()
    return False


needs_links = pytest.mark.skipif(not can_make_links(), reason="needs symbolic links")


@contextmanager
def suspended(process):
    psutil.Process(process.pid).suspend()
    try:
        yield
    finally:
        psutil.Process(process.pid).resume()


def files_held():
    """The paths of the files that this process has open or mapped."""
    process = psutil.Process()
    mapped = process.memory_maps() if hasattr(process, "memory_maps") else []  # not on macOS
    return {each.path for each in (*process.open_files(), *mapped)}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def sources(reply):
    return HIT.findall(str(reply))


def eventually(check, seconds=30):
    """The limit is generous: it ends a test that has failed, and measures nothing."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return result


def run(*arguments, code=0, env=None, **options):
    command = [*STACKROOM, *map(str, arguments)]
    done = subprocess.run(
        command,
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
        timeout=300,
        **options,
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def status(*arguments):
    return json.loads(run("status", *arguments, "--json").stdout)


class Session:
    """The SDK's client, made blocking."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def result(self, tool, progress=None, **arguments):
        return self.portal.call(
            partial(self.client.call_tool, tool, arguments, progress_callback=progress)
        )

    def call(self, tool, fails=False, **arguments):
        result = self.result(f"vectordb_{tool}", **arguments)
        assert result.is_error == fails, result.content[0].text
        return result.content[0].text

    def search(self, query, **arguments):
        return self.call("search", query=query, **arguments)


@contextmanager
def connected(target, **options):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(mcp.Client(target, **options)) as client,
    ):
        yield Session(portal, client)


def served(*arguments, env=None, **options):
    arguments = [*STACKROOM[1:], "serve", *map(str, arguments)]
    server = mcp.StdioServerParameters(
        command=sys.executable, args=arguments, env={**os.environ, **(env or {})}
    )
    return connected(server, **options)


@contextmanager
def http_server(answer):
    """A server on loopback. `answer` gets each request, with `.body`, and gives status and body."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            data = self.rfile.read(int(self.headers.get("content-length", 0)))
            self.body, self.extra_headers = json.loads(data) if data else None, {}
            code, body = answer(self)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            with suppress(OSError):
                self.send_response(code)
                for name, value in {"content-length": len(body), **self.extra_headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def index_of(library):
    return library._pipeline.indexes.get()


def vectors_of(library):
    return library._pipeline.vectors.open(index_of(library))


def contents(library):
    """What the catalog records, followed by what each derived store can find."""
    index, vectors = index_of(library), vectors_of(library)
    ids = index.catalog.segment_ids([document.id for document in index.catalog.searchable()])
    owners = {
        id: document.source for id, document in index.catalog.documents_by_segment(ids).items()
    }
    passages = {
        id: (source, *passage)
        for segment, source in owners.items()
        for id, passage in index.catalog.passages_of(segment).items()
    }
    snapshot, everything = index.keywords.snapshot(), tantivy.Query.all_query()
    by_vector = vectors.backend.query(vectors.embedder.embed_query("lorem word1"), 100_000)
    return (
        sorted(passages.values()),
        sorted(passages[id] for id in snapshot.passages.matching(everything, 100_000)),
        sorted((passages[id], round(score, 2)) for id, score in by_vector),
        sorted(owners[id] for id in snapshot.segments.matching(everything, 100_000)),
    )


def found(library, word):
    """The files that hold a word. The quotes keep vectors from adding near misses."""
    hits = library.search(f'"{word}"', 20)
    return [] if any("quoted" in note for note in hits.notes) else sorted(with_copies(hits))


def with_copies(hits):
    return [source for hit in hits for source in (hit.source, *hit.same_in, *hit.versions)]


def files_holding(folder, text):
    return [file for file in folder.rglob("*") if file.is_file() and text in file.read_bytes()]


@contextmanager
def mounted(folder, size="16m"):
    """A disk of its own at this folder. The test is skipped where mounting is not allowed."""
    folder.mkdir(parents=True, exist_ok=True)
    command = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
    if sys.platform != "linux" or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the right to mount")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], capture_output=True)


def stored_bytes(home):
    """All that is stored, with all text unpacked."""
    stored = [file.read_bytes() for file in home.rglob("*") if file.is_file()]
    for file in home.glob("parsed/*/*/data.sqlite"):
        with closing(sqlite3.connect(file)) as connection:
            rows = connection.execute("SELECT document FROM texts WHERE document IS NOT NULL")
            stored += [unpack(packed) for (packed,) in rows]
    for file in home.glob("indexes/*/*/data.sqlite"):
        with closing(sqlite3.connect(file)) as connection, suppress(sqlite3.OperationalError):
            stored += [unpack(p) for (p,) in connection.execute("SELECT packed FROM passage_texts")]
    return b"\n".join(stored)


def attempt(work, *arguments, **options):
    try:
        return str(work(*arguments, **options))
    except RequestError as error:
        return f"error: {error}"


def message(body="As promised.", attachments=(), **headers):
    """A mail. Each attachment is a name with its text, or with the bytes of another mail."""
    mail = EmailMessage()
    for name, value in {"From": "ann@example.org", "Subject": "Access", **headers}.items():
        mail[name.replace("_", "-")] = value
    mail.set_content(body)
    for name, content in dict(attachments).items():
        if isinstance(content, bytes):
            mail.add_attachment(content, "application", "octet-stream", filename=name)
        else:
            mail.add_attachment(content, filename=name)
    return mail.as_bytes()


def mailbox(*messages):
    return b"".join(b"From ann@example.org Mon Jan  5 10:00:00 2026\n%s\n" % m for m in messages)


def audit_events(home):
    file = home / "logs/audit.jsonl"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


class CountingEmbedder(HashingEmbedder):
    def __init__(self):
        super().__init__(256)
        self.texts = []

    def embed_passages(self, texts):
        self.texts += texts
        return super().embed_passages(texts)


def pdf(*pages, finish=lambda writer: None):
    """A PDF with these texts, one to a page. `finish` may add to it."""
    writer = pypdf.PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for text in pages:
        page = writer.add_blank_page(612, 792)
        fonts = DictionaryObject({NameObject("/F1"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content = ContentStream(None, writer)
        lines = " ".join(f"({line}) Tj T*" for line in text.splitlines())
        content.set_data(f"BT /F1 11 Tf 14 TL 50 740 Td {lines} ET".encode("latin-1"))
        page.replace_contents(content)
    finish(writer)
    writer.write(data := io.BytesIO())
    return data.getvalue()


def model_processes():
    """The children of this process that run a model."""
    found = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "stackroom.models.model_process" in child.cmdline():
                found.append(child)
    return found
