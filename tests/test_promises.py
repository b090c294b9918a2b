"""What a release promises: its public surface, the data that it stored, and docs that are true."""

import dataclasses
import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig

import click
import pytest
from support import HASHING, PROJECT, posix_only, run, served, write

import stackroom
from stackroom import Settings, plugins
from stackroom.cli import cli
from stackroom.cli.clients import finding
from stackroom.storage import index
from stackroom.system import locations

SNAPSHOT, STORED = PROJECT / "tests/fixtures/surface.json", PROJECT / "tests/fixtures/stored"
DOCS = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")])


def text_of(page):
    return (PROJECT / page).read_text("utf-8")


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(
        inspect.Signature(
            [parameter.replace(annotation=parameter.empty) for parameter in parameters]
        )
    )


def members(thing):
    if inspect.isfunction(thing):
        return signature(thing)
    own = vars(thing) if inspect.isclass(thing) and thing is not Settings else {}
    names = (
        [field.name for field in dataclasses.fields(thing)]
        if dataclasses.is_dataclass(thing)
        else []
    )
    names += [name for name in own if name[0] != "_" and name not in names]
    if thing in (stackroom.Library, stackroom.BackendServer):
        names.append("__init__")
    return [
        name + signature(own[name]) if inspect.isfunction(own.get(name)) else name for name in names
    ]


def flags(command):
    return [p.opts[0] if isinstance(p, click.Option) else p.name.upper() for p in command.params]


def test_the_public_surface_is_as_released(notes):
    """STACKROOM_TEST_UPDATE=1 records additions. No name that the docs show may leave it."""
    with served(notes, *HASHING, "--allow-corrections") as session:
        tools = {
            name: tool.model_dump(by_alias=True, exclude_none=True)
            for name, tool in session.tools().items()
        }
        instructions = session.client.instructions
    surface = {
        "exports": {name: members(getattr(stackroom, name)) for name in stackroom.__all__},
        "commands": {name: " ".join(flags(command)) for name, command in cli.commands.items()},
        "settings": Settings().model_dump(mode="json"),
        "tools": {name: tool["inputSchema"] for name, tool in tools.items()},
    }
    if os.environ.get("STACKROOM_TEST_UPDATE"):
        SNAPSHOT.write_text(json.dumps(surface, indent=1) + "\n")
    assert surface == json.loads(SNAPSHOT.read_bytes())
    assert len(json.dumps(tools)) + len(instructions) < 4000


def test_what_was_stored_in_each_format_still_opens(notes, home, tmp_path):
    stored = {
        file.name: file.read_text().replace("FOLDER", notes.as_posix()) for file in STORED.iterdir()
    }
    (notes / "diary").mkdir()  # which the stored scope leaves out
    write(locations.config(), {name: stored[name] for name in ("settings.toml", "plugins.json")})
    write(home / "corrections", {"corrections.json": stored["corrections.json"]})
    write(locations.config(), {"clients.json": stored["clients.json"]})
    assert [(each.client, each.name) for each in finding._written()] == [("vscode", "stackroom")]
    assert plugins._approvals() == {"demo": ["demo-parts 1.0"]}
    assert re.match("1. home/bread.md.*pinned", run("search", "What do I owe?").stdout)
    assert (
        "4 questions" in run("audit", "--questions", STORED / "questions.jsonl", "--accept").stdout
    )
    next((home / "corrections").glob("accepted-*.json")).write_text(stored["accepted.json"])
    write(notes, {f"{n}.md": "What do I owe?" for n in range(3)})
    assert "FELL without rules" in run("audit", code=1).stdout


def test_an_index_of_another_format_is_rebuilt_without_embedding_again(
    notes, open_library, embedder, monkeypatch
):
    first, embedded = open_library(notes, parts={"embedder": embedder}), len(embedder.texts)
    monkeypatch.setattr(index, "FORMAT", index.FORMAT + 1)
    second = open_library(notes, index=False, parts={"embedder": embedder})
    assert second.status().files == 0 and second.reindex().embedded == first.status().embedded == 4
    assert len(embedder.texts) == embedded


def test_every_command_flag_setting_and_export_is_documented():
    commands, settings = text_of("docs/commands.md"), text_of("docs/settings.md")
    missing = [name for name in cli.commands if f"`{name}" not in commands]
    options = {
        flag for command in cli.commands.values() for flag in flags(command) if flag[0] == "-"
    }
    missing += [flag for flag in options if not re.search(rf"{flag}(?![\w-])", commands + settings)]
    missing += [name for name in Settings.model_fields if f"`{name}`" not in settings]
    missing += [
        name
        for name in stackroom.__all__
        if not re.search(rf"`{name}\b", text_of("docs/python.md"))
    ]
    assert missing == []
    assert [name for name, command in cli.commands.items() if "Example" not in command.epilog] == []


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_links_and_named_tests_exist(page):
    tests = "".join(file.read_text("utf-8") for file in (PROJECT / "tests").rglob("*.py"))
    text = page.read_text("utf-8")
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = (page.parent / file if file else page).read_text("utf-8")
        headings = re.findall(r"^#+ (.*)", target, re.M)
        assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]
    assert [name for name in re.findall(r"`(test_\w+)`", text) if f"def {name}(" not in tests] == []


@pytest.fixture
def shell(tmp_path, default_model):
    """Runs a command beside a copy of the examples, and returns what it prints."""
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    write(tmp_path / "user/notes", {"lease.md": "The rent is due on the first."})
    env = os.environ | {"PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"}

    def output_of(command):
        options = {"cwd": tmp_path, "env": env, "capture_output": True, "encoding": "utf-8"}
        return subprocess.run(command, shell=True, check=True, **options).stdout

    return output_of


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", text_of(page), re.S)


def steady(reply):
    """Without the scores and the dates of last change, which differ between machines."""
    return re.sub(r"score=[\d.]+| · \d{4}-\d\d-\d\d$| · /.*(?=/examples/)", "", reply, flags=re.M)


@posix_only
def test_the_readmes_commands_and_the_python_example_run(shell):
    """All but the installation, which packaging/check runs, and the tests themselves."""
    pattern = r"^(?:uvx --python 3.11 --from . )?(stackroom .*?)(?: +#.*)?$"
    *shown, _, doctor = map(shell, re.findall(pattern, text_of("README.md"), re.M))
    assert list(map(steady, shown)) == list(map(steady, blocks("README.md", "text")))
    assert re.search("ok +server +claude-desktop", doctor)
    (example,) = blocks("docs/python.md", "python")
    assert "lease.md" in shell(shlex.join([sys.executable, "-c", example]))


@posix_only
def test_the_worked_examples_are_true(shell):
    sessions = "".join(blocks("docs/examples.md", "console"))
    examples = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", sessions, re.M)
    assert len(examples) > 4
    for command, output in examples:
        assert steady(shell(command)) == steady(output)

    (adding,) = blocks("docs/examples.md", "sh")
    assert "Dropped" not in shell(adding)
    folders = json.loads(shell("stackroom status --json"))["folders"]
    assert [os.path.basename(folder) for folder in folders] == ["notes", "contracts"]


def test_the_bundle_and_the_example_entry_match_the_package():
    manifest = json.loads(text_of("packaging/manifest.json"))
    assert (
        manifest["version"] == stackroom.__version__
        and manifest["user_config"]["folders"]["type"] == "directory"
    )
    assert (
        json.loads(text_of("mcp.json.example"))["mcpServers"]["stackroom"]["args"][0]
        in cli.commands
    )
