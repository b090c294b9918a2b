"""Overviews, lists and exact searches: answers that claim to be whole."""

import json
import os
import random
import re
import shutil
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HASHING, can_make_links, pdf, run, sources, write

from stackroom import RequestError
from stackroom.browse.matching_lines import Literal
from stackroom.storage.catalog.signatures import caseless, may_hold, signature_of

WORDS = ["alpha", "Beta", "gamma(x)", "- [ ] task", "größe", "ÉTÉ", "a.b", "[[n1]]", "[[n2|two]]"]


def random_vault(rng, folders=("a", "a/deep", "b"), count=45):
    files = {}
    for number in range(count):
        lines = [" ".join(rng.choices(WORDS, k=3)) for _ in range(rng.choice([1, 3, 9, 300]))]
        front = f"---\ntags: [t{rng.randrange(3)}]\nstate: s{rng.randrange(2)}\n"
        front += f"date: 2023-0{rng.randrange(1, 5)}-14\n---\n"
        files[f"{rng.choice(folders)}/n{number}.md"] = front + "\n".join(lines)
    return files


def pages(library, query, limit, **options):
    offset = 0
    while offset is not None:
        page = library.search(query, limit, offset=offset, **options)
        yield page
        assert page.next_offset is None or f"offset={page.next_offset}" in page.notes[-1]
        offset = page.next_offset


def numbered_lines(hit):
    return [(hit.source, int(number)) for number in re.findall(r"^(\d+): ", hit.text, re.M)]


@pytest.mark.parametrize("seed", range(3))
def test_paging_through_any_list_yields_each_file_once(folder, open_library, seed):
    rng = random.Random(seed)
    files = random_vault(rng)
    library = open_library(write(folder, files))
    for filters, belongs in [
        ({"path": "**"}, lambda name, text: True),
        ({"path": "!a"}, lambda name, text: name.startswith("b/")),
        ({"path": "{b,a/deep}/*.MD"}, lambda name, text: name.startswith(("b/", "a/deep"))),
        ({"tag": "t1"}, lambda name, text: "[t1]" in text),
        ({"property": "STATE=S0"}, lambda name, text: "state: s0" in text),
        ({"date": "2023-02..2023-03"}, lambda name, text: re.search("2023-0[23]", text)),
        ({"links_to": "n1"}, lambda name, text: "[[n1]]" in text and "/n1.md" not in name),
    ]:
        expected = sorted(name for name, text in files.items() if belongs(name, text))
        listed = list(pages(library, "", rng.randrange(1, 30), **filters))
        assert sorted(hit.source for page in listed for hit in page) == expected
        assert {page.total for page in listed} == {len(expected)}
        numbers = [n for page in listed for n in re.findall(r"^(\d+)\. ", str(page), re.M)]
        assert numbers == [str(number + 1) for number in range(len(expected))]


@pytest.mark.parametrize("seed", range(3))
def test_paging_through_an_exact_search_yields_each_line_once(folder, open_library, seed):
    rng = random.Random(seed)
    files = random_vault(rng)
    library = open_library(write(folder, files))
    for text in ["lph", "beta", "BETA", "a(x", "- [ ]", "GRÖ", "röß", "été", "a.", "a", "]] [["]:
        fold = str.lower if text == text.lower() else str
        expected = [
            (name, number)
            for name in sorted(files)
            for number, line in enumerate(files[name].split("\n"), 1)
            if text in fold(line)
        ]
        found, limit = [], rng.choice([2, 5, 200])
        for page in pages(library, text, limit, exact=True):
            assert page.notes[-1].startswith(f"{len(expected):,} match")
            hits = page
            if any(note.startswith("That file has") for note in page.notes):
                own = pages(library, text, limit, exact=True, path=page[0].source)
                hits = [hit for each in own for hit in each]
            found += [line for hit in hits for line in numbered_lines(hit)]
        assert found == expected


