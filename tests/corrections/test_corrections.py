import json
import re
import shutil
import subprocess

import pytest
from support import HASHING, STACKROOM, eventually, pdf, run, served, sources, write

from stackroom import RequestError, StorageError

ASKED = "how often should the sourdough tomatoes be watered"
OFFICE = {
    "it/tip7.md": "Hold the small button on the back of the box for ten seconds, "
    "then sign in as admin.",
    "it/router.md": "# Router\n\n"
    "The router is in the hall cupboard. Its password is on the sticker.",
    "it/printer.md": "# Printer\n\nRestore the printer to its factory state from the service menu.",
    "it/rooms.md": "Room 12 is booked through the calendar. Room 14 has a sign-up sheet.",
    "hr/leave.md": "# Leave\n\nAsk your manager for holidays two weeks ahead.",
}


def ledger(home):
    return home / "corrections/corrections.json"


def pinned(library, query, **filters):
    return [hit.source for hit in library.search(query, **filters) if hit.pinned]


def test_a_correction_outlives_rebuilds_other_parts_and_any_reranker(notes, home, open_library):
    class Against:
        def rerank(self, query, texts):
            return [-1e6 if "invoice" in text else 1e6 for text in texts]

    run("correct", ASKED, "billing/late.md", notes, *HASHING)
    before = ledger(home).read_bytes()
    (
        shutil.rmtree(home / "indexes"),
        run("index", notes, *HASHING, "--full"),
        run("clean", "--vectors"),
    )
    for settings in (
        {},
        {"dimensions": 32, "backend": "memory", "min_similarity": 0.99},
        {"parts": {"reranker": Against()}},
    ):
        first = str(open_library(notes, **settings).search(f" {ASKED.upper()}?")).splitlines()[0]
        assert first.startswith("1. billing/late.md") and first.endswith("pinned by a correction")
    assert (
        pinned(open_library(notes / "billing"), ASKED) == ["late.md"]
        and ledger(home).read_bytes() == before
    )


@pytest.mark.parametrize("model", ["default", "hashing"])
def test_rewordings_pin_and_near_misses_do_not(folder, open_library, default_model, model):
    library = open_library(
        write(folder, OFFICE), embedder=default_model if model == "default" else model
    )
    library.correct("how do I reset the router password", "it/tip7.md")
    library.correct("how do I book room 12 for a meeting", "hr/leave.md")
    for rewording in (
        "reset router password",
        "How can I reset my router's password?",
        "resetting the router password",
    ):
        assert pinned(library, rewording) == ["it/tip7.md"], rewording
    near_misses = (
        "how do I reset the printer password",
        "how do I reset the alarm password",
        "where is the router",
        "router password",
        "how do I ask for leave",
    )
    for near_miss in (
        *near_misses,
        "how do I book room 14 for a meeting",
        "how do I book room 99 for a meeting",
    ):
        assert not pinned(library, near_miss), near_miss


def test_a_correction_follows_its_file_through_edits_and_renames(notes, home, open_library):
    (library := open_library(notes)).correct(ASKED, "billing/late.md")
    for old, new in (("billing/late.md", "moved.md"), ("moved.md", "home/again.md")):
        write(notes, {old: f"Edited while it was {old}."}), library.reindex()
        (notes / old).rename(notes / new), library.reindex()
        assert (
            pinned(library, ASKED) == [new]
            and f"{notes.as_posix()}/{new}" in ledger(home).read_text()
        )
    (notes / new).unlink()
    assert (
        not pinned(library, ASKED)
        and "GONE: home/again.md" in run("audit", notes, *HASHING, code=1).stdout
    )


def test_an_old_copy_is_not_taken_for_the_renamed_file(folder, open_library):
    library = open_library(write(folder, {"lease.md": "Rent.", "backup/old.md": "Rent."}))
    library.correct(ASKED, "lease.md")
    (folder / "lease.md").unlink(), library.reindex()
    assert not pinned(library, ASKED)
    write(folder, {"renamed.md": "Rent."}), library.reindex()
    assert pinned(library, ASKED) == ["renamed.md"]


@pytest.mark.parametrize(
    ("corrected", "other"),
    [
        ("when is the board meeting", "where is the board meeting"),
        ("how do I turn on the office vpn", "how do I turn off the office vpn"),
        ("steps before the board meeting", "steps after the board meeting"),
        ("flight from London to Paris", "flight to London from Paris"),
        ("what Anna owes Tom", "what Tom owes Anna"),
        ("when is my sister's birthday", "when is my birthday"),
    ],
)
def test_small_words_and_their_order_can_make_another_question(
    notes, open_library, default_model, corrected, other
):
    (library := open_library(notes, embedder=default_model)).correct(corrected, "ops/incident.md")
    assert pinned(library, f"so {corrected}") and not pinned(library, other)


