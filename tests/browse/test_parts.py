"""Sections, outlines, threads and comparisons."""

import pytest
import samples
from support import mailbox, message, pdf, write

from stackroom import RequestError

NOTE = """# Kiln

## 1. Loading

Stack the bowls.

### Notes

- one
- two ^second

## 2. Cooling down

Wait nine
hours. ^wait9

### Notes

Open the lid.
"""
CODE = "class Kiln:\n    def fire(self):\n        pass\n\n"
CODE += "    def cool(self):\n        return 1\n\n\nx = 2\n"


def body(reply):
    return reply.partition("\n")[2]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("[[Kiln#2. Cooling down#Notes|there]]", "### Notes\n\nOpen the lid."),
        ("my/Kiln.md#cooling down", NOTE[NOTE.index("## 2") : -1]),
        ("[x](Kiln.md#2-cooling-down)", NOTE[NOTE.index("## 2") : -1]),
        ("Kiln#1", NOTE[NOTE.index("## 1") : NOTE.index("\n\n## 2")]),
        ("Kiln#^wait9", "Wait nine\nhours. ^wait9"),
        ("![[Kiln#^second]]", "- two ^second"),
        ("oven.py#Kiln.cool", "    def cool(self):\n        return 1"),
        ("oven.py#fire", "    def fire(self):\n        pass"),
        ("C# tips.md", "## Use\n\nIt."),
        ("C# tips.md#Use", "## Use\n\nIt."),
    ],
)
def test_an_anchor_gives_just_its_part(folder, open_library, source, text):
    files = {"my/Kiln.md": NOTE, "oven.py": CODE, "C# tips.md": "## Use\n\nIt."}
    assert body(open_library(write(folder, files)).read(source)) == text


def test_an_anchor_that_fits_none_or_several_says_so(folder, open_library):
    library = open_library(write(folder, {"Kiln.md": NOTE}))
    assert "no part named 'Colling down'. The nearest are #2. Cooling down" in library.read(
        "Kiln#Colling down"
    )
    assert "also fits #2. Cooling down#Notes (lines 17-19)" in library.read("Kiln#Notes")


def test_an_outline_has_headings_tables_and_else_pages(folder, open_library):
    files = {"a.docx": samples.docx(), "Kiln.md": NOTE, "a.pdf": pdf("First words", "Later words")}
    library = open_library(write(folder, files))
    assert "\n  1. Loading (lines 3-10)\n    Notes (lines 7-10)\n" in library.read(
        "Kiln", outline=True
    )
    assert "[table t1] | Room | Rent |" in library.read("a.docx", outline=True)
    assert body(library.read("a.pdf", outline=True)) == "page 1: First words\npage 2: Later words"
    with pytest.raises(RequestError, match="one at a time"):
        library.read("Kiln", outline=True, sql="select 1")


def test_a_source_is_found_as_a_person_types_it(folder, open_library):
    library = open_library(write(folder, {"My docs/Tax 2024.md": "Pay."}))
    file = folder / "My docs/Tax 2024.md"
    for typed in [
        '"My docs/Tax 2024.md"',
        "`my docs\\tax 2024.md`",
        file.as_uri(),
        "My%20docs/Tax%202024.md",
        "notes/My docs/Tax 2024.md",
        "@My docs/Tax 2024.md:1",
        "My\\ docs/Tax\\ 2024.md",
        "My docs/Tax 2024.md (score=0.91) lines 1-1",
        " tax 2024 ",
    ]:
        assert (
            library.read(typed) == f"My docs/Tax 2024.md lines 1-1 of 1 · {file.as_posix()}\nPay."
        )
    assert library.read('"my docs"').startswith("Folder My docs/")


def mail(number, text, hour, subject="Re: Quote", **headers):
    date = f"Mon, 2 Mar 2026 {hour}"
    people = {"From": "ann@example.org", "To": "bo@example.org"}
    return message(text, Subject=subject, Date=date, Message_ID=f"<{number}@x>", **people | headers)