@pytest.mark.parametrize("seed", range(2))
def test_nothing_tells_a_hidden_file_from_a_missing_one(folder, open_library, seed):
    rng = random.Random(seed)
    files = random_vault(rng, folders=("a", "a/secret", "secret"), count=30)
    seen = min(name for name in files if "secret" not in name)
    files |= {
        "secret/copy.md": files[seen],
        "secret/payroll.md": "---\ntags: [pay]\nowner: ann\naliases: [wages]\n---\n[[target]]",
        "secret/target.md": "A namesake of the visible note.",
        "a/deep/target.md": "Linked to.",
        "a/linking.md": "See [[target]], [[payroll]] and [[wages]].",
        "secret/locked payroll.pdf": "junk",
        "a/secret/payroll.xyz": "x",
        "secret/.hidden/payroll.md": "x",
    }
    write(folder, files)

    def everything_it_says():
        library = open_library(folder, teams={"hr": [f"{folder}/**/secret"]})
        calls = [
            (library.read, [source], {})
            for source in ("/", "a", "secret", "a/secret", "target", "payroll", "payrol", "wages")
        ]
        calls += [(library.read, [source], {}) for source in (seen, "secret/.hidden/payroll.md")]
        filters = [{"path": each} for each in ("**", "secret", "secrt", "*.pdf", "!a", "a/*")]
        filters += [{"tag": "pay"}, {"tag": "t1"}, {"date": "1999"}, {"date": "2023"}]
        filters += [{"property": each} for each in ("owner=ann", "ownr=x", "state=s9")]
        filters += [{"links_to": each} for each in ("target", "payroll", "wages", "n1", "payrol")]
        calls += [(library.search, ["", 200], each) for each in filters]
        calls += [(library.search, [text], {"exact": True}) for text in ("alpha", "payroll")]
        replies = []
        for work, arguments, options in calls:
            try:
                replies.append(str(work(*arguments, **options)))
            except RequestError as error:
                replies.append(f"error: {error}")
        replies += [library.search(query).notes for query in ("payroll", "locked payroll")]
        return [*replies, library.search("alpha", path=f"**/{os.path.basename(seen)}")[0].same_in]

    hidden = everything_it_says()
    shutil.rmtree(folder / "secret")
    shutil.rmtree(folder / "a/secret")
    assert hidden == everything_it_says()
    assert "linked from: a/linking.md" in hidden[4]


