import pytest
from support import HASHING, connected, eventually, served, sources, write

from stackroom import create_server


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
def test_an_assistant_searches_and_reads(notes, options):
    with served(
        notes, *HASHING, "--index", "boot", "--description", "household papers", **options
    ) as session:
        tools = session.tools()
        assert list(tools) == ["vectordb_search", "vectordb_read", "vectordb_reindex"]
        assert [tool.annotations.read_only_hint for tool in tools.values()] == [True, True, False]
        assert "household papers" in session.client.instructions
        source = eventually(lambda: sources(session.search("late fee")))[0]
        assert "gains a fee of 2%" in session.call("read", source=source)
        assert session.result("vectordb_search", query="fee").structured_content is None
        assert "blank" in session.call("search", fails=True, query=" ")
        assert "1 to 20" in session.call("search", fails=True, query="fee", limit=50)
        assert "not in the index" in session.call("read", fails=True, source="../x")


def test_in_manual_mode_only_the_tool_indexes(notes):
    steps = []

    async def progress(done, total, message):
        steps.append(done)

    with served(notes, *HASHING, "--index", "manual") as session:
        assert "vectordb_reindex" in session.search("fee")
        assert session.call("reindex", progress=progress).startswith(
            "4 files searchable (4 updated, 0 removed)"
        )
        assert sources(session.search("fee"))[0] == "billing/late.md"
    assert steps == sorted(set(steps)) and steps[-1] == 100


def test_the_default_model_serves(notes, default_model):
    with served(notes) as session:
        eventually(
            lambda: sources(session.search("penalty overdue payment"))[:1] == ["billing/late.md"]
        )


def test_create_server_indexes_nothing(notes, open_library, home):
    with connected(create_server(open_library(notes, index=False))) as session:
        assert len(session.tools()) == 3
    assert not home.exists()


def test_arguments_are_taken_as_clients_send_them(notes):
    write(notes, {"2024.md": "The year 2024."})
    with served(notes, *HASHING) as session:
        session.call("reindex")
        unset = {"path": None, "tag": "", "limit": 0, "offset": None, "also": [], "exact": "false"}
        assert sources(session.search("late fee", **unset))[0] == "billing/late.md"
        assert sources(session.search(2024, limit="1")) == ["2024.md"]
        assert sources(session.search("x", also='["sourdough"]'))[0] == "home/bread.md"
        assert "Tomatoes" in session.call("read", source="garden.txt", page=1, limit=None, offset=0)
        note = session.search("late fee", folder="billing").splitlines()[-1]
        assert note.startswith("Note: ") and "folder" in note and "links_to" in note
        error = session.call("search", fails=True, query="fee", limit="many")
        assert error == 'Error: limit is "many"; give a whole number, such as 5.'
        tools = [each.model_dump(exclude_none=True) for each in session.tools().values()]
        assert "anyOf" not in str(tools)