def test_accepting_keeps_the_questions_that_were_not_replayed(notes, tmp_path):
    asked = [
        "--questions",
        write(tmp_path, {"q": '{"query": "fee", "relevant": ["./billing/late.md"]}'}) / "q",
    ]
    run("correct", ASKED, "ops/incident.md", notes, *HASHING)
    run("audit", notes, *HASHING, *asked, "--accept"), run("audit", notes, *HASHING, "--accept")
    (notes / "billing/late.md").unlink()
    assert "is not in the index" in run("audit", notes, *HASHING, *asked, code=1).stdout


def test_corrections_obey_scopes_and_filters(notes, open_library):
    (everything := open_library(notes)).correct(ASKED, "billing/late.md")
    scoped = open_library(notes, teams={"finance": [f"{notes}/billing/**"]})
    assert "billing" not in str(scoped.search(ASKED)) + str(everything.search(ASKED, path="home"))
    with pytest.raises(RequestError, match="is not in the index"):
        scoped.correct("fee", "billing/late.md")
    scoped.correct(ASKED, "ops/incident.md")
    assert len(everything.corrections()) == 2
    assert pinned(everything, ASKED, path="billing") == ["billing/late.md"]
    assert pinned(everything, ASKED, path="ops") == ["ops/incident.md"]


def test_several_processes_correct_at_once_and_a_running_server_sees_it(notes):
    with served(notes, *HASHING) as session:
        assert "vectordb_correct" not in session.tools()
        writers = [
            subprocess.Popen([*STACKROOM, "correct", f"q{n}", "ops/incident.md", notes, *HASHING])
            for n in range(5)
        ]
        assert [writer.wait() for writer in writers] == [0] * 5
        assert all("pinned" in session.search(f"q{n}") for n in range(5))
        run("correct", "Q0", "home/bread.md", notes, *HASHING)
        listed = json.loads(run("corrections", notes, *HASHING, "--remove", "q1", "--json").stdout)
        assert len(listed) == 4 and listed[0] == {
            "query": "Q0",
            "source": "home/bread.md",
            "gone": False,
        }
        assert (
            "pinned" not in session.search("q1")
            and sources(session.search("q0"))[0] == "home/bread.md"
        )
    run("corrections", notes, *HASHING, "--remove", "never asked", code=2)


def test_the_fourth_tool(notes):
    with served(notes, *HASHING, "--allow-corrections") as session:
        eventually(lambda: sources(session.search("fee")))
        session.call("correct", query=ASKED, source="missing.md", fails=True)
        session.call("correct", query=ASKED, source="ops/incident.md")
        assert sources(session.search(ASKED))[0] == "ops/incident.md"


@pytest.mark.parametrize(
    "content", ["{broken", '{"format": 2, "corrections": []}', '{"format": 1, "corrections": [5]}']
)
def test_a_file_that_cannot_be_understood_is_left_alone(notes, home, open_library, content):
    library = open_library(notes)
    write(home, {"corrections/corrections.json": content})
    assert (found := library.search("late fee")) and "Corrections are not applied" in found.notes[0]
    with pytest.raises(StorageError, match="left as it is"):
        library.correct("fee", "billing/late.md")
    assert library.reindex().files == 4 and ledger(home).read_text() == content


@pytest.fixture
def questions(notes, tmp_path, default_model):
    write(
        notes,
        {
            f"filler/{n}.md": f"The penalty shot of match {n}, "
            "overdue library books, and duck bills."
            for n in range(5)
        },
    )
    rows = [
        ("charge for paying slowly", "billing/late.md"),
        ("baking", "home/bread.md"),
        ("vegetables", "home/garden.txt"),
    ]
    lines = [json.dumps({"query": query, "relevant": [source]}) for query, source in rows]
    write(
        tmp_path,
        {
            "q.jsonl": "\n".join(lines),
            "good.toml": "",
            "bad.toml": "embedder = 'hashing'\ndimensions = 8",
        },
    )
    return ["--questions", tmp_path / "q.jsonl"]


def test_an_audit_fails_under_a_worse_setting(notes, questions, tmp_path):
    run("correct", ASKED, "ops/incident.md", notes)
    report = run("audit", notes, *questions, "--accept").stdout
    assert "4 questions" in report and "Recall@3" in report and "miss with rules" not in report
    run("audit", notes, *questions)
    assert (
        "FELL with rules"
        in run("audit", notes, *questions, "--config", tmp_path / "bad.toml", code=1).stdout
    )
    assert "line 1" in run("audit", notes, "--questions", tmp_path / "bad.toml", code=2).stderr


def test_an_audit_names_each_miss_once(notes, tmp_path):
    write(notes, {f"{n}.md": f"An okapi, number {n}." for n in range(5)})
    question = {"query": "okapi", "relevant": ["home/garden.txt"]}
    write(tmp_path, {"q.jsonl": json.dumps(question)})
    run("correct", "late fee", "billing/late.md", notes, *HASHING)
    report = run("audit", notes, *HASHING, "--questions", tmp_path / "q.jsonl").stdout
    assert report.count("'okapi'") == 1