def test_a_thread_is_whole_in_order_and_says_nothing_twice(folder, open_library):
    first = mail(1, "The logo costs 900, with three rounds of drafts.", "09:00:00 +0000", "Quote")
    quoted = "On Monday, Ann wrote:\n> The logo costs 900, with three\n> rounds of drafts."
    lost = "Bo wrote:\n> Would 700 do?\n>> The logo costs 900"
    outlook = (
        "-----Original Message-----\nFrom: Ann\nSent: Monday\nSubject: Quote\n\nAgreed at 800."
    )
    files = {
        "first.eml": first,
        "Sent.mbox": mailbox(
            first,
            mail(4, f"Agreed at 800.\n\n{lost}", "08:00:00 -0500", References="<1@x> <3@x>"),
            mail(2, f"Too much.\n\n{quoted}", "12:00:00 +0200", In_Reply_To="<1@x>"),
            mail(5, f"Thanks.\n\n{outlook}", "15:00:00 +0000", "AW: Quote"),
            mail(8, "The sign costs 300.", "10:30:00 +0000", "Quote"),
            mail(9, "A stranger.", "11:00:00 +0000", From="cy@example.org"),
        ),
        "Trash.mbox": mailbox(mail(6, "Rude draft.", "16:00:00 +0000", In_Reply_To="<4@x>")),
    }
    library = open_library(write(folder, files))
    reply = library.read("first.eml", thread=True)
    said = [line.strip() for line in reply.split("\n") if line.startswith("  ")]
    assert said == [
        "The logo costs 900, with three rounds of drafts.",
        "Too much.",
        "Agreed at 800.",
        "Bo wrote:",
        "> Would 700 do?",
        "Thanks.",
    ]
    assert "1 message in spam or trash" in reply
    listed = library.search(property="subject=quote", date="2026-03-02", limit=2)
    assert ["Thanks" in listed[0].text, "Agreed" in listed[1].text, listed.total] == [True, True, 7]


def test_a_short_quotation_stays_though_its_words_have_been_used_before(folder, open_library):
    asked = "Is the whole plan approved or not?"
    quoted = "Bo wrote:\n> Not approved.\n> Approved?\n>> Is the whole plan approved or\n>> not?"
    first = mail(1, asked, "09:00:00 +0000", "Quote")
    last = mail(3, f"A pity.\n\n{quoted}", "11:00:00 +0000", References="<1@x> <2@x>")
    library = open_library(write(folder, {"first.eml": first, "last.eml": last}))
    reply = library.read("first.eml", thread=True)
    said = [line.strip() for line in reply.split("\n") if line.startswith("  ")]
    assert said == [asked, "A pity.", "Bo wrote:", "> Not approved.", "> Approved?"]


def test_rows_that_cannot_be_told_apart_are_neither_summed_nor_compared(folder, open_library):
    rows = "".join(f"{number},some item\n" for number in range(20_000))
    files = {"good.csv": f"n,item\n{rows}", "bad.csv": f'n,item\n{rows}1,"open\n{rows}'}
    library = open_library(write(folder, files))
    for asked in ({"sql": "select sum(n) from t"}, {"compare": "good.csv"}):
        with pytest.raises(RequestError, match=r"bad\.csv has a quotation mark that is not closed"):
            library.read("bad.csv", **asked)


def test_a_comparison_gives_what_differs_and_heeds_no_format(folder, open_library):
    files = {
        "old.md": "# Lease\n\nThe **tenant** pays 900.50 a\nmonth. It's due on the first.\n\n"
        "| Room | Rent |\n|---|---|\n| Attic | 9 |\n| Hall | 5 |\n\n- No pets.\n",
        "new.html": "<meta charset=utf-8><h1>Lease</h1><p>The tenant pays 950.50 a month. It’s due "
        "on the first.<table><tr><th>Room<th>Rent<tr><td>Attic<td>9<tr><td>Hall<td>6</table>"
        "<ul><li>No pets.<li>No smoking.</ul>",
    }
    library = open_library(write(folder, files))
    assert library.read("new.html", compare="old.md").split("\n") == [
        "3 differences from old.md (-) to new.html (+)",
        "Lease:",
        "- line 3: The **tenant** pays 900.50 a month.",
        "+ line 3: The tenant pays 950.50 a month.",
        "- line 9: | Hall | 5 |",
        "+ line 7: | Hall | 6 |",
        "+ line 11: - No smoking.",
    ]
    assert "have the same text" in library.read("old.md", compare="old.md")


def test_code_is_compared_with_its_indentation_and_a_long_reply_goes_on(folder, open_library):
    files = {"a.py": "if x:\n    y()\nz()\n", "b.py": "if x:\n    y()\n    z()\n"}
    files |= {f"{n}.csv": "id,n\n" + "".join(f"{r},{n}\n" for r in range(3000)) for n in (1, 2)}
    library = open_library(write(folder, files))
    assert body(library.read("b.py", compare="a.py")) == "- line 3: z()\n+ line 3:     z()"
    assert 'compare="1.csv")' in library.read("2.csv", compare="1.csv").split("\n")[-1]
