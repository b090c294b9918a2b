import os
import sys

import pytest
from hypothesis import settings
from support import CountingEmbedder, write

from stackroom import Library, Settings
from stackroom.models.preparing.prepare import prepare
from stackroom.settings import DEFAULT_EMBEDDER
from stackroom.system import locations

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

NOTES = {
    "billing/late.md": "# Invoices\n\n## Late fees\n\n"
    "An unpaid invoice gains a fee of 2% a month.\n",
    "home/bread.md": "---\ntags: [recipe/bread]\n---\n"
    "# Sourdough\n\nFeed the starter with flour and water daily.\n",
    "home/garden.txt": "Tomatoes need a deep watering twice a week.\n",
    "ops/incident.md": "# Outage\n\nTicket OPS-0417: load_user_prefs broke in release 3.2.14.\n",
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's settings, clients or indexes. Models are shared, to save time."""
    for name in [
        name for name in os.environ if name.startswith("STACKROOM_") and "_TEST_" not in name
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("STACKROOM_HOME", str(tmp_path / "home"))
    if sys.platform != "win32":  # where the models' folder does not follow from the home folder
        monkeypatch.setenv("XDG_CACHE_HOME", str(locations.models().parent))
    for name in ("XDG_CONFIG_HOME", "WIN_PD_OVERRIDE_APPDATA", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "config"))
    (tmp_path / "user").mkdir()
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "notes").mkdir()
    return tmp_path / "notes"


@pytest.fixture
def notes(folder):
    return write(folder, NOTES)


@pytest.fixture
def embedder():
    return CountingEmbedder()


@pytest.fixture
def open_library():
    """Opens libraries, by default with the hashing embedder, and closes them after the test."""
    opened = []

    def open_one(*folders, index=True, parts=None, **settings):
        opened.append(
            Library(
                Settings(folders=folders, **{"embedder": "hashing", **settings}), **(parts or {})
            )
        )
        if index:
            opened[-1].reindex()
        return opened[-1]

    yield open_one
    for library in opened:
        library.close()


@pytest.fixture(scope="session")
def default_model():
    prepare(DEFAULT_EMBEDDER)
    return DEFAULT_EMBEDDER