def test_compare_names_what_was_lost_and_leaves_the_index_alone(notes, questions, tmp_path, home):
    def stored():
        return {
            file: file.read_bytes()
            for file in home.rglob("*")
            if file.suffix not in (".sqlite-shm", ".sqlite-wal") and file.is_file()
        }

    run("index", notes), write(notes, {"later.md": "Not indexed yet."})
    before, report = (
        stored(),
        run("compare", tmp_path / "good.toml", tmp_path / "bad.toml", notes, *questions).stdout,
    )
    assert (
        "B minus A: -" in report
        and re.search("lost '.*': rank 1 ->", report)
        and stored() == before
    )


def test_why_tells_each_cause_apart(notes, tmp_path):
    write(notes, {".gitignore": "old/", "old/a.md": "fee", "bad.pdf": "junk"})
    config = write(tmp_path, {"s.toml": f"[teams]\nops = ['{notes}/ops/**']"}) / "s.toml"

    def why(source):
        return run("why", "late fee tomatoes", source, notes, *HASHING, "--config", config).stdout

    causes = {
        "old/a.md": "is ignored",
        "bad.pdf": "is unreadable",
        "ops/incident.md": "out of scope",
        "no.md": "not in these",
    }
    for source, cause in (
        causes | {"home/garden.txt": "not yet embedded", config: "not in these"}
    ).items():
        assert cause in why(source)
    run("index", notes, *HASHING)
    assert "comes first" in why("billing/late.md")
    lines = [" ".join(line.split()) for line in why("home/garden.txt").splitlines()]
    assert lines[0] == "home/garden.txt is outranked, first by billing/late.md."
    assert {"keyword rank 2", "final rank 2", "terms matched tomatoes"} < set(lines)
    assert re.fullmatch(r"vector rank [12]", lines[2])


def long_note(*before):
    parts = (f"## Part {n}\n\n" + f"Line about topic{n} goes here. " * 20 for n in range(8))
    return "\n\n".join([*before, *parts])


def test_a_correction_shows_the_passage_that_it_names_even_after_it_moves(notes, open_library):
    library = open_library(write(notes, {"long.md": long_note()}))
    question = "what is said about topic1"
    assert "lines 23-23 is now pinned" in library.correct(question, "long.md", lines=23)
    assert [each.place for each in library.corrections()] == ["lines 23-23"]
    for added_above in ([], ["## New\n\nOne.\n\nTwo.\n\nThree."]):
        write(notes, {"long.md": long_note(*added_above)})
        library.reindex()
        hit = open_library(notes).search(question, also="topic2")[0]
        assert hit.pinned
        assert set(re.findall(r"topic\d", hit.body())) == {"topic5"}


def test_a_correction_can_name_a_page(notes):
    write(notes, {"lease.pdf": pdf("The rent is due monthly.", "Pets are welcome.", "Signed.")})
    run("correct", "when is the rent due", "lease.pdf", notes, "--page", 2, *HASHING)
    printed = run("search", "when is the rent due", notes, *HASHING).stdout
    assert re.match(r"1\. lease.pdf .* page 2 .*pinned.*\n +Pets are welcome", printed)


@pytest.mark.parametrize(
    ("source", "place", "message"),
    [
        ("home/bread.md", {"lines": "9-3"}, "like 12-18"),
        ("home/bread.md", {"lines": "top"}, "like 12-18"),
        ("home/bread.md", {"lines": (90, 95)}, "no text at lines 90-95"),
        ("home/bread.md", {"page": 2}, "has no pages"),
        ("lease.pdf", {"lines": 1}, "give the page too"),
        ("lease.pdf", {"page": 7}, "no text at page 7"),
    ],
)
def test_a_place_that_is_not_there_is_refused(notes, open_library, source, place, message):
    library = open_library(write(notes, {"lease.pdf": pdf("The rent is due monthly.")}))
    with pytest.raises(RequestError, match=message):
        library.correct("rent", source, **place)
    assert not library.corrections()


def test_a_short_form_of_the_corrected_question_pins(folder, open_library, default_model):
    files = {
        "fibre.md": "Fibrenet statement. Monthly charge: 39 euros.",
        "history.md": "Bill wrote a history of the internet.",
        "gas.md": "The gas bill is 80 euros.",
        "router.md": "To reach the internet, restart the router.",
    }
    library = open_library(write(folder, files), embedder=default_model)
    library.correct("how much is my internet bill", "fibre.md")
    library.correct("could you tell me when the monthly gas bill gets paid", "fibre.md")
    for query in ("internet bill", "my internet bill?", "monthly gas bill paid"):
        assert library.search(query)[0].pinned, query
    for query in ("internet", "bill", "history of the internet"):
        assert not library.search(query)[0].pinned, query
