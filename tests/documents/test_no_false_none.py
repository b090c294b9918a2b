"""A filter or an exact search finds what is there, or says what it did not look at."""

import random

import pytest
from invented import CORE, RANDOM
from support import attempt, mailbox, message, sources, write

from stackroom import RequestError

NOTES = {
    "a.md": "---\nrating: 10\ndue: 2031-03-12\ncost: €1,200.50\ntags: [book, travel]\n"
    "author:\n  name: Ann\n  born: 1970\n---\nOne.",
    "b.md": "---\nrating: 4/5\ndue: 1 June 2031\ncost: 80\ntags: [book]\n"
    "status: open, late\n---\nTwo.",
    "c.md": "Three.",
}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"property": "rating>=4"}, "ab"),
        ({"property": "rating > 9"}, "a"),
        ({"property": "rating=2..5"}, "b"),
        ({"property": "rating!=10"}, "bc"),
        ({"property": "cost>1000"}, "a"),
        ({"property": "due=2031"}, "ab"),
        ({"property": "due=2031-06"}, "b"),
        ({"property": "due<2031-06"}, "a"),
        ({"property": "due<=2031-06"}, "ab"),
        ({"property": "due=2031-03-10..2031-03-16"}, "a"),
        ({"property": "due=2031-04.."}, "b"),
        ({"property": "author.name=ann"}, "a"),
        ({"property": "rating>1, author.born<1980"}, "a"),
        ({"property": "status=open, late"}, "b"),
        ({"tag": "book, travel"}, "a"),
        ({"tag": "#book #travel"}, "a"),
        ({"tag": "book,!travel"}, "b"),
        ({"tag": "!travel"}, "bc"),
        ({"path": "{*.md,!b.md}"}, "ac"),
        ({"path": "a.md, c.md"}, "ac"),
        ({"path": "!a.md,!b.md"}, "c"),
        ({"path": "!{a,b}.md"}, "c"),
    ],
)
def test_filters(folder, open_library, filters, expected):
    hits = open_library(write(folder, NOTES)).search(**filters)
    assert "".join(sorted(hit.source[0] for hit in hits)) == expected


def test_what_cannot_be_compared_is_refused(folder, open_library):
    library = open_library(write(folder, NOTES))
    for condition in ("due>next week", "due=2031-03-01..tomorrow"):
        with pytest.raises(RequestError, match="give a number, or a date"):
            library.search(property=condition)


def test_a_name_may_have_a_comma_and_a_suggested_path_matches(folder, open_library):
    library = open_library(write(folder, {"Orme, T/a.md": "x", "T/b.md": "y", "kiln/c.go": "z"}))
    assert sources(library.search(path="Orme, T")) == ["Orme, T/a.md"]
    assert "Nearest paths" not in str(library.search(path="kilm/*.py"))
    assert "Nearest paths: kiln/*.go" in str(library.search(path="kilm/*.go"))


def test_a_date_finds_the_invoice_or_the_row_that_bears_it(folder, open_library):
    rows = "".join(
        f"{day:02}/{month:02}/24,Grocer,{month}.{day}\n" for month in (3, 4) for day in (4, 20)
    )
    files = {
        "invoice.txt": "Quillon Print\nInvoice date: 7 March 2024\n"
        + "Terms apply.\n" * 200
        + "Total 80\n",
        "bank 2025-01-01.csv": f"Date,Payee,Amount\n{rows}",
        "2020-01-01.md": "I hope to be done by 7 March 2024. Total bliss.",
    }
    library = open_library(write(folder, files))
    assert {hit.source: hit.snippet for hit in library.search(date="2024-03")} == {
        "invoice.txt": "2: Invoice date: 7 March 2024",
        "bank 2025-01-01.csv": "header: Date,Payee,Amount\n"
        "2: 04/03/24,Grocer,3.4\n3: 20/03/24,Grocer,3.20",
    }
    assert not library.search(date="2024-04-03")
    assert "4.20" not in str(library.search("payee amount", date="2024-03-04"))
    for exact in (True, False):
        reply = str(library.search("grocer", exact=exact, date="2024-04", limit=1))
        assert "4.20" in reply and "3.20" not in reply
        assert "Total 80" in str(library.search("total", exact=exact, date="2024-03"))
    assert "2 matches in 1 file" in str(library.search("grocer", exact=True, date="2024-04"))
    assert "7 March 2024" in library.search("total", date="2024-03")[0].snippet