@given(st.text(min_size=1, max_size=60), st.data())
def test_a_signature_never_rules_out_a_text_that_is_there(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    part = text[start : data.draw(st.integers(start + 1, len(text)))]
    if "\n" not in part and any(Literal(part).line_numbers(text)):
        condition, values = may_hold("bits", part)
        query = f"SELECT {condition} FROM (SELECT ? AS bits)"
        database = sqlite3.connect(":memory:")
        assert database.execute(query, [*values, signature_of(text)]).fetchone()[0], caseless(text)
        database.close()


def test_an_exact_search_gives_pages_and_the_header_of_a_row(folder, open_library):
    files = {
        "lease.pdf": pdf("First page.", "The rent is due.\nPay the rent."),
        "pay.csv": "who,what\nAnn,rent\nBob,food\n",
    }
    reply = str(open_library(write(folder, files)).search("rent", exact=True))
    assert "page 2:" in reply and "Pay the rent." in reply
    assert "header: who,what\n   2: Ann,rent" in reply
    assert reply.endswith("Note: 3 matches in 2 files.")


def test_an_exact_search_follows_the_disk_and_reaches_into_a_large_file(folder, open_library):
    rows = "".join(f"{number},filler text\n" for number in range(60_000))
    write(folder, {"big.csv": f"id,what\n{rows}60000,needle\n", "a.md": "needle", "b.md": "hay"})
    library = open_library(folder)
    write(folder, {"a.md": "only hay", "b.md": "hay\nand a needle"})
    hits = library.search("needle", exact=True)
    assert [line for hit in hits for line in numbered_lines(hit)] == [
        ("b.md", 2),
        ("big.csv", 60_002),
    ]


def test_an_exact_search_says_what_it_did_not_search(folder, open_library):
    library = open_library(write(folder, {"a.md": "x", "b.pdf": "junk", "c.xyz": "needle"}))
    reply = str(library.search("needle", exact=True))
    assert "b.pdf" in reply and "c.xyz" in reply and "0 matches in 0 files" in reply


def test_a_short_list_shows_prose_and_a_long_one_only_names(folder, open_library):
    note = "---\ntags: [x]\n---\n\n---\n\nThe prose of note {}.\n"
    library = open_library(write(folder, {f"{n}.md": note.format(n) for n in range(30)}))
    assert [hit.snippet[:9] for hit in library.search(tag="x")] == ["The prose"] * 5
    long = library.search(tag="x", limit=25)
    assert len(long) == 25 and not any(hit.snippet for hit in long)
    assert long.notes[-1].startswith("30 files in all")


def test_the_overview_is_small_and_its_pages_are_whole(folder, open_library):
    files = {f"daily/2023-03-{day:02}.md": f"#log Day {day}." for day in range(1, 29)}
    files |= {f"a rather long name of a note {n}.txt": f"Note {n}." for n in range(300)}
    library = open_library(write(folder, files | {"daily/scan.pdf": "junk", ".env": "KEY=1"}))
    first = library.read("/")
    assert len(first) <= 3000 and "328 searchable files" in first and ".env" not in first
    assert "daily/ 28 files · 2023-03-01 to 2023-03-28 · 1 not searched" in first
    assert "txt (300), md (28)" in first and "log (28)" in first
    names, offset = [], 1
    while offset:
        reply = library.read("/", offset)
        names += re.findall(r"^  (.+\.txt)$", reply, re.M)
        way_on = re.search(r"offset=(\d+)", reply)
        offset = way_on and int(way_on[1])
    assert sorted(names) == sorted(name for name in files if name.endswith(".txt"))
    assert "scan.pdf (not searched: " in library.read("Daily/")
    assert library.overview("daily").files == 28


def test_the_list_command_draws_a_tree(notes):
    tree = run("list", notes, *HASHING).stdout
    assert re.search(r"├── home/ 2 files.*\n│   ├── bread.md\n│   └── garden.txt\n", tree)
    inner = json.loads(run("list", "home", notes, *HASHING, "--json").stdout)
    assert [entry["source"] for entry in inner["entries"]] == ["home/bread.md", "home/garden.txt"]
    exact = run("search", "user_pre", notes, *HASHING, "--exact").stdout
    assert sources(exact) == ["ops/incident.md"] and "3: Ticket" in exact


@pytest.mark.parametrize(
    ("arguments", "example"),
    [
        ({"date": "March"}, "2023-03"),
        ({"date": "2023-13"}, "2023-03"),
        ({"date": "2024..2023"}, "2023-03..2023-06"),
        ({"date": ".."}, "2023-03"),
        ({"property": "status"}, "status=open"),
        ({"path": "{a,b"}, "{work,home}"),
        ({"path": "**", "offset": -1}, "offset=20"),
        ({"path": "**", "offset": 500}, "offset=3"),
        ({"path": "**", "limit": 201}, "1 to 200"),
        ({"query": "a\nb", "exact": True}, "one line"),
    ],
)
def test_what_makes_no_sense_gets_an_example(notes, open_library, arguments, example):
    with pytest.raises(RequestError, match=re.escape(example)):
        open_library(notes).search(**arguments)


@pytest.mark.parametrize(
    ("filters", "advice"),
    [
        ({"path": "biling"}, "Nearest paths: billing"),
        ({"path": "*.pdf"}, "*.md"),
        ({"tag": "recipes"}, "recipe/bread"),
        ({"links_to": "bred"}, "home/bread.md"),
        ({"date": "1999"}, "The files are dated"),
    ],
)
def test_a_filter_that_matches_nothing_suggests_what_would(notes, open_library, filters, advice):
    assert advice in str(open_library(notes).search("fee", **filters))


def test_what_was_not_read_is_named_however_good_the_hits_are(notes, open_library, tmp_path):
    write(tmp_path, {"elsewhere/x.md": "x"})
    if can_make_links():
        (notes / "tax returns").symlink_to(tmp_path / "elsewhere")
    else:
        write(notes, {"tax returns.xyz": "x"})
    files = {"late fee waiver.pdf": "junk", "boiler warranty.xyz": "x", ".gitignore": "drafts/"}
    files |= {"drafts/a.md": "x", ".diary/a.md": "x", "id_rsa": "x", "server.pem": "x"}
    library = open_library(write(notes, files))
    for query, name in [
        ("late fee on an unpaid invoice", "late fee waiver.pdf"),
        ("boiler warranty", "boiler warranty.xyz"),
        ("tax return", "tax returns"),
        ("drafts", "drafts/"),
        ("diary", ".diary/"),
    ]:
        assert f"Not read, though its name matches: {name}" in str(library.search(query))
    assert not library.search("sourdough starter flour").notes
    said = [library.search("id_rsa"), library.search("server pem"), library.search(path="**")]
    assert not re.search("id_rsa|server.pem", "".join(map(str, [*said, library.read("/")])))


def test_lists_stay_true_through_a_run_of_edits(folder, open_library):
    """Each list is made from the one before it, and from the catalog's journal."""
    rng, files = random.Random(0), {}
    library = open_library(folder)
    for turn in range(25):
        name = f"{rng.choice('ab')}/n{rng.randrange(4)}.md"
        if name in files and rng.random() < 0.4:
            (folder / name).unlink()
            del files[name]
        else:
            files[name] = f"#t{rng.randrange(2)} Turn {turn}."
            write(folder, {name: files[name]})
        library.reindex()
        tagged = sorted(name for name, text in files.items() if "#t1" in text)
        assert sorted(sources(library.search(tag="t1", limit=20))) == tagged
        assert library.overview().files == len(files)
        namesakes = [name for name in files if name.endswith("n0.md")]
        if len(namesakes) == 1:
            assert files[namesakes[0]] in library.read("n0")
