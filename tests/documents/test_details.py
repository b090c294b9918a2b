"""What is known of a document besides its words: its date, properties, links and copies."""

import pytest
from support import sources, write

from stackroom import RequestError
from stackroom.reply.text import details_of
from stackroom.text.dates import own_date

CLAUSE = "The tenant may end this lease with {} months of notice, given in writing to the landlord."


@pytest.mark.parametrize(
    ("source", "properties", "date"),
    [
        ("daily/2023-03-06.md", [], "2023-03-06"),
        ("2023_03_06.md", [], "2023-03-06"),
        ("IMG_20230306_1200.jpg", [], "2023-03-06"),
        ("202303061200 idea.md", [], "2023-03-06"),
        ("2023/03/06.md", [], "2023-03-06"),
        ("minutes 6 March 2023.md", [], "2023-03-06"),
        ("invoice 23.06.2023.pdf", [], "2023-06-23"),
        ("invoice 06-23-2023.pdf", [], "2023-06-23"),
        ("invoice 03-06-2023.pdf", [], ""),
        ("invoice 03-06-2023.pdf", [("Created", "2023-06-03T10:00")], "2023-06-03"),
        ("statement 2023-03.pdf", [], "2023-03"),
        ("order 20231399.pdf", [], ""),
        ("note.md", [("date", "soon")], ""),
    ],
)
def test_a_documents_own_date(source, properties, date):
    assert own_date(source, properties) == date


def test_date_filters_orders_and_favours(folder, open_library):
    files = {f"2023-{month}.md": f"Went running, {month}." for month in ("02-28", "03-06", "03-20")}
    files["plan.md"] = "---\ndate: 2023-03-10\n---\nWent running with a plan."
    files["mail.eml"] = "Date: Wed, 1 Mar 2023 10:00:00 +0100\nSubject: Run\n\nWent running."
    files["undated.md"] = "Went running."
    library = open_library(write(folder, files))
    march = ["2023-03-20.md", "plan.md", "2023-03-06.md", "mail.eml"]
    assert sources(library.search(date="2023-03")) == march
    assert sources(library.search(date="2023..2023-02")) == ["2023-02-28.md"]
    assert sources(library.search(date="2023-03-11..2023")) == ["2023-03-20.md"]
    assert sources(library.search(date="2024..")) == ["undated.md"]
    assert library.search(since="2024").total == 6
    assert "· dated 2023-03-10 ·" in str(library.search("plan"))
    assert library.search("what did I do on 10 March 2023")[0].source == "plan.md"
    assert "4 files are dated 2023-03." in str(library.search("running in March 2023", 2))
    assert library.search("running in February")[0].source == "2023-02-28.md"


def test_properties_of_notes_and_mail(folder, open_library):
    files = {
        "a.md": "---\nStatus: Open\npeople: [Ann, Bob]\n---\nText.",
        "b.md": "status:: open\ntags:: [[big plan]], work\n\n- Text with [due:: friday].",
        "c.md": "---\nstatus: opened\n---\n```\nstatus:: open\n```",
        "d.eml": "From: Ann Lee <ann@example.org>\nTo: bob@example.org\nSubject: Hi\n\nText.",
        "e.eml": "From: joann@example.org\nTo: ann@example.org\nSubject: Ho\n\nText.",
    }
    library = open_library(write(folder, files))

    def having(property):
        return sorted(sources(library.search(property=property)))

    assert having("status=OPEN") == ["a.md", "b.md"]
    assert having("people=bob") == ["a.md"] and having("due=friday") == ["b.md"]
    assert having("from=ann@example.org") == having("from=Ann Lee") == ["d.eml"]
    assert having("to=ann@example.org") == ["e.eml"]
    assert sources(library.search(tag="big plan")) == ["b.md"]


def test_links_lead_where_they_do_in_obsidian(folder, open_library):
    files = {
        "work/Plan.md": "The work plan.",
        "home/Plan.md": "The home plan.",
        "people/Ann Lee.md": "---\naliases: [Annie]\n---\nA friend.",
        "work/near.md": "See [[plan#Goals|the plan]] and [[Annie]].",
        "by path.md": "See [[home/Plan]], ![[Ann Lee]] and [[Not Yet Written]].",
        "home/deep/relative.md": "See [it](../Plan.md) and [her](../../people/Ann%20Lee.md).",
        "code.md": "`[[work/Plan]]`\n\n```\n[[work/Plan]]\n```\n[web](https://example.org/Plan.md)",
    }
    library = open_library(write(folder, files))

    def linking(target):
        return sorted(sources(library.search(links_to=target)))

    assert linking("work/Plan.md") == ["work/near.md"]
    assert linking("home/Plan.md") == ["by path.md", "home/deep/relative.md"]
    assert linking("[[ann lee]]") == ["by path.md", "home/deep/relative.md", "work/near.md"]
    assert linking("Not Yet Written") == ["by path.md"]
    assert "linked from: work/near.md" in library.read("work/Plan.md").splitlines()[0]
    assert "A friend." in library.read("[[Ann Lee|her]]") and "A friend." in library.read("annie")
    with pytest.raises(RequestError, match=r"fits 2 files.*home/Plan\.md, work/Plan\.md"):
        library.read("Plan")
    with pytest.raises(RequestError, match=r"nearest are people/Ann Lee\.md"):
        library.read("people/Anne Lee.md")


def test_copies_are_one_hit_but_lists_and_exact_searches_keep_each(folder, open_library):
    files = {name: f"# Lease\n\n{CLAUSE.format('three')}" for name in ("a.md", "old/b.md")}
    library = open_library(write(folder, files))
    (hit,) = library.search("notice")
    assert {hit.source, *hit.same_in} == set(files) and "same in: " in details_of(hit)
    assert len(library.search(path="**")) == len(library.search("notice", exact=True)) == 2
    assert not library.search("notice", path="old")[0].same_in
    (folder / hit.same_in[0]).unlink()
    assert not library.search("notice")[0].same_in


def test_versions_share_a_hit_only_where_their_passages_are_the_same(folder, open_library):
    pets = "Dogs and cats may be kept in the flat if the neighbours do not complain. " * 8
    lease = "# Lease\n\n## Pets\n\n" + pets + "\n\n## Ending\n\n" + CLAUSE * 7
    files = {"lease v1.md": lease.format(*["three"] * 7), "lease v2.md": lease.format(*["six"] * 7)}
    library = open_library(write(folder, files))
    (same,) = library.search("dogs and cats")
    assert {same.source, *same.versions} == set(files) and not same.same_in
    assert f"with compare={same.versions[0]}" in str(library.search("dogs and cats"))
    differing = library.search("months of notice")
    assert sorted(sources(differing)) == sorted(files)
    assert not any(hit.same_in or hit.versions for hit in differing)