def test_a_list_by_links_shows_the_line_that_links(folder, open_library):
    long = "The wall needs lime. " * 40
    files = {
        "Ann.md": "A neighbour.",
        "b.md": f"Top.\n\n[[Other]]\n{long}[[ann|She]] lent a trowel.",
    }
    (hit,) = open_library(write(folder, files)).search(links_to="Ann")
    assert hit.line == 4 and hit.snippet.endswith("[[ann|She]] lent a trowel.")


def test_an_exact_search_takes_alternatives_and_forgives_typography(folder, open_library):
    text = "TODO one\nFIXME two, TODO\nthe “corner\xa0shop” isn’t co\xadop\nit's\u202f5\n"
    library = open_library(write(folder, {"a.txt": text}))
    assert "2 matches" in str(library.search("TODO", exact=True, also=["FIXME"]))
    for typed in ['"corner shop"', "isn't coop", "it’s 5"]:
        assert "1 match in" in str(library.search(typed, exact=True))


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("TODO|FIXME", "taken literally"),
        ('"late fee"', "taken literally"),
        ("Todo", "All in lower case, it finds 1 line"),
        ("late fee", "over a line break or with other signs or endings, in a.md"),
        ("fetchOrders", "not in their markup and scripts: p.html"),
    ],
)
def test_a_zero_says_what_it_does_not_mean(folder, open_library, query, note):
    files = {"a.md": "TODO: the late\n**fee**", "p.html": "<script>fetchOrders()</script><p>Hi"}
    reply = open_library(write(folder, files)).search(query, exact=True)
    assert not reply and note in str(reply)


def random_request(rng):
    source = rng.choice(
        [
            "open.md",
            "open.csv",
            "a.eml",
            "/",
            "hr",
            "hr/pay.csv",
            "pay",
            "hr/b.eml",
            "hr/n.md",
            "c.ics",
        ]
    )
    table = rng.choice(["t", "t2", "files", "properties", "links", "events", "sqlite_master"])
    reads = [
        {"source": source, "sql": f"select * from {table}"},
        {"source": source, "sql": f"select count(*) from {table}"},
        {"source": source, "outline": True},
        {"source": source, "thread": True},
        {"source": source, "compare": rng.choice(["open.csv", "hr/pay.csv", "n"])},
        {"source": rng.choice(["{}#Pay", "[[{}#^b]]", '"{}"', "notes/{}"]).format(source)},
    ]
    searches = [
        {"property": rng.choice(["pay>5", "pay=1..99", "pay!=1", "subject=Access", "a.b=c"])},
        {"tag": rng.choice(["!x", "hr,!x"])},
        {"path": rng.choice(["{**,!open.md}", "hr/*.csv,!x", "hrr/pay.csv"])},
        {"date": rng.choice(["2024", "2024-03-04", "2023-07"])},
        {"links_to": "open"},
        {"query": rng.choice(["Salary Line", "line salary", "KEY"]), "exact": True, "also": ["zz"]},
    ]
    return rng.choice(reads + searches)


def test_no_argument_tells_a_hidden_file_from_a_missing_one_or_gives_a_secret(folder, open_library):
    key = f"ghp_{RANDOM}"
    attachments = {"hr.csv": "who,pay\nline salary,77\n"}
    files = {
        "open.md": f"---\na:\n  b: {key}\n---\n# Pay {key}\n\n"
        f"| {key} | n |\n|-|-|\n| {key} | 1 |\n\n[[n]] {key} ^b",
        "open.csv": f"day,what\n2024-03-04,{key}\n",
        "c.ics": f"BEGIN:VEVENT\nDTSTART:20240304T090000\n"
        f"SUMMARY:{key}\nLOCATION:{key}\nEND:VEVENT\n",
        "a.eml": message(f"The key is {key}", attachments, Message_ID="<1@x>"),
    }
    hidden = {
        "hr/pay.csv": "day,pay\n2023-07-01,9\n",
        "hr/n.md": "---\npay: 9\ntags: [hr]\n---\n# Pay\n\nSee [[open]], the line\nsalary. ^b",
        "hr/b.eml": message("Secret reply.", In_Reply_To="<1@x>", Subject="Re: Access"),
        "hr/In.mbox": mailbox(message("Another.", References="<1@x>")),
    }
    teams = {"hr": [f"{folder.as_posix()}/**/hr*"]}
    requests = [random_request(random.Random(seed)) for seed in range(400)]

    def replies():
        library = open_library(folder, teams=teams)
        return [attempt(library.read if "source" in r else library.search, **r) for r in requests]

    write(folder, files)
    without = replies()
    write(folder, hidden)
    assert replies() == without
    everything = "\n".join(without)
    assert (
        "[Secret withheld]" in everything
        and CORE not in everything
        and "77" not in everything.replace(str(folder), "")
    )
